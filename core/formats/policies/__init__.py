"""Policies from a policy file, a job file in HCL or JSON, or a reply of Nomad's scaling API."""

from collections import Counter
from dataclasses import replace

from core.base.wording import nearest_hint, plural
from core.controllers.nomad.lint import strategy_faults
from core.errors import Choice, InputError, Problem, Question
from core.formats.limits import MIB
from core.formats.policies.nomad.foreign import neither_job_nor_policy, refuse_foreign
from core.formats.policies.nomad.from_hcl import GivenVariables, blocks_in_hcl
from core.formats.policies.nomad.from_json import blocks_in_json
from core.formats.policies.nomad.meaning import Reading, read_block
from core.formats.policies.nomad.tree import ScalingBlock
from core.formats.syntax.hcl.syntax import Text
from core.formats.syntax.hcl.values import Value
from core.formats.syntax.hcl.variable_files import values_in
from core.formats.syntax.text import decode
from core.scaling.finding import Finding
from core.scaling.policy import Policy, PolicyOptions, PolicySource, VariableFile

LARGEST_FILE_BYTES = 4 * MIB
ENVIRONMENT_PREFIX = "NOMAD_VAR_"
# Parsed, each takes kilobytes, so size alone does not bound the memory.
_MOST_PARTS = 300_000


def read_policies(source: PolicySource) -> tuple[Policy, ...]:
    """Every policy that loads, even with a strategy that cannot be replayed.

    A fault refuses a policy file. In a job file it only leaves that group out, unless none is left.
    """
    readings = read_named(source)
    sound = tuple(r.policy for r in readings.values() if r.policy and not r.faults)
    is_job = any(r.block.form != "standalone" or r.block.template for r in readings.values())
    if len(sound) < len(readings) and not (is_job and sound):
        raise _refusal(source, list(readings.values()))
    return sound


def read_policy(source: PolicySource, name: str | None = None) -> Policy:
    """The one policy to replay. Asks which, if there are several and no name."""
    return replayable(source, pick(source, name))


def replayable(source: PolicySource, reading: Reading) -> Policy:
    policy = loadable(source, reading)
    if strategy_faults(policy):
        raise _refusal(source, [reading])
    return policy


def loadable(source: PolicySource, reading: Reading) -> Policy:
    """An export may repair a strategy, so for that the policy need only load."""
    if reading.policy is None or reading.faults:
        raise _refusal(source, [reading])
    return reading.policy


def pick(source: PolicySource, name: str | None) -> Reading:
    readings = read_named(source)
    if not readings:
        refuse_empty(source)
        message = (
            "there is no scaling block here. Load a job file whose group has one, or a policy "
            "file. A block in a comment, or in a file that a template includes, is not seen."
        )
        raise InputError(Problem(message=message, source=source.file_name))
    if name is not None:
        return named(source, readings, name)
    autoscaled = [reading for reading in readings.values() if reading.is_autoscaled]
    if not autoscaled:
        raise _refusal(source, list(readings.values()))
    if len(autoscaled) > 1:
        names = ", ".join(reading.block.name for reading in autoscaled)
        question = Question(
            message=f"this file has {len(autoscaled)} policies: {names}.",
            source=source.file_name,
            cause="several_policies",
            option="policy",
            flag="--policy NAME",
            choices=tuple(Choice(value=r.block.name, explanation=_summary(r)) for r in autoscaled),
        )
        raise InputError(question)
    return autoscaled[0]


def refuse_empty(source: PolicySource) -> None:
    if not source.content:
        message = (
            "the file is empty. If you sent a command's output to it with >, the shell emptied it "
            "before it was read: restore it, and use `setpoint export --out` instead."
        )
        raise InputError(Problem(message=message, source=source.file_name))


def named(source: PolicySource, readings: dict[str, Reading], name: str) -> Reading:
    if name not in readings:
        message = f'there is no policy named "{name}". {nearest_hint(name, readings)}'
        raise InputError(Problem(message=message, source=source.file_name))
    return readings[name]


def read_named(source: PolicySource) -> dict[str, Reading]:
    """Of two policies with one name, the autoscaler keeps the last."""
    return {reading.block.name: reading for reading in read_all(source)}


def read_all(source: PolicySource) -> list[Reading]:
    text, given = text_of(source), _given_variables(source.options)
    try:
        blocks = blocks_in_json(text) if is_json(text) else blocks_in_hcl(text, given)
        if blocks is None:
            raise neither_job_nor_policy(text)
    except InputError:
        refuse_foreign(text)
        raise
    return [read_block(block, source.options) for block in _told_apart(blocks)]


def without_shadowed_checks(source: PolicySource, policy: Policy) -> Policy:
    """A variant of a file's policy, with only the last check of each name if it is a job's."""
    reading = read_named(source).get(policy.name)
    if not reading or reading.block.form != "group":
        return policy
    last = {check.name: index for index, check in enumerate(policy.checks)}
    return policy.replace(checks=tuple(policy.checks[index] for index in sorted(last.values())))


def read_variable_file(file: VariableFile) -> dict[str, Value]:
    """The values in a file of a job's variables. It goes in `PolicyOptions.variable_files`."""
    return values_in(text_of(file))


def environment_used(source: PolicySource, block: ScalingBlock) -> list[str]:
    """The `NOMAD_VAR_*` that a block's values come from."""
    if not source.options.environment:
        return []
    overridden = _given_variables(source.options).must_exist
    names = (name for name, _ in source.options.environment if name not in overridden)
    return [ENVIRONMENT_PREFIX + name for name in names if f"var.{name}" in block.references]


def text_of(file: PolicySource | VariableFile) -> Text:
    if len(file.content) > LARGEST_FILE_BYTES:
        message = f"a policy or job file can be at most {LARGEST_FILE_BYTES // MIB} MiB"
        raise InputError(Problem(message=message, source=file.file_name))
    if sum(map(file.content.count, b"\n{[(,=\\")) > _MOST_PARTS:
        parts = "lines, brackets, commas, backslashes and ="
        message = f"the file can have at most {_MOST_PARTS:,} {parts} in all"
        raise InputError(Problem(message=message, source=file.file_name))
    return Text(file.file_name, decode(file.content, file.file_name).encode())


def is_json(text: Text) -> bool:
    start = text.content.lstrip()
    return start.startswith((b"{", b"[")) and not start.startswith((b"[[", b"{{", b"{%", b"{#"))


def located(finding: Finding, block: ScalingBlock) -> Finding:
    """Give a finding the line of its setting, or else of the nearest block around that."""
    policy = block.section.first("policy")
    around = [block.section, *([policy] if policy else [])]
    targets = policy.all("target") if policy and not finding.check else []
    line = block.section.line
    if finding.check:
        if not (check := around[-1].named("check").get(finding.check)):
            return finding.replace(line=None)
        around, line = [check, *check.all("strategy")], check.line
    for section in around + targets:
        if place := section.settings.get(finding.setting) or section.first(finding.setting):
            return finding.replace(line=place.line)
    in_strategy = finding.check and finding.setting not in ("", "query", "group")
    return finding.replace(line=around[-1].line if in_strategy else line)


def _given_variables(options: PolicyOptions) -> GivenVariables:
    stated: dict[str, Value] = {}
    for file in options.variable_files:
        stated |= read_variable_file(file)
    stated |= options.variables
    return GivenVariables(dict(options.environment) | stated, must_exist=stated)


def _told_apart(blocks: list[ScalingBlock]) -> list[ScalingBlock]:
    """Groups of different jobs may share a name. They are then called `namespace/job/group`."""
    repeated = Counter(block.name for block in blocks)
    return [
        replace(block, name="/".join(part for _, part in block.target.config))
        if block.target and repeated[block.name] > 1
        else block
        for block in blocks
    ]


def _summary(reading: Reading) -> str:
    policy = reading.policy
    if reading.block.obstacles:
        return "needs a variable, or rendering"
    if policy is None or reading.faults or strategy_faults(policy):
        return "has faults"
    return f"{policy.min} to {policy.max} instances, {plural(len(policy.checks), 'check')}"


def _refusal(source: PolicySource, readings: list[Reading]) -> InputError:
    problems: list[Problem] = []
    for reading in readings:
        unusable = strategy_faults(reading.policy) if reading.policy else ()
        findings = [*reading.faults, *(located(fault, reading.block) for fault in unusable)]
        problems += reading.block.obstacles
        problems += (
            Problem(message=f"{f.message} {f.fix}".strip(), source=source.file_name, line=f.line)
            for f in ([*findings, *reading.remarks] if findings else [])
        )
    return InputError(*sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))
