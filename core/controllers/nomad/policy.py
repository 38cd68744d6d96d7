"""A Nomad Autoscaler policy. `settings.py` says what each of its fields does."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, cast

from pydantic import Field, ValidationError

from core.base.durations import format_duration, parse_duration
from core.base.model import Frozen
from core.controllers.nomad.promql import count_query, suggestions
from core.controllers.nomad.schedule import Schedule, is_never_active
from core.controllers.nomad.settings import (
    DEFAULT_COOLDOWN_S,
    DEFAULT_EVALUATION_INTERVAL_S,
    DEFAULT_QUERY_WINDOW_S,
    INSTANT,
    NOMAD_APM,
    OF_CHECK,
    OF_POLICY,
    OF_STRATEGY,
    PROMETHEUS,
    STRATEGY,
)
from core.controllers.nomad.strategies import (
    FixedValue,
    PassThrough,
    Strategy,
    TargetValue,
    Threshold,
    Unusable,
    parse_strategy,
)
from core.errors import InputError, problems_in
from core.scaling.finding import Finding
from core.scaling.policy import Band, Check, Policy, PositiveSeconds, Scaled, Seconds
from core.scaling.queries import Suggestion
from core.scaling.settings import Setting

if TYPE_CHECKING:
    from core.scaling.controller import Controller
    from core.scaling.world import Kind

NOMAD_TARGET = "nomad-target"
BUILT_IN_SOURCES = (NOMAD_APM, PROMETHEUS, "datadog", "influxdb", "instana")
NO_STRATEGY = Unusable(name="", config=(), faults=())

OnError = Literal["", "fail", "ignore"]


class NomadCheck(Check):
    strategy: Strategy
    source: str = NOMAD_APM
    query_window_s: PositiveSeconds = DEFAULT_QUERY_WINDOW_S
    instant: bool = False
    query_window_offset_s: Seconds = 0
    group: str = ""
    on_error: OnError = ""
    schedule: Schedule | None = None

    @property
    def reads_signal(self) -> bool:
        return not isinstance(self.strategy, FixedValue)

    @property
    def promql(self) -> str:
        return "" if self.source == NOMAD_APM else super().promql

    @property
    def takes_metric_as_count(self) -> bool:
        return isinstance(self.strategy, PassThrough)

    @property
    def can_add(self) -> bool:
        rule = self.strategy
        if isinstance(rule, TargetValue | PassThrough):
            return rule.max_scale_up is None or rule.max_scale_up > 0
        if isinstance(rule, Threshold) and rule.value is None:
            return (rule.delta or rule.percentage or 0) > 0
        return True

    @property
    def levels(self) -> dict[str, float]:
        names = ("target", "lower_bound", "upper_bound")
        return {name: level for name in names if (level := getattr(self.strategy, name, None))}

    @property
    def band(self) -> Band | None:
        rule = self.strategy
        if isinstance(rule, TargetValue):
            ends = [(rule.target or 1) * (1 + side * rule.threshold) for side in (-1, 1)]
            return Band(min(ends), max(ends), "Dead band")
        return Band(*rule.bounds, "Within bounds") if isinstance(rule, Threshold) else None

    def settings(self) -> Sequence[Setting]:
        rule = self.strategy
        if isinstance(rule, Unusable):
            kind = rule.name
            of_rule = [Setting(key, "text", key, "", text=text) for key, text in rule.config]
        else:
            kind, of_rule = rule.kind, _with_values(OF_STRATEGY[rule.kind], rule)
        return [STRATEGY._replace(text=kind), *of_rule, *_with_values(OF_CHECK, self)]

    def with_settings(self, texts: Mapping[str, str]) -> tuple[Self, list[str]]:
        wanted = {setting.key: setting.text for setting in self.settings()} | dict(texts)
        keys = [setting.key for setting in OF_STRATEGY.get(wanted["strategy"], ())]
        rule = parse_strategy(wanted["strategy"], {key: wanted.get(key, "") for key in keys})
        check = self.replace(strategy=rule, instant=wanted["query_window"] == INSTANT)
        changed, refused = _changed(
            check, OF_CHECK, {**texts, "query_window": ""} if check.instant else texts
        )
        faults = rule.faults if isinstance(rule, Unusable) else ()
        return changed, [*(message for _, message in faults), *refused]


class Target(Frozen):
    """What the policy scales. A replay ignores it; an export needs it."""

    name: str
    config: tuple[tuple[str, str], ...] = ()

    @property
    def is_group(self) -> bool:
        return {"Job", "Group"} <= dict(self.config).keys()

    @property
    def is_node_pool(self) -> bool:
        return bool({"node_class", "node_pool", "datacenter"} & dict(self.config).keys())


class NomadPolicy(Policy):
    kind: Literal["nomad"] = "nomad"
    type: str = "horizontal"
    cooldown_s: PositiveSeconds = DEFAULT_COOLDOWN_S
    cooldown_on_scale_up_s: PositiveSeconds | None = None
    evaluation_interval_s: PositiveSeconds = DEFAULT_EVALUATION_INTERVAL_S
    on_check_error: OnError = ""
    schedule: Schedule | None = None
    checks: tuple[NomadCheck, ...] = Field(min_length=1)
    target: Target | None = None

    @property
    def wait_after_up_s(self) -> int:
        return self.cooldown_on_scale_up_s or self.cooldown_s

    @property
    def is_dry_run(self) -> bool:
        return self.target is not None and ("dry-run", "true") in self.target.config

    @property
    def instances(self) -> Target | None:
        return self.target

    @property
    def why_inert(self) -> str:
        if self.is_dry_run:
            return "its target has dry-run on"
        if why := super().why_inert:
            return why
        active = [check for check in self.checks if not is_never_active(check.schedule)]
        if is_never_active(self.schedule) or not active:
            return "its schedule is never active"
        return "" if any(check.can_add for check in active) else "no check can scale up"

    @property
    def controller(self) -> "Controller[NomadPolicy]":
        from core.controllers.nomad.controller import CONTROLLER

        return CONTROLLER

    @property
    def scales(self) -> Scaled:
        config = dict(self.target.config) if self.target else {}
        namespace = config.get("Namespace") or "default"
        return Scaled(namespace, config.get("Job", ""), config.get("Group", self.name))

    @property
    def has_schedule(self) -> bool:
        return bool(self.schedule or any(check.schedule for check in self.checks))

    @property
    def count_query(self) -> str:
        return count_query(*self.whereabouts.values())

    @property
    def whereabouts(self) -> dict[str, str]:
        namespace, job, group = self.scales
        return {"Job": job or self.name, "Group": group, "Namespace": namespace}

    def suggestions(self, whereabouts: Mapping[str, str]) -> Sequence[Suggestion]:
        return suggestions(*whereabouts.values())

    def settings(self) -> Sequence[Setting]:
        return _with_values(OF_POLICY, self)

    def with_settings(self, texts: Mapping[str, str]) -> tuple[Self, list[str]]:
        return _changed(self, OF_POLICY, texts)

    def blank_check(self, name: str) -> NomadCheck:
        return NomadCheck(name=name, strategy=NO_STRATEGY)

    def lint(self, kinds: Mapping[str, "Kind"] | None = None) -> tuple[Finding, ...]:
        from core.controllers.nomad.lint import lint_policy

        return lint_policy(self, kinds)

    def replay_faults(self) -> tuple[Finding, ...]:
        from core.controllers.nomad.lint import strategy_faults

        return strategy_faults(self)

    def harmless(self) -> "NomadPolicy":
        from core.controllers.nomad.harmless import harmless

        return harmless(self)

    def with_secrets_of(self, full: Policy) -> Self:
        if not isinstance(full, NomadPolicy):
            return self
        shared = full.harmless()
        if (self.name, self.harmless().target) != (shared.name, shared.target):
            return self
        pairs = zip(shared.checks, full.checks, strict=True)
        queries = {cut.query: check.query for cut, check in pairs}
        checks = (c.replace(query=queries.get(c.query, c.query)) for c in self.checks)
        return self.replace(checks=tuple(checks), target=full.target)


_Owner = TypeVar("_Owner", bound=Policy | Check)


def _field(setting: Setting) -> str:
    return setting.key.removeprefix("schedule.") + "_s" * (setting.unit == "duration")


def _with_values(settings: Sequence[Setting], owner: Any) -> list[Setting]:
    def text(setting: Setting) -> str:
        holder = getattr(owner, setting.form) if setting.form else owner
        value = holder and getattr(holder, _field(setting))
        if setting.key == "query_window" and holder.instant:
            return INSTANT
        if setting.unit == "duration":
            return format_duration(value) if value else ""
        if isinstance(value, bool):
            return str(value).lower()
        return repr(value + 0).removesuffix(".0") if isinstance(value, int | float) else value or ""

    return [setting._replace(text=text(setting)) for setting in settings]


def _changed(
    owner: _Owner, settings: Sequence[Setting], texts: Mapping[str, str]
) -> tuple[_Owner, list[str]]:
    values: dict[str, object] = {}
    refused = []
    for setting in settings:
        if (text := texts.get(setting.key)) is None or setting.form:
            continue
        field = type(owner).model_fields[_field(setting)]
        try:
            value = parse_duration(text or "0") if setting.unit == "duration" else text
            values[_field(setting)] = value if value or field.is_required() else field.default
        except InputError as error:
            refused.append(f"{setting.key}: {error}")
    try:
        if any(key.startswith("schedule.") for key in texts):
            values["schedule"] = _schedule({s.key: s.text for s in owner.settings()} | dict(texts))
        return cast(_Owner, owner.replace(**values)), refused
    except (InputError, ValidationError) as error:
        return owner, refused + [problem.message for problem in problems_in(error)]


def _schedule(settings: dict[str, str]) -> Schedule | None:
    start, end, duration = (settings[f"schedule.{key}"] for key in ("start", "end", "duration"))
    if not (start or end or duration):
        return None
    duration_s = parse_duration(duration or "0") or None
    schedule = Schedule(start=start, end=end or None, duration_s=duration_s)
    if schedule.faults:
        raise InputError(*(message for _, message in schedule.faults))
    return schedule
