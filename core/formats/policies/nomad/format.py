"""Nomad Autoscaler's files, and how an edited one is deployed."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from core.controllers.nomad.policy import NomadPolicy
from core.controllers.nomad.versions import oldest_autoscaler
from core.formats.policies.format import Edited, FileKind, Form, PolicyFormat
from core.formats.policies.nomad.editing.editor import about, edit_policies
from core.formats.policies.nomad.reader import NomadReading, is_json, read_all, read_named
from core.formats.policies.nomad.standalone import (
    is_of_a_group,
    verified,
    write_json,
    write_standalone,
)
from core.formats.policies.nomad.stripped import scaling_only
from core.formats.policies.nomad.tree import ScalingBlock
from core.formats.policies.reading import is_stripped, text_of
from core.formats.syntax.json_spans import Span
from core.scaling.policy import PolicySource

_DEPLOYMENT: dict[FileKind, str] = {
    "job": "Without -preserve-counts, Nomad resets the live count to the file's.",
    "policy-file": "Put the file in the autoscaler's policy directory, and restart the agent: "
    "from 0.4.8, it keeps running the old policy after a SIGHUP. The live count is not touched.",
    "excerpt": "This holds only scaling blocks, and is not a job that can be deployed. Make the "
    "same changes in the original file. Run a job with nomad job run -preserve-counts.",
}


def _edit(source: PolicySource, candidates: Sequence[NomadPolicy], path: str) -> Edited:
    edited = edit_policies(source, candidates)
    readings = read_named(source)
    kind = _kind(source, readings[candidates[0].name].block)
    notes = list(edited.notes)
    for candidate in candidates:
        cautions = _cautions(readings[candidate.name], candidate, kind)
        notes += (about(candidate, candidates, caution) for caution in cautions)
    in_policy_files = [c for c in candidates if readings[c.name].block.form == "standalone"]
    return Edited(
        kind=kind,
        content=edited.content,
        changes=edited.changes,
        notes=tuple(notes),
        requires=oldest_autoscaler(*candidates, in_policy_file=bool(in_policy_files)),
        command=_run_command(source, path) if kind == "job" else "",
        deployment=_DEPLOYMENT[kind],
    )


def _cautions(reading: NomadReading, candidate: NomadPolicy, kind: FileKind) -> Iterator[str]:
    current = reading.policy
    if kind == "job" and reading.block.group and current and candidate.max < current.max:
        yield (
            f"-preserve-counts keeps a live count even above the new max of {candidate.max}, "
            "until the policy next acts."
        )
    if used := reading.from_environment:
        yield f"This was read with {', '.join(used)} from the environment. Deploy it with the same."
    if not candidate.enabled:
        yield "The policy is not enabled, so it will not act until enabled = true."


def _kind(source: PolicySource, block: ScalingBlock) -> FileKind:
    is_api_reply = (
        block.form == "group" and isinstance(block.section.origin, Span) and not block.group
    )
    if is_stripped(source) or is_api_reply:
        return "excerpt"
    return "job" if block.group or block.template else "policy-file"


def _run_command(source: PolicySource, path: str) -> str:
    words = ["nomad", "job", "run", "-preserve-counts"]
    if is_json(text_of(source)):
        words.append("-json")
    else:
        words += (f"-var-file={file.file_name}" for file in source.options.variable_files)
        words += (f"-var={name}={value}" for name, value in source.options.variables)
    return shlex.join([*words, "./" * path.startswith("-") + path])


NOMAD = PolicyFormat[NomadPolicy](
    read=read_all,
    edit=_edit,
    scaling_only=scaling_only,
    forms={
        "standalone": Form(
            "Standalone policy",
            "hcl",
            "For the autoscaler's policy directory: enabled, and with its target. Use it instead "
            "of the job's policy block, never beside it, or both will scale the group.",
            lambda policy: verified(write_standalone(policy), policy),
            partial(oldest_autoscaler, in_policy_file=True),
        ),
        "json": Form(
            "JSON",
            "json",
            "A group's policy as the Scaling object of Nomad's API; any other as a JSON policy "
            "file.",
            lambda policy: verified(write_json(policy), policy),
            lambda policy: oldest_autoscaler(policy, in_policy_file=not is_of_a_group(policy)),
        ),
    },
    renamed=lambda policy, name: policy.replace(name=name, target=None),
)
