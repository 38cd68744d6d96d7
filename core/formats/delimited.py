"""CSV and its relatives, as people save them."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from core.errors import InputError, Problem
from core.formats.csv_export import GUARDED
from core.formats.layout import SEPARATORS, SPACES, Layout, find_layout, is_figure
from core.formats.limits import check_shape
from core.formats.table import Table, in_parallel
from core.wording import plural

_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**20
_BLOCK_BYTES = 2**22
_MOST_FOOTER_ROWS = 10
_TOO_LONG = "a row is too long to be part of a table"
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([\t ;,|:^~])"?[\t ;,]*(?=\r?\n)', re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(
    r'((?<![^\t;,|\n])"(?:[^"]|"")*+")|^(?:#(?!N/A)|//|```|[-+|=: ]*---[-+|=: ]*\r?$).*',
    re.MULTILINE,
)
_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\d]{1,12}")
_NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_SUMMARY = re.compile(
    r"(grand )?totals?\b.*|(sum|average|avg|mean|min|max|count):?|\(?\d+ rows?\b.*", re.IGNORECASE
)


@dataclass(frozen=True)
class _Body:
    """The rows of a file as UTF-8, without a copy of them being cut from it."""

    content: bytes
    start: int

    def __contains__(self, character: str) -> bool:
        """Whether it may occur. Looking for one byte is many times quicker than for two."""
        return self.content.find(character.encode()[-1], self.start) >= 0

    @cached_property
    def line_ends(self) -> int:
        data = np.frombuffer(self.content, np.uint8)
        starts = range(self.start, len(data), _BLOCK_BYTES)
        return sum(int(np.count_nonzero(data[at : at + _BLOCK_BYTES] == 10)) for at in starts)

    def reader(self) -> pa.BufferReader:
        return pa.BufferReader(memoryview(self.content)[self.start :] or b"\n")


def read_delimited(text: str, source: str, lines_above: int = 0) -> Table:
    if "\n" not in text[:_HEAD_CHARACTERS]:
        text = text.replace("\r", "\n")
    stated = _SEPARATOR_LINE.match(text)
    if stated:
        text = "\n" * stated[0].count("\n") + text[stated.end() :]
    text = _without_comments(text)
    if text[:1].isspace():
        blank = len(text) - len(text.lstrip())
        start = text.rfind("\n", 0, blank) + 1
        text, lines_above = text[start:], lines_above + text.count("\n", 0, start)
    head = list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline="\n"), _HEAD_LINES))
    layout = find_layout(head, stated[1] if stated else None)
    if layout is None:
        message = _TOO_LONG if text.strip('\t\r\n ,;|"') else "the file is empty"
        raise InputError(Problem(message=message, source=source))

    above = "".join(head[: layout.body_line])
    layout = replace(layout, body_line=layout.body_line + lines_above)
    notes = [f"Separated by {SEPARATORS.get(layout.separator, layout.separator)}."]
    if layout.separator == " ":
        text = above + re.sub(SPACES, "\t", text[len(above) :])
        layout = replace(layout, separator="\t")
    if f'{layout.separator} "' in "".join(head):
        text = above + text[len(above) :].replace(f'{layout.separator} "', f'{layout.separator}"')
    body = _Body(text.encode(errors="replace"), len(above.encode(errors="replace")))
    check_shape(body.line_ends, len(layout.header), source)
    table = _without_filler(_parse(body, layout, source), layout.header)
    if _has_units_row(table):
        notes.append(f"Skipped the row of units on line {table.lines[0]}.")
        table = replace(table, cells=table.cells.slice(1), lines=table.lines[1:])
    rows = len(table) - _footer_rows(table)
    if not rows:
        raise InputError(table.problem("the file has a header but no data rows"))
    if layout.title_rows:
        notes.append(f"Skipped {plural(layout.title_rows, 'title row')} above the header.")
    if rows < len(table):
        footer = plural(len(table) - rows, "footer row")
        notes.append(f"Skipped {footer}, from line {table.lines[rows]}.")
    cells = _named(table.cells.slice(0, rows), layout.header)
    notes = notes if cells.num_columns > 1 else notes[1:]
    return replace(table, cells=cells, lines=table.lines[:rows], notes=tuple(notes))


def _without_comments(text: str) -> str:
    """Empty the comment lines and rules, so that line numbers stay true."""
    head = text[:4096]
    if "#" not in text and "---" not in head and not head.startswith(("//", "```")):
        return text
    marked = text.count("\n#")
    if marked and 2 * (marked - text.count("\n# ")) > text.count("\n") and "#datatype" not in head:
        return text  # Most rows start with #, so it is part of their first cell.
    # NumPy and gnuplot write the header as a comment.
    first, second, *_ = [*head.split("\n", 2), ""]
    marks = [[line.count(separator) for separator in ",;\t"] for line in (first, second)]
    if first.startswith("#") and is_figure(second) and marks[0] == marks[1] and any(marks[0]):
        text = text.lstrip("# ")
    last = max(text.rfind("\n#"), text.rfind("\n```"), len(head))
    end = text.find("\n", last + 1) + 1 or len(text)
    if text.count('"', 0, end) % 2:
        end = len(text)
    return _QUOTED_OR_COMMENT.sub(r"\1", text[:end]) + text[end:]


def _records(
    body: _Body, layout: Layout, uneven: Callable[[arrow_csv.InvalidRow], str] | None = None
) -> pa.Table:
    names = [str(position) for position in range(len(layout.header))]
    return arrow_csv.read_csv(
        body.reader(),
        # Only a single thread knows the number of an uneven row.
        arrow_csv.ReadOptions(column_names=names, use_threads=not uneven, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values='"' in body,
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _uneven_records(
    body: _Body, layout: Layout, source: str
) -> tuple[pa.Table, dict[int, list[str]]]:
    """All rows, cut or filled up to the header's width, and the cells of those that differed."""
    uneven: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    try:
        cells = _records(body, layout, set_aside)
        split = {at: next(csv.reader([t], delimiter=layout.separator)) for at, t in uneven.items()}
    except (pa.ArrowInvalid, csv.Error) as error:
        raise _open_quote(body, layout, source) from error
    return _with_rows(cells, split), split


def _parse(body: _Body, layout: Layout, source: str) -> Table:
    """Read every record as trimmed text."""
    split: dict[int, list[str]] = {}
    try:
        cells = _records(body, layout)
    except pa.ArrowInvalid:
        cells, split = _uneven_records(body, layout, source)
    names = cells.column_names
    lines = np.arange(layout.body_line + 1, layout.body_line + 1 + len(cells), dtype=np.int64)
    if '"' in body and body.line_ends - body.content.endswith(b"\n") >= len(cells):
        if body.content.count(b'"', body.start) % 2:
            raise _open_quote(body, layout, source)
        breaks = sum(pc.count_substring(c, "\n").fill_null(0).to_numpy() for c in cells.columns)
        lines += np.cumsum(breaks) - breaks
    table = Table(source, cells, lines, separator=layout.separator)
    for at, row in split.items():
        is_footer = at >= len(cells) - _MOST_FOOTER_ROWS and " " in row[0] and not is_figure(row[0])
        if "".join(row[len(names) :]).strip() and not is_footer:
            raise InputError(table.problem(_too_wide(len(row), layout), at))
    if layout.separator == "," and not layout.header[-1] and any(layout.header):
        _refuse_split_decimals(table, layout)
    columns = cells.columns
    if any(blank in body for blank in ' \t"' if blank != layout.separator) or "\u00a0" in body:
        columns = [in_parallel(_trimmed, column) for column in columns]
    if "'" in body:
        columns = [pc.replace_substring_regex(c, f"^'({GUARDED})", r"\1") for c in columns]
    return replace(table, cells=pa.table(columns, names=names))


def _too_wide(cells: int, layout: Layout) -> str:
    named = max((at + 1 for at, name in enumerate(layout.header) if name), default=0)
    return (
        f"this row has {cells} cells, but the table has {named or len(layout.header)} columns. "
        f'A value that holds "{layout.separator}" needs quotes around it.'
    )


def _refuse_split_decimals(table: Table, layout: Layout) -> None:
    """Unquoted decimal commas would otherwise lose their decimals to a column with no name."""
    filled = np.flatnonzero(table.cells.columns[-1].is_valid())
    if len(filled) and table.cells.columns[-1][filled[0]].as_py().strip():
        raise InputError(table.problem(_too_wide(len(layout.header), layout), int(filled[0])))


def _open_quote(body: _Body, layout: Layout, source: str) -> InputError:
    lines = io.BytesIO(body.content[body.start :])
    odd = (at for at, line in enumerate(lines, 1) if line.count(b'"') % 2)
    if at := next(odd, None):
        message = "a quote opens here and never closes"
        return InputError(Problem(message=message, source=source, line=layout.body_line + at))
    return InputError(Problem(message=_TOO_LONG, source=source))


def _with_rows(cells: pa.Table, rows: dict[int, list[str]]) -> pa.Table:
    """Put rows back at their positions, cut or filled up to the table's width."""
    columns = [
        pa.array([row[at] or None if at < len(row) else None for row in rows.values()], pa.string())
        for at in range(cells.num_columns)
    ]
    added = np.zeros(len(cells) + len(rows), np.bool_)
    added[list(rows)] = True
    order = np.where(added, len(cells) + np.cumsum(added), np.cumsum(~added)) - 1
    return pa.concat_tables([cells, pa.table(columns, names=cells.column_names)]).take(order)


def _trimmed(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    if pc.min(pc.binary_length(trimmed)).as_py() == 0:
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
    return trimmed


def _without_filler(table: Table, header: list[str]) -> Table:
    """Drop empty rows, and the header wherever joined files repeat it."""
    columns = table.cells.columns
    filler = np.zeros(len(table), np.bool_)
    if all(column.null_count for column in columns):
        filler |= np.asarray(reduce(pc.and_, (column.is_null() for column in columns)))
    named = [(column, name) for column, name in zip(columns, header, strict=True) if name]
    if named and pc.any(pc.equal(*named[-1])).as_py():
        repeats = reduce(pc.and_, (pc.equal(column, name) for column, name in named))
        filler |= np.asarray(repeats.fill_null(False))
    return table.take(~filler) if filler.any() else table


def _has_units_row(table: Table) -> bool:
    """Whether the first row has only short words, each of them above a figure."""
    if len(table) < 3:
        return False
    first, second = (list(row.values()) for row in table.cells.slice(0, 2).to_pylist())
    filled = [(cell, below or "") for cell, below in zip(first, second, strict=True) if cell]
    return len(first) > 1 and all(
        _UNIT.fullmatch(cell) and is_figure(below) for cell, below in filled
    )


def _footer_rows(table: Table) -> int:
    """How many rows at the end are totals or remarks."""
    tail = table.cells.slice(max(0, len(table) - _MOST_FOOTER_ROWS - 1))
    rows = [[cell or "" for cell in row.values()] for row in tail.to_pylist()]
    starts_with_figures = bool(rows) and is_figure(rows[0][0])
    count = 0
    for first, *rest in reversed(rows[1:]):
        if starts_with_figures:
            is_remark = first[:1].isalpha() and not any(map(_NUMBER.fullmatch, rest))
            is_footer = _SUMMARY.fullmatch(first) or (is_remark and rest and not is_figure(first))
        else:
            is_total = re.fullmatch(r"(grand )?totals?:?|\(\d+ rows?\)", first, re.IGNORECASE)
            is_footer = is_total or (" " in first and len(rest) > 1 and not any(rest))
        if not is_footer:
            break
        count += 1
    return count


def _named(cells: pa.Table, header: list[str]) -> pa.Table:
    """Give every column a name of its own, and drop those with neither name nor content."""
    columns: dict[str, pa.ChunkedArray] = {}
    for position, (name, column) in enumerate(zip(header, cells.columns, strict=True), 1):
        if name or column.null_count < len(column):
            name = re.sub(f"^'({GUARDED})", r"\1", name) or f"column {position}"
            columns[f"{name} ({position})" if name in columns else name] = column
    return pa.table(columns)
