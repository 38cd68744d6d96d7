"""A file that is held in a string of another, as a task's template is."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from core.formats.syntax.hcl.syntax import Text


class Embedded:
    def __init__(
        self, outer: Text, pieces: Iterable[tuple[int, int, str]], escape: Callable[[str], str]
    ) -> None:
        """Each piece is a range of the outer text, and the text that it gives."""
        self.escape = escape
        self._outer = outer
        self._pieces = [(start, end, text.encode(errors="replace")) for start, end, text in pieces]
        self._starts = list(accumulate((len(text) for *_, text in self._pieces), initial=0))[:-1]
        self.text = Text(
            outer.file_name,
            b"".join(text for *_, text in self._pieces),
            lambda position: outer.line_at(self.outer_position(position)),
        )

    def outer_position(self, position: int) -> int:
        """Inside an escape or an interpolation, this is where that begins."""
        index = bisect_right(self._starts, position) - 1
        start, end, text = self._pieces[index]
        is_verbatim = end - start == len(text) and self._outer.content.startswith(text, start)
        return start + position - self._starts[index] if is_verbatim else start
