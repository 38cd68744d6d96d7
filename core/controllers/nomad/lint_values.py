"""Numbers that a strategy's plugin accepts, though with them it cannot do its job."""

from collections.abc import Iterator

from core.base.wording import number
from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.strategies import FixedValue, PassThrough, TargetValue, Threshold
from core.scaling.finding import Finding, Severity

_Fault = tuple[Severity, str, str, str]
"""How grave it is, the setting, what then happens, and what to set it to."""


def value_findings(check: NomadCheck, policy: NomadPolicy) -> Iterator[Finding]:
    for severity, setting, outcome, advice in _faults(check, policy):
        value = number(getattr(check.strategy, setting), 6)
        yield Finding(
            rule="out-of-range",
            severity=severity,
            message=f'With {setting} = {value}, "{check.name}" {outcome}.',
            fix=f"Set {setting} {advice}.",
            setting=setting,
        )


def _faults(check: NomadCheck, policy: NomadPolicy) -> Iterator[_Fault]:
    strategy = check.strategy
    if isinstance(strategy, TargetValue):
        yield from _of_target_value(strategy)
    if isinstance(strategy, TargetValue | PassThrough):
        yield from _of_steps(strategy, is_alone=len(policy.checks) == 1)
    if isinstance(strategy, Threshold):
        yield from _of_threshold(strategy)
    if isinstance(strategy, FixedValue) and strategy.value < 0:
        yield "error", "value", "asks for a count that cannot exist", "to 0 or more"


def _of_target_value(strategy: TargetValue) -> Iterator[_Fault]:
    advice = "to the value that the metric should stay at"
    if strategy.target < 0:
        yield "error", "target", "scales in to min under any load", advice
    elif strategy.target == 0:
        yield "warning", "target", "multiplies the count by the metric itself", advice
    advice = "to a fraction of the target, such as 0.1 for 10%"
    if strategy.threshold < 0:
        outcome = "has no dead band, and votes to scale in even above its target"
        yield "error", "threshold", outcome, advice
    elif strategy.threshold >= 1:
        yield "warning", "threshold", "never scales in", advice


def _of_steps(strategy: TargetValue | PassThrough, *, is_alone: bool) -> Iterator[_Fault]:
    advice = "to a number of instances above 0, or unset it"
    for setting, way, other in (("max_scale_up", "out", "in"), ("max_scale_down", "in", "out")):
        most = getattr(strategy, setting)
        if most is not None and most < 0:
            yield "error", setting, f"scales {other} when it should scale {way}", advice
        # Among several checks, one may be meant to move the count only one way.
        elif most == 0 and is_alone:
            yield "warning", setting, f"never scales {way}", advice


def _of_threshold(band: Threshold) -> Iterator[_Fault]:
    if band.within_bounds_trigger < 1:
        outcome = "fires at every evaluation, whatever the metric is"
        yield "error", "within_bounds_trigger", outcome, "to 1 or more"
    if band.upper_bound is not None and band.upper_bound <= 0 and band.lower_bound is None:
        outcome = "fires only on a negative metric, since that bound is exclusive"
        yield "warning", "upper_bound", outcome, "above 0: to 1, for an empty queue"
    for setting in ("delta", "percentage"):
        if getattr(band, setting) == 0:
            yield "warning", setting, "never changes the count", "above or below 0"
    if band.percentage is not None and band.percentage < -100:
        yield "warning", "percentage", "drops to min in one step", "between -100 and 0"
