"""Rows of a table that are not data: empty ones, repeated headers, units, totals and remarks."""

import re
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from core.formats.dates import is_date
from core.formats.layout import is_figure
from core.formats.table import Table
from core.wording import plural

MOST_FOOTER_ROWS = 10
_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\d]{1,12}")
_NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_SUMMARY = re.compile(
    r"(grand )?totals?([ :(].*)?|(sum|average|avg|mean|min|max|count):?|\(?\d+ rows?\b.*",
    re.IGNORECASE,
)


def only_data(table: Table, header: list[str]) -> Table:
    """The result's notes say what was left out."""
    table, notes = _without_filler(table, header), []
    if _has_units_row(table):
        notes.append(f"Skipped the row of units on line {table.lines[0]}.")
        table = replace(table, cells=table.cells.slice(1), lines=table.lines[1:])
    rows = len(table) - _footer_rows(table)
    if rows < len(table):
        footer = plural(len(table) - rows, "footer row")
        notes.append(f"Skipped {footer}, from line {table.lines[rows]}.")
    cells, lines = table.cells.slice(0, rows), table.lines[:rows]
    return replace(table, cells=cells, lines=lines, notes=tuple(notes))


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
    tail = table.cells.slice(max(0, len(table) - MOST_FOOTER_ROWS - 1))
    rows = [[cell or "" for cell in row.values()] for row in tail.to_pylist()]
    starts_with_figures = bool(rows) and _is_number_or_time(rows[0][0])
    count = 0
    for first, *rest in reversed(rows[1:]):
        if starts_with_figures:
            is_footer = _SUMMARY.fullmatch(first) or _is_remark([first, *rest], rows[0])
        else:
            is_total = re.fullmatch(r"(grand )?totals?:?|\(\d+ rows?\)", first, re.IGNORECASE)
            is_footer = is_total or (" " in first and len(rest) > 1 and not any(rest))
        if not is_footer:
            break
        count += 1
    return count


def _is_number_or_time(cell: str) -> bool:
    """An id such as `7f94-a1` starts like a number, but the next one may well not."""
    return is_figure(cell) and bool(
        re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]\d+)?|[\d:]+", cell) or is_date(cell)
    )


def _is_remark(row: list[str], usual: list[str]) -> bool:
    """Words where numbers or times belong, unless the row is as full as any other."""
    first, *rest = row
    if not (rest and first[:1].isalpha()) or is_figure(first) or any(map(_NUMBER.fullmatch, rest)):
        return False
    return len(row) == 2 or bool(re.search("[ :]", first)) or row.count("") > usual.count("")
