"""A table as it was read: columns of raw cells, and each row's place in the file."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.base.codes import text_array
from core.base.model import Bools, Ints
from core.base.wording import plural
from core.errors import InputError, Problem

_MOST_BAD_CELLS_NAMED = 5
_MOST_QUOTED = 60
_SAMPLE_CELLS = 200
_TRIAL_CELLS = 50
_CELLS_WORTH_THREADS = 250_000
# Not `none`, `na` or `inf`, which can be a GPU model, a region and a team.
NO_NAMES = frozenset(
    {"-", "--", "–", "—", "null", "NULL", "N/A", "n/a", "NaN", "undefined", "<none>", "<NA>", "\\N"}
)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def header_key(name: str) -> str:
    """What two spellings of one header share: `Mem (MB)` and `mem_mb` both give `memmb`."""
    return _NOT_ALPHANUMERIC.sub("", name.casefold())


def quoted(text: object) -> str:
    """A cell or name for a message, cut to a readable length."""
    whole = str(text)
    return f'"{whole[:_MOST_QUOTED]}…"' if len(whole) > _MOST_QUOTED else f'"{whole}"'


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    cells: pa.Table
    """Trimmed text from a CSV; the stored types from Parquet and JSON. Empty cells are null."""
    lines: Ints
    """Each row's line in the file or, where a file has no lines, its number from 1."""
    has_lines: bool = True
    separator: str = ""
    units: Mapping[str, str] = field(default_factory=dict)
    """What a row below the header says of each column, by its name."""
    notes: tuple[str, ...] = ()
    """How the file was read, in sentences for the user."""
    guarded: frozenset[str] = frozenset()
    """Texts that had an apostrophe in front, to say that `total` or `N/A` is just a name."""

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def columns(self) -> tuple["Column", ...]:
        # Columns point to a copy: a cycle would keep a large table until the collector runs.
        twin = replace(self)
        pairs = zip(self.cells.column_names, self.cells.columns, strict=True)
        return tuple(Column(name, cells, twin) for name, cells in pairs)

    @cached_property
    def marked_cells(self) -> frozenset[str]:
        """Some cells with a point or a comma, from all over the table."""
        texts = (column for column in self.cells.columns if pa.types.is_string(column.type))
        return frozenset(c for column in texts for c in _sample(column) if "." in c or "," in c)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells.column_names)

    def find(self, *names: str) -> "Column | None":
        """The column with the first of these names, whatever its case, spacing and punctuation."""
        for name in names:
            for spelling in (str, header_key):
                for column in self.columns:
                    if spelling(column.name) == spelling(name) != "":
                        return column
        return None

    def require(self, *names: str) -> "Column":
        if column := self.find(*names):
            return column
        found = ", ".join(map(quoted, self.names[:20]))
        raise InputError(self.problem(f'there is no "{names[0]}" column. The columns are {found}.'))

    def require_rows(self) -> None:
        if not len(self):
            raise InputError(self.problem("the file has a header but no data rows"))

    def take(self, rows: Ints | Bools) -> Self:
        """Keep some rows, by position or by mask."""
        positions = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return replace(self, cells=self.cells.take(positions), lines=self.lines[positions])

    def problem(self, message: str, row: int | None = None) -> Problem:
        """A problem of the whole table, or of the row at this position."""
        if row is None:
            return Problem(message=message, source=self.source)
        if self.has_lines:
            return Problem(message=message, source=self.source, line=int(self.lines[row]))
        return Problem(message=f"row {self.lines[row]}: {message}", source=self.source)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray
    table: Table

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @property
    def empty(self) -> Bools:
        if self.is_text and not self.cells.null_count:
            return np.zeros(len(self.cells), np.bool_)
        return np.asarray(self.cells.is_null(nan_is_null=True), dtype=np.bool_)

    def cast(self, kind: pa.DataType) -> pa.ChunkedArray | None:
        """The text as this type, if every cell is a plain one of it."""
        try:
            # Arrow is slow to fail, so a few cells go first.
            self.cells[:_TRIAL_CELLS].cast(kind)
            return in_parallel(lambda chunk: chunk.cast(kind), self.cells)
        except pa.ArrowInvalid:
            return None

    def text(self) -> "pd.Series[str]":
        """The cells as pandas text, with "" where they are empty."""
        return pd.Series(text_array(self.strings()), copy=False)

    def strings(self, blank: str = "") -> pa.ChunkedArray:
        """The same in Arrow."""
        cells = self.cells if self.is_text else self.cells.cast(pa.string())
        return cells.fill_null(blank) if cells.null_count else cells

    def as_names(self) -> "Column":
        """The same, but with `NULL`, `-` and the like as empty cells."""
        cells = self.cells if self.is_text else self.cells.cast(pa.string())
        is_none = pc.is_in(cells, pa.array(NO_NAMES - self.table.guarded, pa.string()))
        return replace(
            self, cells=pc.if_else(is_none, None, cells) if pc.any(is_none).as_py() else cells
        )

    def distinct(self) -> tuple[Ints, list[str]]:
        """Each row's position among the distinct texts, and those texts in file order."""
        codes, texts = distinct(self.strings())
        return codes, texts.to_pylist()

    @cached_property
    def sample(self) -> list[str]:
        """Some filled cells from all over the column, as text."""
        return _sample(self.cells)

    def refusal(self, bad: Bools, fault: str) -> InputError:
        """Name the first few bad cells. The fault reads on from the cell: `is not a number`."""
        rows = np.flatnonzero(bad)
        problems = []
        for row in rows[:_MOST_BAD_CELLS_NAMED].tolist():
            cell = self.cells[row].as_py()
            what = "an empty cell" if cell is None else quoted(cell)
            problems.append(self.table.problem(f"{what} in {quoted(self.name)} {fault}", row))
        if more := len(rows) - len(problems):
            others = plural(more, "more such cell")
            problems.append(self.table.problem(f"{quoted(self.name)} has {others}"))
        return InputError(*problems)


def _sample(cells: pa.ChunkedArray) -> list[str]:
    filled = cells.drop_null() if cells.null_count else cells
    stride = max(1, len(filled) // _SAMPLE_CELLS)
    sample, first = [], 0
    # Chunk by chunk, because taking from a chunked array first copies all of it.
    for chunk in filled.chunks:
        sample += chunk.take(np.arange(first, len(chunk), stride)).to_pylist()
        first = (first - len(chunk)) % stride
    return list(map(str, sample))


def in_parallel(work: Callable[[pa.Array], pa.Array], cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's kernels release the interpreter's lock, but do not share out chunks themselves."""
    if len(cells) < _CELLS_WORTH_THREADS:
        return pa.chunked_array(list(map(work, cells.chunks or [cells.combine_chunks()])))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.chunked_array(list(pool.map(work, cells.chunks)))


def distinct(cells: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Codes and distinct values, so that slow work is done once per value. No cell may be null."""
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary
