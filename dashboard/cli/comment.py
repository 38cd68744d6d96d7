"""An answer as a list of parts, printed for a terminal or as the Markdown of a GitHub comment."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dashboard.cli.terminal import harmless, print_line, print_table

LONGEST_COMMENT = 65_536
"""GitHub refuses more characters."""
_CUT_SHORT = "\n\nThe rest is too long for a comment. `--json` has all of it."
_MOST_ROWS, _LONGEST_TEXT = 30, 600
_MARKUP = re.compile(r"[\\`*\[\]<|~&$#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, issue numbers, links and emoji after it has undone the escapes.
_LINKED = re.compile(r"@|#|www(?=\.)|\bGH(?=-\d)|:(?=[/\w+-])(?!\d\d\b)", re.IGNORECASE)
_STARTS_A_BLOCK = re.compile(r"[-+=>]|\d+[.)](?!\d)")
_WORD_JOINER = "\u2060"


class Heading(NamedTuple):
    text: str


class Bullets(NamedTuple):
    title: str
    items: Sequence[str]


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Part = Heading | Bullets | Table | str
"""All text is plain. A list or table with nothing in it is left out."""


def print_parts(parts: Sequence[Part]) -> None:
    for part in parts:
        match part:
            case Heading(text):
                print_line(text, "bold")
            case Bullets(title, items) if items:
                print_line(title, "bold")
                print_line("".join(f"- {item}\n" for item in items))
            case Table(title, header, rows) if rows:
                print_table(title, header, rows)
            case str() if part:
                print_line(f"{part}\n")


def markdown(parts: Sequence[Part]) -> str:
    """Put the most important parts first: what does not fit is cut from the end."""
    text = "\n\n".join(filter(None, ("\n".join(_lines(part)) for part in parts)))
    if len(text) >= LONGEST_COMMENT:
        text = text[: LONGEST_COMMENT - len(_CUT_SHORT) - 1].rpartition("\n")[0] + _CUT_SHORT
    return f"{text}\n"


def _lines(part: Part) -> Iterator[str]:
    match part:
        case Heading(text):
            yield f"### {_literal(text)}"
        case Bullets(title, items) if items:
            yield f"**{_literal(title)}**\n"
            yield from (f"- {_literal(item)}" for item in items[:_MOST_ROWS])
            yield from _rest(items)
        case Table(title, header, rows) if rows:
            yield f"**{_literal(title)}**\n"
            yield _row(header)
            yield "|---" * len(header) + "|"
            yield from map(_row, rows[:_MOST_ROWS])
            yield from _rest(rows)
        case str() if part:
            yield _literal(part)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_literal, cells))} |"


def _rest(rows: Sequence[object]) -> Iterator[str]:
    if len(rows) > _MOST_ROWS:
        yield f"\nAnd {len(rows) - _MOST_ROWS:,} more."


def _literal(text: str) -> str:
    """One line that renders as it reads, and neither links to anything nor notifies anyone."""
    text = harmless(" ".join(text.split()))
    if len(text) > _LONGEST_TEXT:
        text = text[: _LONGEST_TEXT - 1] + "…"
    text = _LINKED.sub(rf"\g<0>{_WORD_JOINER}", _MARKUP.sub(r"\\\g<0>", text))
    return _WORD_JOINER * bool(_STARTS_A_BLOCK.match(text)) + text
