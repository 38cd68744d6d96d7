"""A file's policies, written anew, since any other byte of the file may be a secret."""

from dataclasses import replace
from fractions import Fraction

from core.controllers.nomad.harmless import harmless
from core.controllers.nomad.policy import NomadPolicy
from core.formats.policies.nomad.reader import is_json, read_named
from core.formats.policies.nomad.tree import ScalingBlock, Section, Setting
from core.formats.policies.nomad.write import hcl_lines, section_of
from core.formats.policies.reading import STRIPPED, text_of
from core.scaling.policy import PolicyOptions, PolicySource


def scaling_only(source: PolicySource, in_use: NomadPolicy | None) -> PolicySource:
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
