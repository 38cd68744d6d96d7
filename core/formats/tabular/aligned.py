"""Columns lined up with blanks, as `nomad` and `kubectl` print them. Cells may hold blanks too."""

import re
from collections.abc import Sequence

# Spaces between cells, but not those inside a time such as `2024-03-04 10:00 AM`.
SPACES = r"(?<=\S) ++(?=\S)(?!(?<=[-/.]\d\d )\d\d?:\d\d|(?<=[-/.]\d{4} )\d\d?:\d\d|[AP]M\b|UTC\b)"

_CELL = re.compile(r"\S++(?: \S++)*+")
_WORD = re.compile(r"\S+")
_TWO_NUMBERS = re.compile(r"[-+]?[\d.]+%? [-+]?[\d.]+%?")
_MOST_HEADERS_TRIED = 10

Spans = Sequence[tuple[int, int]]


def find_columns(lines: list[str]) -> Spans:
    """Where a header's cells lie, if the rows below line up with them and need them to be read."""
    filled = [line.rstrip() for line in lines if line.strip()]
    for at, header in enumerate(filled[:_MOST_HEADERS_TRIED]):
        if re.search("[\t;,|]", header) or len(columns := _spans(_CELL, header)) < 2:
            continue
        rows = filled[at + 1 :]
        placed = [cells for row in rows if (cells := _placed(row, columns))]
        if not placed or 3 * len(placed) < 2 * len(rows):
            continue
        starts = [start for start, _ in _spans(_WORD, header)]
        by_words = len(starts) > len(columns) and all(
            [start for start, _ in _spans(_WORD, row)] == starts for row in rows
        )
        joins_numbers = any(_TWO_NUMBERS.fullmatch(cell) for cells in placed for cell in cells)
        return () if by_words or joins_numbers else columns
    return ()


def with_tabs(text: str, columns: Spans) -> str:
    """Put tabs between cells. Only rows with empty cells go by position: widths can change."""

    def tabbed(line: re.Match[str]) -> str:
        cells = _CELL.findall(line[0])
        if len(cells) < len(columns):
            cells = _placed(line[0], columns) or cells
        return "\t".join(cells)

    return re.sub(".+", tabbed, text)


def _spans(pattern: re.Pattern[str], line: str) -> Spans:
    return [found.span() for found in pattern.finditer(line)]


def _placed(line: str, columns: Spans) -> list[str] | None:
    """A row's cells by column, if each starts or ends where a header does, and under no other."""
    cells = [""] * len(columns)
    for start, end in (spans := _spans(_CELL, line)):
        above = [at for at, (left, right) in enumerate(columns) if left < end and start < right]
        if len(above) != 1 or (start != columns[above[0]][0] and end != columns[above[0]][1]):
            return None
        cells[above[0]] = line[start:end]
    return cells if len(spans) > 1 else None
