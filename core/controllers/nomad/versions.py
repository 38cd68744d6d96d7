"""The oldest Nomad Autoscaler that understands a policy."""

from collections.abc import Iterator

from core.controllers.nomad.policy import NomadPolicy
from core.controllers.nomad.strategies import PassThrough, TargetValue, Unusable
from core.scaling.policy import Requirement

# From the autoscaler's changelog. Policies took today's form in this version.
_OLDEST_KNOWN = "0.2.0"


def oldest_autoscaler(*policies: NomadPolicy, in_policy_file: bool = False) -> Requirement:
    needs = dict.fromkeys(need for policy in policies for need in _needs(policy, in_policy_file))
    newest = max((version for version, _ in needs), default=_OLDEST_KNOWN)
    features = tuple(feature for version, feature in needs if version == newest)
    return Requirement(autoscaler="Nomad Autoscaler", version=newest, features=features)


def _needs(policy: NomadPolicy, in_policy_file: bool) -> Iterator[tuple[str, str]]:
    if policy.cooldown_on_scale_up_s:
        yield "0.4.8" if in_policy_file else "0.4.7", "cooldown_on_scale_up"
    if policy.has_schedule:
        yield "0.5.0", "schedule"
    if policy.on_check_error:
        yield "0.3.6", "on_check_error"
    for check in policy.checks:
        if not isinstance(check.strategy, TargetValue | Unusable):
            yield "0.3.4", f"the built-in {check.strategy.kind} strategy"
        if check.group:
            yield "0.3.6", "group"
        if check.on_error:
            yield "0.3.6", "on_error"
        if check.instant:
            yield "0.5.0", "an instant query_window"
        if check.query_window_offset_s:
            yield "0.4.2", "query_window_offset"
        if isinstance(strategy := check.strategy, TargetValue | PassThrough):
            for clamp in ("max_scale_up", "max_scale_down"):
                if getattr(strategy, clamp) is None:
                    continue
                if isinstance(strategy, PassThrough):
                    yield "0.4.4", f"{clamp} on pass-through"
                else:
                    yield "0.4.2", clamp
