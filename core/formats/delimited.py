"""CSV and its relatives, as people save them."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from core.errors import InputError, Problem
from core.formats.comments import without_comments
from core.formats.csv_export import GUARDED
from core.formats.filler import MOST_FOOTER_ROWS, only_data
from core.formats.layout import SEPARATORS, SPACES, Layout, find_layout, is_figure
from core.formats.limits import check_shape
from core.formats.table import Table, in_parallel
from core.formats.text import looks_like_json
from core.wording import plural

NO_ROWS = "the file has a header but no data rows"
_HEAD_LINES = 100
_HEAD_CHARACTERS = 2**20
_BLOCK_BYTES = 2**22
_CACHED_BYTES = 2**16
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

    def reader(self) -> pa.BufferReader:
        return pa.BufferReader(memoryview(self.content)[self.start :] or b"\n")


def read_delimited(
    text: str, source: str, lines_above: int = 0, allow_empty: bool = False
) -> Table:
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
        raise InputError(Problem(message=message, source=source))
    if text[:1].isspace():
        blank = len(text) - len(text.lstrip())
        start = text.rfind("\n", 0, blank) + 1
        text, lines_above = text[start:], lines_above + text.count("\n", 0, start)
    head = [line[0] for line in islice(_LINE.finditer(text, 0, _HEAD_CHARACTERS), _HEAD_LINES)]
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
    table = only_data(_parse(body, layout, source), layout.header)
    if not (len(table) or allow_empty):
        raise InputError(table.problem(NO_ROWS))
    if layout.title_rows:
        notes.append(f"Skipped {plural(layout.title_rows, 'title row')} above the header.")
    table = _named(table, layout.header)
    notes = notes if len(table.names) > 1 else notes[1:]
    return replace(table, notes=(*notes, *comment_notes, *table.notes))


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
        is_footer = at >= len(cells) - MOST_FOOTER_ROWS and " " in row[0] and not is_figure(row[0])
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


def _named(table: Table, header: list[str]) -> Table:
    """Give every column a name of its own, and drop those with neither name nor content."""
    keys: dict[str, str] = {}
    for position, (name, key) in enumerate(zip(header, table.names, strict=True), 1):
        if name or table.cells[key].null_count < len(table):
            name = re.sub(f"^'({GUARDED})", r"\1", name) or f"column {position}"
            keys[f"{name} ({position})" if name in keys else name] = key
    cells = pa.table({name: table.cells[key] for name, key in keys.items()})
    units = {name: table.units[key] for name, key in keys.items() if key in table.units}
    return replace(table, cells=cells, units=units)
