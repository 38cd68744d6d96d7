"""All that is shipped for a candidate: the edited file, its diff, and how to deploy it."""

import difflib
from collections.abc import Sequence

from core.formats.policies import format_of
from core.formats.policies.format import Edited, Stated
from core.formats.policies.reading import text_of
from core.scaling.policy import Policy, PolicySource


class Export(Edited):
    file_name: str
    text: str
    """The content, decoded."""
    diff: str


def export_policy(source: PolicySource, candidate: Policy) -> Export:
    return export_policies(source, [candidate])


def export_policies(
    source: PolicySource,
    candidates: Sequence[Policy],
    saved_as: str = "",
    stated: Stated | None = None,
) -> Export:
    """One file with all the edits. Each candidate replaces the policy of its name.

    `saved_as` is the path for the command that deploys it, where that is not the file's name.
    """
    name = source.file_name
    edited = format_of(source).edit(source, candidates, saved_as or name, stated or {})
    before, after = (
        text_of(s).content.decode() for s in (source, source.replace(content=edited.content))
    )
    return Export(**dict(edited), file_name=name, text=after, diff=_diff(name, before, after))


def _diff(name: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), name, name, lineterm="")
    return "".join(line.removesuffix("\r") + "\n" for line in lines)
