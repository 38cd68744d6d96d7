"""A policy as the sections that would spell it out, and sections as HCL or JSON."""

from fractions import Fraction

from core.base.durations import format_duration
from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.settings import DEFAULT_QUERY_WINDOW_S, INSTANT
from core.controllers.nomad.strategies import Strategy, Unusable
from core.formats.policies.nomad.tree import Section, Setting
from core.formats.syntax.hcl.values import Value, literal


def section_of(policy: NomadPolicy, *, with_defaults: bool = False) -> Section:
    """The agent's two defaults are always spelled out, since another agent may have others."""
    up_s = policy.cooldown_on_scale_up_s
    inner = [*_schedule(policy.schedule), *(_check(c, with_defaults) for c in policy.checks)]
    if policy.target:
        config = {name: Setting(value) for name, value in policy.target.config}
        inner.append(Section("target", (policy.target.name,), config))
    timing = _settings(
        cooldown=format_duration(policy.cooldown_s),
        cooldown_on_scale_up=format_duration(up_s) if up_s else None,
        evaluation_interval=format_duration(policy.evaluation_interval_s),
        on_check_error=policy.on_check_error,
    )
    bounds = _settings(
        enabled=policy.enabled, type=policy.type, min=Fraction(policy.min), max=Fraction(policy.max)
    )
    return Section("scaling", (policy.name,), bounds, [Section("policy", (), timing, inner)])


def hcl_lines(section: Section, indent: str = "  ") -> list[str]:
    header = " ".join([section.type, *map(literal, section.labels)])
    width = max(map(len, section.settings), default=0)
    body = [f"{name:{width}} = {literal(s.value)}" for name, s in section.settings.items()]
    for inner in section.sections:
        body += [*([""] if body else []), *hcl_lines(inner, indent)]
    if not body:
        return [f"{header} {{}}"]
    return [f"{header} {{", *(indent + line if line else "" for line in body), "}"]


def json_value(value: Value) -> object:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return value


def json_body(section: Section) -> dict[str, object]:
    blocks: dict[str, list[object]] = {}
    for inner in section.sections:
        blocks.setdefault(inner.type, []).append(json_member(inner))
    return {name: json_value(s.value) for name, s in section.settings.items()} | blocks


def json_member(section: Section) -> dict[str, object]:
    return {section.labels[0]: [json_body(section)]} if section.labels else json_body(section)


def _check(check: NomadCheck, with_defaults: bool) -> Section:
    window_s, offset_s = check.query_window_s, check.query_window_offset_s
    window = (
        format_duration(window_s) if with_defaults or window_s != DEFAULT_QUERY_WINDOW_S else None
    )
    settings = _settings(
        source=check.source,
        query=check.query,
        query_window=INSTANT if check.instant else window,
        query_window_offset=format_duration(offset_s) if offset_s else None,
        group=check.group,
        on_error=check.on_error,
    )
    inner = [*_schedule(check.schedule), _strategy(check.strategy, with_defaults)]
    return Section("check", (check.name,), settings, inner)


def _strategy(strategy: Strategy, with_defaults: bool) -> Section:
    if isinstance(strategy, Unusable):
        config = {name: Setting(value) for name, value in strategy.config}
        return Section("strategy", (strategy.name,), config)
    values = strategy.model_dump(
        exclude_defaults=not with_defaults, exclude_none=True, exclude={"kind"}
    )
    numbers = {name: Fraction(repr(value)) for name, value in values.items()}
    return Section("strategy", (strategy.kind,), _settings(**numbers))


def _schedule(schedule: Schedule | None) -> list[Section]:
    if not schedule:
        return []
    duration = format_duration(schedule.duration_s) if schedule.duration_s else None
    settings = _settings(start=schedule.start, end=schedule.end, duration=duration)
    return [Section("schedule", (), settings)]


def _settings(**values: Value) -> dict[str, Setting]:
    return {name: Setting(value) for name, value in values.items() if value not in (None, "")}
