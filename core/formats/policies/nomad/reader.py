"""Policies from a policy file, a job file in HCL or JSON, or a reply of Nomad's scaling API."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from core.controllers.nomad.policy import NomadPolicy
from core.errors import InputError
from core.formats.policies.foreign import READS, refuse_foreign
from core.formats.policies.nomad.blocks import blocks_in_hcl, blocks_in_json
from core.formats.policies.nomad.meaning import BlockReader
from core.formats.policies.nomad.tree import ScalingBlock
from core.formats.policies.reading import ENVIRONMENT_PREFIX, Reading, text_of
from core.formats.syntax.hcl.values import Value
from core.formats.syntax.hcl.variables import values_in
from core.formats.syntax.positions import Text
from core.scaling.finding import Finding
from core.scaling.policy import PolicyOptions, PolicySource


@dataclass(frozen=True, kw_only=True)
class NomadReading(Reading[NomadPolicy]):
    block: ScalingBlock

    def located(self, finding: Finding) -> Finding:
        block = self.block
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


def read_all(source: PolicySource) -> list[NomadReading]:
    text, options = text_of(source), source.options
    stated: dict[str, Value] = {}
    for file in options.variable_files:
        stated |= values_in(text_of(file))
    stated |= options.variables
    try:
        blocks = blocks_in_json(text) if is_json(text) else blocks_in_hcl(text, stated, options)
        if blocks is None:
            message = f"there is no job and no scaling block here. {READS}"
            raise InputError(message, source=text.file_name)
    except InputError:
        refuse_foreign(text)
        raise
    return [_read(block, options, stated) for block in _told_apart(blocks)]


def read_named(source: PolicySource) -> dict[str, NomadReading]:
    return {reading.name: reading for reading in read_all(source)}


def without_shadowed_checks(source: PolicySource, policy: NomadPolicy) -> NomadPolicy:
    """A variant of a file's policy, with only the last check of each name if it is a job's."""
    reading = read_named(source).get(policy.name)
    if not reading or reading.block.form != "group":
        return policy
    last = {check.name: index for index, check in enumerate(policy.checks)}
    return policy.replace(checks=tuple(policy.checks[index] for index in sorted(last.values())))


def is_json(text: Text) -> bool:
    start = text.content.lstrip()
    return start.startswith((b"{", b"[")) and not start.startswith((b"[[", b"{{", b"{%", b"{#"))


def _read(block: ScalingBlock, options: PolicyOptions, stated: Collection[str]) -> NomadReading:
    reader = BlockReader(block, options)
    policy = None if block.obstacles else reader.policy()
    return NomadReading(
        name=block.name,
        line=block.section.line,
        policy=policy,
        faults=tuple(reader.faults),
        remarks=tuple(reader.remarks),
        obstacles=block.obstacles,
        from_environment=tuple(
            ENVIRONMENT_PREFIX + name
            for name, _ in options.environment
            if name not in stated and f"var.{name}" in block.references
        ),
        block=block,
    )


def _told_apart(blocks: list[ScalingBlock]) -> list[ScalingBlock]:
    """Groups of different jobs may share a name. They are then called `namespace/job/group`."""
    repeated = Counter(block.name for block in blocks)
    return [
        replace(block, name="/".join(part for _, part in block.target.config))
        if block.target and repeated[block.name] > 1
        else block
        for block in blocks
    ]
