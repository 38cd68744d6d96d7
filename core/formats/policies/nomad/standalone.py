"""Policies in new files: one for the autoscaler's policy directory, or a file's own, to share."""

import json
from dataclasses import replace
from fractions import Fraction

from core.controllers.nomad.harmless import harmless
from core.controllers.nomad.policy import NOMAD_TARGET, NomadPolicy
from core.errors import InputError
from core.formats.policies.nomad.reader import is_json, read_all, read_named
from core.formats.policies.nomad.tree import ScalingBlock, Section, Setting, group_target
from core.formats.policies.nomad.write import hcl_lines, json_body, json_member, section_of
from core.formats.policies.reading import STRIPPED, loadable, text_of
from core.formats.syntax.hcl.values import escape_template
from core.scaling.changes import differences
from core.scaling.policy import PolicyOptions, PolicySource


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
