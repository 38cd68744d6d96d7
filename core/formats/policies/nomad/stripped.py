"""A file's policies, written anew, since any other byte of the file may be a secret."""

from dataclasses import replace
from fractions import Fraction

from core.controllers.nomad.lint import strategy_faults
from core.formats.policies import is_json, read_named, text_of
from core.formats.policies.nomad.harmless import harmless
from core.formats.policies.nomad.tree import ScalingBlock, Section, Setting
from core.formats.policies.nomad.write import hcl_lines, section_of
from core.scaling.policy import Policy, PolicyOptions, PolicySource

HEADER = "# Scaling blocks only. The rest of the file was left out: this is not a job to deploy.\n"


def scaling_only(source: PolicySource, in_use: Policy | None = None) -> PolicySource:
    """HCL that reads to the `harmless` form of each policy that can be replayed.

    `in_use` stands in for its block if that has faults, as in a workspace that was saved long ago.
    """
    written = []
    for name, reading in read_named(source).items():
        policy = reading.policy
        if not policy or reading.faults or strategy_faults(policy):
            policy = in_use if in_use and in_use.name == name else None
        if policy:
            written.append("\n".join(hcl_lines(_placed(harmless(policy), reading.block))) + "\n")
    return PolicySource(
        file_name=source.file_name.removesuffix(".json") + ".hcl" * is_json(text_of(source)),
        content=(HEADER + "\n".join(written)).encode(errors="replace"),
        options=PolicyOptions(
            default_cooldown_s=source.options.default_cooldown_s,
            default_evaluation_interval_s=source.options.default_evaluation_interval_s,
        ),
    )


def is_stripped(source: PolicySource) -> bool:
    return source.content.startswith(HEADER.strip().encode())


def _placed(policy: Policy, block: ScalingBlock) -> Section:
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
