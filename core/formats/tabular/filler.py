"""Rows of a table that are not data: empty ones, repeated headers, units, totals and remarks."""

import re
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from core.base.wording import plural
from core.formats.cells.dates import is_date
from core.formats.cells.raw_table import Table
from core.formats.tabular.layout import is_figure
from core.formats.tabular.totals import MOST_FOOTER_ROWS, NUMBER, SUMMARY

_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\d]{1,12}")


def only_data(table: Table, header: list[str]) -> Table:
    """The result's notes say what was left out."""
    table, notes = _without_filler(table, header), []
    if units := _units_row(table):
        notes.append(f"Took line {table.lines[0]} as a row of units.")
        table = replace(_rows(table, 1), units=units)
    if _has_total_on_top(table):
        notes.append(f"Skipped the totals on line {table.lines[0]}.")
        table = _rows(table, 1)
    rows = len(table) - _footer_rows(table)
    if rows < len(table):
        footer = plural(len(table) - rows, "footer row")
        notes.append(f"Skipped {footer}, from line {table.lines[rows]}.")
    return replace(_rows(table, 0, rows), notes=tuple(notes))


def _rows(table: Table, start: int, stop: int | None = None) -> Table:
    return replace(table, cells=table.cells[start:stop], lines=table.lines[start:stop])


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


def _units_row(table: Table) -> dict[str, str]:
    """The first row, if it has only short words, each of them above a figure."""
    if len(table) < 3 or table.cells.num_columns < 2:
        return {}
    first, second = table.cells.slice(0, 2).to_pylist()
    units = {name: cell for name, cell in first.items() if cell}
    fit = (_UNIT.fullmatch(cell) and is_figure(second[name] or "") for name, cell in units.items())
    return {name: cell.strip("[]() ") for name, cell in units.items()} if all(fit) else {}


def _has_total_on_top(table: Table) -> bool:
    cells = [cell or "" for cell in table.cells.columns[0][:2].to_pylist()]
    return len(cells) == 2 and bool(SUMMARY.fullmatch(cells[0])) and _is_number_or_time(cells[1])


def _footer_rows(table: Table) -> int:
    """How many rows at the end are remarks, or totals where numbers or times belong."""
    tail = table.cells.slice(max(0, len(table) - MOST_FOOTER_ROWS - 1))
    rows = [[cell or "" for cell in row.values()] for row in tail.to_pylist()]
    starts_with_figures = bool(rows) and _is_number_or_time(rows[0][0])
    count = 0
    for first, *rest in reversed(rows[1:]):
        if starts_with_figures:
            is_footer = SUMMARY.fullmatch(first) or _is_remark([first, *rest], rows[0])
        else:
            has_blanks = rest.count("") > rows[0].count("")
            is_footer = (has_blanks and _is_lone_total(first, table)) or (
                " " in first and len(rest) > 1 and not any(rest)
            )
        if not is_footer:
            break
        count += 1
    return count


def _is_lone_total(label: str, table: Table) -> bool:
    """In a long table of metrics, `total` may be the name of a series."""
    if not re.fullmatch(r"(grand )?totals?:?|\(\d+ rows?\)", label, re.IGNORECASE):
        return False
    return bool(pc.sum(pc.equal(table.cells.columns[0], label)).as_py() == 1)


def _is_number_or_time(cell: str) -> bool:
    """An id such as `7f94-a1` starts like a number, but the next one may well not."""
    return is_figure(cell) and bool(
        re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]\d+)?|[\d:]+", cell) or is_date(cell)
    )


def _is_remark(row: list[str], usual: list[str]) -> bool:
    """Words where numbers or times belong, unless the row is as full as any other."""
    first, *rest = row
    if not (rest and first[:1].isalpha()) or is_figure(first) or any(map(NUMBER.fullmatch, rest)):
        return False
    return len(row) == 2 or bool(re.search("[ :]", first)) or row.count("") > usual.count("")
