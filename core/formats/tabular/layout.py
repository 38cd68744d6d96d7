"""How delimited text is laid out: its comments, its separator or lined-up columns, its header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from core.base.wording import plural
from core.formats.cells.numbers import EMPTY_WORDS
from core.formats.cells.raw_table import header_key
from core.formats.limits import MOST_ROWS, check_count

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "vertical bars", " ": "spaces"}

_FIGURE = re.compile(r"[-+−$€£]?[.,]?\d|[A-Z][a-z]{2,8},? +(\d|[A-Z][a-z]{2} +\d)")
_USUAL_HEADERS = frozenset(
    {"time", "timestamp", "date", "datetime", "period", "value", "series", "host", "cpu", "memmb"}
    | {"diskmb", "gpu", "id", "job", "status", "tier", "bucket", "networkmbps"}
)
_MOST_TITLE_ROWS = 40
# Spaces between cells, but not those inside a time such as `2024-03-04 10:00 AM`.
SPACES = r"(?<=\S) ++(?=\S)(?!(?<=[-/.]\d\d )\d\d?:\d\d|(?<=[-/.]\d{4} )\d\d?:\d\d|[AP]M\b|UTC\b)"

_CELL = re.compile(r"\S++(?: \S++)*+")
_WORD = re.compile(r"\S+")
_TWO_NUMBERS = re.compile(r"[-+]?[\d.]+%? [-+]?[\d.]+%?")
_MOST_HEADERS_TRIED = 10

Spans = Sequence[tuple[int, int]]
_HEAD_CHARACTERS = 4096
_QUOTED_OR_MARKED = re.compile(
    r'(?<![^\t;,|\n])"(?:[^"]|"")*+"|^(?P<marked>(?:#|//|```|(?=[-+|=: ]*+\r?$).*?---).*)',
    re.MULTILINE,
)
_QUOTED = re.compile(r'"[^"]*"')
_ANNOTATION = re.compile(r"#(group|datatype|default),")  # InfluxDB's.
_NEVER_A_ROW = re.compile(r"(#+|//)(\s|$)|```|[-+|=: ]*---")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    """As wide as the rows; a name is "" where the file gives none."""
    body_line: int
    """How many lines come before the first row."""
    title_rows: int


class _Row(NamedTuple):
    cells: list[str]
    start: int
    end: int

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def find_layout(lines: list[str], separator: str | None) -> Layout | None:
    """None if the lines hold no cells. Comment lines must have been emptied."""
    split = cache(partial(_split, lines))
    separator = separator or _find_separator(split, "".join(lines))
    rows = split(separator)
    if not rows:
        return None
    width = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1).most_common(1)
    usual = width[0][0] if width else 1
    at = _find_header(rows, usual)
    if at is None:
        first = next(i for i, row in enumerate(rows) if len(row.cells) >= usual)
        return Layout(separator, [""] * usual, rows[first].start, first)
    header = rows[at].cells
    return Layout(separator, header + [""] * (usual - len(header)), rows[at].end, at)


def is_figure(cell: str) -> bool:
    """Whether a cell starts as a number or a date does."""
    return bool(_FIGURE.match(cell))


def _split(lines: list[str], separator: str) -> list[_Row]:
    if separator == " ":
        lines, separator = [re.sub(SPACES, "\t", line) for line in lines], "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if any(trimmed := list(map(str.strip, cells))):
                rows.append(_Row(trimmed, start, reader.line_num))
            start = reader.line_num
    except csv.Error:
        pass  # A quote left open swallows the rest; the full read reports it with its line.
    return rows


def _find_separator(split: Callable[[str], list[_Row]], head: str) -> str:
    """The one that splits the longest run of rows. A decimal comma never splits the header."""

    def longest_run(separator: str) -> int:
        rows = split(separator) if separator in head else []
        runs = [list(run) for wide, run in groupby(rows, lambda r: len(r.cells) > 1) if wide]
        run = max(runs, key=len, default=[])
        if not run or 4 * sum(map(len, runs)) < len(rows) - _MOST_TITLE_ROWS // 4:
            return 0
        headless = any(map(is_figure, run[0].cells))
        lone_header = headless and len(rows[0].cells) == 1
        if separator == " " and (lone_header or len(run[0].cells) != len(run[-1].cells)):
            return 0
        one_number = all(re.fullmatch(r"-?[\d.]+,\d+\D*", ",".join(row.cells)) for row in run)
        return 0 if separator == "," and lone_header and one_number else len(run)

    runs = {separator: longest_run(separator) for separator in "\t;,|"}
    best = max(runs, key=runs.__getitem__)
    if runs[best] > 1:
        return best
    spaced = longest_run(" ")
    if runs[best] and len(split(best)[-1].cells) > 1:
        return best
    return " " if spaced > max(1, runs[best]) else "\t"


def _find_header(rows: list[_Row], width: int) -> int | None:
    """The row that names the columns, below any titles; None if the data starts at once."""
    later = rows[len(rows) // 2 :: len(rows) // 50 + 1]
    numeric = [
        column
        for column in range(width)
        if (cells := [c for row in later for c in row.cells[column : column + 1] if c])
        and 2 * sum(map(is_figure, cells)) >= len(cells)
    ]
    candidates: dict[tuple[str, ...], tuple[int, bool, int, int]] = {}
    data_rows = 0
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if data_rows > 1:
            break
        usual = len({header_key(cell) for cell in row.cells} & _USUAL_HEADERS)
        under_figures = [c for column in numeric for c in row.cells[column : column + 1] if c]
        gaps = bool(under_figures) and EMPTY_WORDS.issuperset(map(str.casefold, under_figures))
        wordy = not (gaps or any(map(is_figure, under_figures)))
        starts_wordy = bool(under_figures) and not (gaps or is_figure(under_figures[0]))
        if not wordy and not (starts_wordy and (usual or at == 0)):
            data_rows += is_figure(row.filled[0]) or len(row.filled) > 2
        elif (under_figures or not numeric) and (usual or not data_rows):
            # Above figures, the row nearest to them is the header. Among text, the first is.
            nearness = at if numeric else -at
            candidates.setdefault(tuple(row.cells), (usual, wordy, len(row.filled), nearness))
    wide = {cells: rank for cells, rank in candidates.items() if len(cells) > 1 or width == 1}
    if not wide:
        return None
    ranks = list(wide.values())
    if numeric:
        # One familiar word far above the figures is a title, such as `Host,web-1`.
        ranks = [rank for rank in ranks[:-2] if rank[0] > 1] + ranks[-2:]
    return abs(max(ranks)[-1])


def find_columns(lines: list[str]) -> Spans:
    """Where a header's cells lie, if the rows below line up with them and need them to be read.

    `nomad` and `kubectl` print such tables, whose cells may hold blanks too.
    """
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


def without_comments(text: str, source: str) -> tuple[str, list[str]]:
    """Empty comments and rules, so that line numbers stay true, and note any that may be rows."""
    head = text[:_HEAD_CHARACTERS]
    if "#" not in text and "---" not in head and not head.startswith(("//", "```")):
        return text, []
    check_count(text.count("\n") - 1, MOST_ROWS, "rows", source)
    lines = [line for line in head.split("\n") if line.strip()]
    shapes = Counter(
        (separator, len(cells))
        for line in lines
        for separator in "\t;,|"
        if not _NEVER_A_ROW.match(line) and len(cells := _rough_cells(line, separator)) > 1
    )
    separator, width = max(shapes, key=shapes.__getitem__, default=("\t", 1))
    if (
        text.startswith("#")
        and len(lines) > 1
        and _is_commented_header(lines[0], lines[1], separator)
    ):
        text = text.lstrip("# ")
    marked = text.count("\n#") - text.count("\n# ")
    mostly_marked = width == 1 and 2 * marked > text.count("\n")
    skipped, kept = [], []

    def emptied(found: re.Match[str]) -> str:
        line = found["marked"]
        if line is None or _SPREADSHEET_ERROR.match(line):
            return found[0]
        if _ANNOTATION.match(line):
            return ""
        cells = _rough_cells(line, separator)
        if not _NEVER_A_ROW.match(line) and (mostly_marked or _is_row(cells, width)):
            kept.append(found.start())
            return line
        if len(cells) == width and line.startswith(("#", "//")):
            skipped.append(found.start())
        return ""

    last = max(text.rfind("\n#"), text.rfind("\n```"), len(head))
    end = text.find("\n", last + 1) + 1 or len(text)
    if text.count('"', 0, end) % 2:
        end = len(text)
    without = _QUOTED_OR_MARKED.sub(emptied, text[:end]) + text[end:]

    def counted(starts: list[int]) -> str:
        first = text.count("\n", 0, starts[0]) + 1
        return f"{plural(len(starts), 'line')} with # in front, from line {first},"

    notes = [f"Skipped {counted(skipped)} as commented out."] if skipped else []
    if kept := [start for start in kept if start]:
        notes.append(f"Read {counted(kept)} as data. A comment needs a blank after its #.")
    return without, notes


def _rough_cells(line: str, separator: str) -> list[str]:
    """Good enough to tell a line's shape."""
    return _QUOTED.sub("x", line).split(separator)


def _is_row(cells: list[str], width: int) -> bool:
    """A remark has blanks between its words, and after its commas."""
    if len(cells) < 2:
        return False
    return " " not in cells[0].strip() or (len(cells) >= width and not cells[1].startswith(" "))


def _is_commented_header(comment: str, below: str, separator: str) -> bool:
    """NumPy, gnuplot and people write the header as a comment, straight above the first row."""
    names, cells = _rough_cells(comment.lstrip("# "), separator), _rough_cells(below, separator)
    if len(names) != len(cells) or len(names) < 2 or not names[0] or _ANNOTATION.match(comment):
        return False
    return is_figure(below) or (any(map(is_figure, cells)) and f"{separator} " not in comment)
