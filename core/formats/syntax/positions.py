"""A file's text by byte position: its lines, a file held in one of its strings, and splices."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from core.errors import Problem


class Text:
    """UTF-8 text, and the way from a position in it to a line of the user's file."""

    def __init__(self, file_name: str, content: bytes) -> None:
        self.file_name = file_name
        self.content = content

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self.content))]

    def line_at(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def start_of(self, inner_line: int) -> int:
        return self._line_starts[min(inner_line, len(self._line_starts)) - 1]

    def of(self, node: Node) -> str:
        return self.content[node.start_byte : node.end_byte].decode()

    def range_of(self, node: Node) -> tuple[int, int]:
        """Without the spaces that tree-sitter sometimes counts in."""
        written = self.content[node.start_byte : node.end_byte]
        start = node.end_byte - len(written.lstrip())
        return start, start + len(written.strip())

    def problem(self, position: int, message: str) -> Problem:
        return Problem(message=message, source=self.file_name, line=self.line_at(position))


class Embedded(Text):
    """A file that is held in a string of another, as a task's template is."""

    def __init__(
        self, outer: Text, pieces: Iterable[tuple[int, int, str]], escape: Callable[[str], str]
    ) -> None:
        """Each piece is a range of the outer text, and the text that it gives."""
        self.escape = escape
        self._outer = outer
        self._pieces = [(start, end, text.encode(errors="replace")) for start, end, text in pieces]
        self._starts = list(accumulate((len(text) for *_, text in self._pieces), initial=0))[:-1]
        super().__init__(outer.file_name, b"".join(text for *_, text in self._pieces))

    def line_at(self, position: int) -> int:
        return self._outer.line_at(self.outer_position(position))

    def outer_position(self, position: int) -> int:
        """Inside an escape or an interpolation, this is where that begins."""
        index = bisect_right(self._starts, position) - 1
        start, end, text = self._pieces[index]
        is_verbatim = end - start == len(text) and self._outer.content.startswith(text, start)
        return start + position - self._starts[index] if is_verbatim else start


class Splice(NamedTuple):
    start: int
    end: int
    text: str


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
