"""CSV and its relatives, as people save them."""

import csv
import io
import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from core.base.model import Bools
from core.base.wording import plural
from core.errors import InputError
from core.formats.cells.raw_table import Table, in_parallel
from core.formats.limits import check_shape
from core.formats.syntax.text import looks_like_json
from core.formats.tabular.csv_export import GUARDED_CELL, GUARDED_START
from core.formats.tabular.filler import MOST_FOOTER_ROWS, only_data
from core.formats.tabular.layout import (
    SEPARATORS,
    SPACES,
    Layout,
    find_columns,
    find_layout,
    is_figure,
    with_tabs,
    without_comments,
)

_HEAD_LINES = 100
_HEAD_CHARACTERS = 2**20
_BLOCK_BYTES = 2**22
_CACHED_BYTES = 2**16
_LONGEST_CELL = csv.field_size_limit()
_MOST_RUNS = 100
_TOO_LONG = "a row is too long to be part of a table"
_LINE = re.compile(r".*\n|.+")
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([\t ;,|:^~])"?[\t ;,]*(?=\r?\n)', re.IGNORECASE)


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
        starts = range(self.start, len(data), _CACHED_BYTES)
        return sum(int(np.count_nonzero(data[at : at + _CACHED_BYTES] == 10)) for at in starts)

    def lines(self) -> io.BytesIO:
        lines = io.BytesIO(self.content)
        lines.seek(self.start)
        return lines

    def reader(self) -> pa.BufferReader:
        return pa.BufferReader(memoryview(self.content)[self.start :] or b"\n")


def read_delimited(text: str, source: str, lines_above: int = 0, separator: str = "") -> Table:
    if text.find("\n", 0, _HEAD_CHARACTERS) < 0:
        text = text.replace("\r", "\n")
    # Joining files leaves their byte order marks inside and, on Windows, a Ctrl-Z at the end.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    stated = _SEPARATOR_LINE.match(text)
    if stated:
        text = "\n" * stated[0].count("\n") + text[stated.end() :]
    text, comment_notes = without_comments(text, source)
    if looks_like_json(text):
        message = "this is JSON below a comment or a code fence. Keep only the JSON."
        raise InputError(message, source=source)
    if text[:1].isspace():
        blank = len(text) - len(text.lstrip())
        start = text.rfind("\n", 0, blank) + 1
        text, lines_above = text[start:], lines_above + text.count("\n", 0, start)
    head = _head(text)
    found = stated[1] if stated else separator
    if columns := () if found else find_columns(head):
        check_shape(text.count("\n"), len(columns), source)
        text, found = with_tabs(text, columns), "\t"
        head = _head(text)
    layout = find_layout(head, found)
    if layout is None:
        message = _TOO_LONG if text.strip('\t\r\n ,;|"') else "the file is empty"
        raise InputError(message, source=source)

    above = "".join(head[: layout.body_line])
    layout = replace(layout, body_line=layout.body_line + lines_above)
    mark = " " if columns else layout.separator
    notes = [f"Separated by {SEPARATORS.get(mark, mark)}."]
    if layout.separator == " ":
        text = above + re.sub(SPACES, "\t", text[len(above) :])
        layout = replace(layout, separator="\t")
    if f'{layout.separator} "' in "".join(head):
        text = above + _without_blank_before_quotes(text[len(above) :], layout.separator)
    body = _Body(text.encode(errors="replace"), len(above.encode(errors="replace")))
    del text  # A copy as large as the file.
    check_shape(body.line_ends, len(layout.header), source)
    table = only_data(_parse(body, layout, source), layout.header)
    if layout.title_rows:
        notes.append(f"Skipped {plural(layout.title_rows, 'title row')} above the header.")
    table = _named(_unguarded(table) if "'" in body else table, layout.header)
    notes = notes if len(table.names) > 1 and not separator else notes[1:]
    return replace(table, notes=(*notes, *comment_notes, *table.notes))


def _head(text: str) -> list[str]:
    return [line[0] for line in islice(_LINE.finditer(text, 0, _HEAD_CHARACTERS), _HEAD_LINES)]


def _without_blank_before_quotes(text: str, separator: str) -> str:
    """Arrow sees a quote only at the very start of a cell. What is inside quotes must stay."""
    mark = re.escape(separator)
    return re.sub(rf'(?<![^{mark}\n]) ?("(?:[^"]|"")*+")', r"\1", text)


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


def _uneven_records(body: _Body, layout: Layout, source: str) -> pa.Table:
    """All rows, filled up to the header's width. Only a remark at the end may lose cells."""
    width = len(layout.header)
    places, too_wide = array("q"), dict[int, int]()
    mended = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(mended, delimiter=layout.separator)

    def mend(row: arrow_csv.InvalidRow) -> str:
        places.append(row.number - 1)
        if row.actual_columns < width:
            mended.write(f"{row.text}{layout.separator * (width - row.actual_columns)}\n")
            return "skip"
        cells = next(csv.reader([row.text[:_LONGEST_CELL]], delimiter=layout.separator))
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
        if "".join(cells[width:]).strip() or len(row.text) > _LONGEST_CELL:
            too_wide[row.number - 1] = row.actual_columns
            is_remark = " " in cells[0] and not is_figure(cells[0])
            return "skip" if is_remark and len(too_wide) <= MOST_FOOTER_ROWS else "error"
        return "skip"

    try:
        even = _records(body, layout, mend)
        mended.flush()
        added = _records(_Body(content.getvalue(), 0), layout)
    except pa.ArrowInvalid as error:
        for row, cells in too_wide.items():
            raise _too_wide(cells, layout, source, _line_of(row, body, layout)) from error
        raise _open_quote(body, layout, source) from error
    for row, cells in too_wide.items():
        if row < len(even) + len(places) - MOST_FOOTER_ROWS:
            raise _too_wide(cells, layout, source, _line_of(row, body, layout))
    if len(added) != len(places):
        raise _open_quote(body, layout, source)
    is_added = np.zeros(len(even) + len(added), np.bool_)
    is_added[places] = True
    return _interleaved(even, added, is_added)


def _interleaved(even: pa.Table, added: pa.Table, is_added: Bools) -> pa.Table:
    """Long runs of rows are joined without a copy."""
    starts = np.flatnonzero(np.diff(is_added, prepend=~is_added[:1]))
    sizes = np.diff(starts, append=len(is_added))
    added_before = np.cumsum(sizes * is_added[starts]) - sizes * is_added[starts]
    firsts = np.where(is_added[starts], len(even) + added_before, starts - added_before)
    both = pa.concat_tables([even, added])
    if 0 < len(starts) <= _MOST_RUNS:
        return pa.concat_tables(map(both.slice, firsts, sizes))
    return both.take(np.repeat(firsts - starts, sizes) + np.arange(len(both)))


def _parse(body: _Body, layout: Layout, source: str) -> Table:
    """Read every record as trimmed text."""
    try:
        cells = _records(body, layout)
    except pa.ArrowInvalid:
        cells = _uneven_records(body, layout, source)
    names = cells.column_names
    lines = np.arange(layout.body_line + 1, layout.body_line + 1 + len(cells), dtype=np.int64)
    if '"' in body and body.line_ends - body.content.endswith(b"\n") >= len(cells):
        if body.content.count(b'"', body.start) % 2:
            raise _open_quote(body, layout, source)
        breaks = sum(pc.count_substring(c, "\n").fill_null(0).to_numpy() for c in cells.columns)
        lines += np.cumsum(breaks) - breaks
    table = Table(source, cells, lines, separator=layout.separator)
    if layout.separator == "," and not layout.header[-1] and any(layout.header):
        _refuse_split_decimals(table, layout)
    columns = cells.columns
    if any(blank in body for blank in ' \t"' if blank != layout.separator) or "\u00a0" in body:
        columns = [in_parallel(_trimmed, column) for column in columns]
    return replace(table, cells=pa.table(columns, names=names))


def _line_of(row: int, body: _Body, layout: Layout) -> int:
    """A quoted cell can hold line breaks, so the rows above may take more lines than one each."""
    lines = accumulate(line.count(b'"') for line in body.lines())
    row_ends = (at for at, quotes in enumerate(lines, 1) if quotes % 2 == 0)
    return layout.body_line + 1 + next(islice(chain([0], row_ends), row, None), row)


def _too_wide(cells: int, layout: Layout, source: str, line: int) -> InputError:
    named = max((at + 1 for at, name in enumerate(layout.header) if name), default=0)
    message = (
        f"this row has {cells} cells, but the table has {named or len(layout.header)} columns. "
        f'A value that holds "{layout.separator}" needs quotes around it.'
    )
    return InputError(message, source=source, line=line)


def _refuse_split_decimals(table: Table, layout: Layout) -> None:
    """Unquoted decimal commas would otherwise lose their decimals to a column with no name."""
    last = table.cells.columns[-1]
    first = pc.index(last.is_valid(), True).as_py()
    if first >= 0 and last[first].as_py().strip():
        raise _too_wide(len(layout.header), layout, table.source, int(table.lines[first]))


def _open_quote(body: _Body, layout: Layout, source: str) -> InputError:
    odd = (at for at, line in enumerate(body.lines(), 1) if line.count(b'"') % 2)
    if at := next(odd, None):
        message = "a quote opens here and never closes"
        return InputError(message, source=source, line=layout.body_line + at)
    return InputError(_TOO_LONG, source=source)


def _unguarded(table: Table) -> Table:
    """Take off the apostrophes that `write_csv` puts on, and remember which texts had one."""
    columns, guarded = [], set()
    for cells in table.cells.columns:
        plain = pc.replace_substring_regex(cells, f"^'({GUARDED_CELL})", r"\1")
        guarded.update(plain.filter(pc.not_equal(plain, cells)).unique().to_pylist())
        columns.append(plain)
    return replace(table, cells=pa.table(columns, names=table.names), guarded=frozenset(guarded))


def _trimmed(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    if pc.min(pc.binary_length(trimmed)).as_py() == 0:
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
    return trimmed


def _named(table: Table, header: list[str]) -> Table:
    """Give every column a name of its own, and drop those with neither name nor content."""
    keys: dict[str, str] = {}
    for position, (name, key) in enumerate(zip(header, table.names, strict=True), 1):
        if name or table.cells[key].null_count < len(table):
            name = re.sub(f"^'({GUARDED_START})", r"\1", name) or f"column {position}"
            keys[f"{name} ({position})" if name in keys else name] = key
    cells = pa.table({name: table.cells[key] for name, key in keys.items()})
    units = {name: table.units[key] for name, key in keys.items() if key in table.units}
    return replace(table, cells=cells, units=units)
