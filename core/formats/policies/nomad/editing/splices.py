"""What the HCL and JSON editors have in common."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from core.formats.policies.nomad.tree import Section
from core.formats.syntax.hcl.values import Value


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Editor(Protocol):
    """Collects changes to sections of a file, as they stood before any change."""

    def set(self, section: Section, name: str, value: Value) -> None: ...
    def unset(self, section: Section, name: str) -> None: ...
    def add(self, parent: Section, section: Section) -> None: ...
    def remove(self, parent: Section, section: Section) -> None: ...
    def relabel(self, section: Section, label: str) -> None: ...
    def splices(self) -> list[Splice]: ...


def spliced(content: bytes, splices: Iterable[Splice]) -> bytes:
    """Insertions at one place keep their order."""
    pieces, done = [], 0
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [content[done:start], text.encode(errors="replace")]
        done = max(done, end)
    return b"".join([*pieces, content[done:]])


def line_start(content: bytes, position: int) -> int:
    return content.rfind(b"\n", 0, position) + 1


def indent_at(content: bytes, position: int) -> str:
    line = content[line_start(content, position) : position + 1]
    return line[: len(line) - len(line.lstrip(b" \t"))].decode()


def newline_at(content: bytes, position: int) -> str:
    """The end of this line, or of the one before if this is the last."""
    after = re.compile(rb"\r?\n").search(content, position)
    return after[0].decode() if after else "\r\n" if b"\r\n" in content else "\n"
