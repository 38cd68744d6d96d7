"""Rows of a table that are not data: empty ones, repeated headers, units, totals and remarks."""

import re
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.formats.dates import is_date
from core.formats.layout import is_figure
from core.formats.numbers import EMPTY_WORDS
from core.formats.table import Table
from core.wording import plural

MOST_FOOTER_ROWS = 10
_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\d]{1,12}")
_NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_TOTAL = (
    r"(grand |sub[- ]?)?totals?([ :(].*)?|.* (total|ergebnis)|\(?\d+ rows?\b.*"
    r"|(sum|summe|gesamt(summe|ergebnis)?|somme|suma|summa|totaal|totale|razem|итого|合計|合计|总计"
    r"|average|avg|mean|median|minimum|maximum|mittelwert|durchschnitt|moyenne):?"
)
# These are also names of people and teams, so alone among names they prove nothing.
_SUMMARY = re.compile(rf"{_TOTAL}|(min|max|count|p\d\d|std ?dev):?", re.IGNORECASE)
# Subtotals are made in spreadsheets. In a larger table, only the end is searched.
_MOST_ROWS_SEARCHED = 5_000
_LABEL_COLUMNS = 3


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


def without_totals(table: Table) -> Table:
    """For a list of things, such as hosts, where a total would pass for one more of them."""
    first = len(table) - MOST_FOOTER_ROWS if len(table) > _MOST_ROWS_SEARCHED else 0
    columns = table.cells.slice(first).columns[:_LABEL_COLUMNS]
    if not any(pc.any(_matching(cells, _TOTAL)).as_py() for cells in columns):
        return table
    labelled = reduce(pc.or_, (_matching(cells, _SUMMARY.pattern) for cells in columns))
    places = first + np.flatnonzero(labelled)
    rows = table.cells.take(places).to_pylist()
    totals = places[[_has_one_label(list(row.values())) for row in rows]]
    if not len(totals):
        return table
    note = f"Skipped {plural(len(totals), 'row')} of totals, from line {table.lines[totals[0]]}."
    kept = table.take(np.delete(np.arange(len(table)), totals))
    return replace(kept, notes=(*table.notes, note))


def _matching(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"(?i)^({pattern})$").fill_null(False)


def _has_one_label(row: list[str | None]) -> bool:
    filled = (cell for cell in row if cell and cell.casefold() not in EMPTY_WORDS)
    return sum(not _NUMBER.fullmatch(cell) for cell in filled) <= 1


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
    return len(cells) == 2 and bool(_SUMMARY.fullmatch(cells[0])) and _is_number_or_time(cells[1])


def _footer_rows(table: Table) -> int:
    """How many rows at the end are remarks, or totals where numbers or times belong."""
    tail = table.cells.slice(max(0, len(table) - MOST_FOOTER_ROWS - 1))
    rows = [[cell or "" for cell in row.values()] for row in tail.to_pylist()]
    starts_with_figures = bool(rows) and _is_number_or_time(rows[0][0])
    count = 0
    for first, *rest in reversed(rows[1:]):
        if starts_with_figures:
            is_footer = _SUMMARY.fullmatch(first) or _is_remark([first, *rest], rows[0])
        else:
            is_footer = _is_lone_total(first, table) or (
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
    if not (rest and first[:1].isalpha()) or is_figure(first) or any(map(_NUMBER.fullmatch, rest)):
        return False
    return len(row) == 2 or bool(re.search("[ :]", first)) or row.count("") > usual.count("")
