"""A policy as the sections that would spell it out, as HCL or JSON, and as a file of its own."""

import json
from dataclasses import replace
from fractions import Fraction

from core.base.durations import format_duration
from core.controllers.nomad.harmless import harmless
from core.controllers.nomad.policy import NOMAD_TARGET, NomadCheck, NomadPolicy
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.settings import DEFAULT_QUERY_WINDOW_S, INSTANT
from core.controllers.nomad.strategies import Strategy, Unusable
from core.errors import InputError
from core.formats.policies.nomad.reader import is_json, read_all, read_named
from core.formats.policies.nomad.tree import ScalingBlock, Section, Setting, group_target
from core.formats.policies.reading import STRIPPED, loadable, text_of
from core.formats.syntax.hcl.values import Value, escape_template, literal
from core.scaling.changes import differences
from core.scaling.policy import PolicyOptions, PolicySource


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


def as_standalone(policy: NomadPolicy) -> NomadPolicy:
    """Without these a policy file never acts. A missing target is the group of the same name."""
    target = policy.target or group_target("", policy.name, policy.name)
    return policy.replace(enabled=True, target=target)


def is_of_a_group(policy: NomadPolicy) -> bool:
    """Whether a job's group could hold it, with no target block."""
    target = as_standalone(policy).target
    assert target
    is_plain = target.is_group and dict(target.config).keys() <= {"Namespace", "Job", "Group"}
    return is_plain and (policy.type, target.name) == ("horizontal", NOMAD_TARGET)


def write_standalone(policy: NomadPolicy) -> str:
    lines = hcl_lines(section_of(as_standalone(policy)))
    if not policy.target:
        lines.insert(0, "# The target is assumed from the policy's name. Check its Job and Group.")
    elif unfilled := [key for key, text in policy.target.config if "${" in text or "{{" in text]:
        lines.insert(0, f"# Fill in {', '.join(unfilled)}: a policy file is not a template.")
    return "\n".join(lines) + "\n"


def write_json(policy: NomadPolicy) -> str:
    """A group's policy as the `Scaling` object of Nomad's API; any other as a JSON policy file."""
    policy = as_standalone(policy)
    assert policy.target
    config = dict(policy.target.config)
    document: dict[str, object]
    if is_of_a_group(policy):
        (body,) = section_of(policy.replace(target=None)).sections
        document = {"Enabled": True, "Type": policy.type, "Min": policy.min, "Max": policy.max}
        document |= {"Target": config, "Policy": json_body(body)}
    else:
        document = {"scaling": [json_member(section_of(policy).with_texts(escape_template))]}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def verified(written: str, policy: NomadPolicy) -> str:
    """Read a written policy again, and refuse it unless it is that policy."""
    source = PolicySource(file_name="the export", content=written.encode(errors="replace"))
    read = [loadable(source, reading) for reading in read_all(source)]
    if [differences(one, as_standalone(policy)) for one in read] != [()]:
        raise InputError("the export does not read back as this policy")
    return written


def scaling_only(source: PolicySource, in_use: NomadPolicy | None) -> PolicySource:
    """The policies are written anew, since any other byte of the file may be a secret."""
    written = []
    for name, reading in read_named(source).items():
        policy = reading.policy
        if not policy or reading.faults or policy.replay_faults():
            policy = in_use if in_use and in_use.name == name else None
        if policy:
            written.append("\n".join(hcl_lines(_placed(policy.harmless(), reading.block))) + "\n")
    return PolicySource(
        file_name=source.file_name.removesuffix(".json") + ".hcl" * is_json(text_of(source)),
        content=(STRIPPED + "\n".join(written)).encode(errors="replace"),
        options=PolicyOptions(config=source.options.config),
    )


def _placed(policy: NomadPolicy, block: ScalingBlock) -> Section:
    """A group's policy stays in a group, since it has other defaults and rules there."""
    if not (block.target and policy.target):
        return section_of(policy)
    around = harmless(policy.replace(target=block.target)).target
    assert around
    namespace, job, group = (value for _, value in around.config)
    scaling = section_of(policy.replace(target=None) if policy.target == around else policy)
    count = block.group.value("count") if block.group else None
    counted = {"count": Setting(count)} if isinstance(count, Fraction) else {}
    in_group = Section("group", (group,), counted, [replace(scaling, labels=())])
    return Section("job", (job,), {"namespace": Setting(namespace)}, [in_group])
