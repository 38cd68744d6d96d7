"""All that is shipped for a candidate: the edited file, its diff, and how to deploy it."""

import difflib
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal

from core.base.model import Frozen
from core.controllers.nomad.versions import Requirement, oldest_autoscaler
from core.formats.policies import environment_used, is_json, read_named, text_of
from core.formats.policies.nomad.editing.editor import PolicyChange, about, edit_policies
from core.formats.policies.nomad.meaning import Reading
from core.formats.policies.nomad.stripped import is_stripped
from core.formats.policies.nomad.tree import ScalingBlock
from core.formats.syntax.json_spans import Span
from core.scaling.policy import Policy, PolicySource

FileKind = Literal["job", "policy-file", "excerpt"]


class Export(Frozen):
    file_name: str
    kind: FileKind
    """An excerpt is only the scaling blocks: a stripped file, or an API reply."""
    content: bytes
    text: str
    """The content, decoded."""
    changes: tuple[PolicyChange, ...]
    diff: str
    notes: tuple[str, ...]
    requires: Requirement
    command: str
    """Empty where no command deploys the file."""
    deployment: str


def export_policy(source: PolicySource, candidate: Policy) -> Export:
    return export_policies(source, [candidate])


def export_policies(
    source: PolicySource, candidates: Sequence[Policy], saved_as: str = ""
) -> Export:
    """One file with all the edits. Each candidate replaces the policy of its name.

    `saved_as` is the path for the command that deploys it, where that is not the file's name.
    """
    edited = edit_policies(source, candidates)
    readings = read_named(source)
    kind = _kind(source, readings[candidates[0].name].block)
    notes = list(edited.notes)
    for candidate in candidates:
        cautions = _cautions(source, readings[candidate.name], candidate, kind)
        notes += (about(candidate, candidates, caution) for caution in cautions)
    in_policy_files = [c for c in candidates if readings[c.name].block.form == "standalone"]
    before, after = (
        text_of(s).content.decode() for s in (source, source.replace(content=edited.content))
    )
    return Export(
        file_name=source.file_name,
        kind=kind,
        content=edited.content,
        text=after,
        changes=edited.changes,
        diff=_diff(source.file_name, before, after),
        notes=tuple(notes),
        requires=oldest_autoscaler(*candidates, in_policy_file=bool(in_policy_files)),
        command=_run_command(source, saved_as or source.file_name) if kind == "job" else "",
        deployment=_DEPLOYMENT[kind],
    )


_DEPLOYMENT: dict[FileKind, str] = {
    "job": "Without -preserve-counts, Nomad resets the live count to the file's.",
    "policy-file": "Put the file in the autoscaler's policy directory, and restart the agent: "
    "from 0.4.8, it keeps running the old policy after a SIGHUP. The live count is not touched.",
    "excerpt": "This holds only scaling blocks, and is not a job that can be deployed. Make the "
    "same changes in the original file. Run a job with nomad job run -preserve-counts.",
}


def _cautions(
    source: PolicySource, reading: Reading, candidate: Policy, kind: FileKind
) -> Iterator[str]:
    current = reading.policy
    if kind == "job" and reading.block.group and current and candidate.max < current.max:
        yield (
            f"-preserve-counts keeps a live count even above the new max of {candidate.max}, "
            "until the policy next acts."
        )
    if used := environment_used(source, reading.block):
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


def _diff(name: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), name, name, lineterm="")
    return "".join(line.removesuffix("\r") + "\n" for line in lines)
