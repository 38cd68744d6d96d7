"""Rows of a table that are not data: empty ones, repeated headers, units, totals and remarks."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Floats, Ints
from core.base.wording import plural
from core.errors import InputError
from core.formats.cells.dates import is_date
from core.formats.cells.numbers import EMPTY_WORDS, holds_numbers, parse_numbers
from core.formats.cells.raw_table import Table, header_key, quoted
from core.formats.options import ReadOptions, ask
from core.formats.tabular.layout import is_figure

_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\d]{1,12}")
MOST_FOOTER_ROWS = 10
_NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_SUM = (
    r"(grand |sub[- ]?)?totals?([ :(].*)?|[^'].* (total|ergebnis)|\(?\d+ rows?\b.*"
    r"|(sum|summe|gesamt(summe|ergebnis)?|somme|suma|summa|totaal|totale|razem|итого|合計|合计|总计):?"
)
_TOTAL = rf"{_SUM}|(average|avg|mean|median|minimum|maximum|mittelwert|durchschnitt|moyenne):?"
# `max` or `count` can also name a person or a team, so these need other signs of a total.
_SUMMARY = re.compile(rf"{_TOTAL}|(min|max|count|p\d\d|std ?dev):?", re.IGNORECASE)
_EVERYTHING = r"(all|alle|whole|entire)( .*)?|overall|everything|combined"
LABEL = f"{_SUMMARY.pattern}|{_EVERYTHING}"
_MAY_BE_TOTAL = "is the sum of other rows, so it may be their total."
_CHOICES = {"true": "It is a total: leave it out", "false": "It is a row like the others: keep it"}
# Only spreadsheets have subtotals, so in a larger table only the last rows are searched.
_MOST_ROWS_SEARCHED = 5_000
_LABEL_COLUMNS = 3
# One host may well be as large as two or three others together.
_FEWEST_BEYOND_CHANCE = 4
_OF_SEVERAL = re.compile(r" |^(cluster|fleet|aggregate|[Σ∑])$", re.IGNORECASE)
_ROUNDING = 0.005


def only_data(table: Table, header: list[str]) -> Table:
    """The result's notes say what was left out."""
    table, notes = _without_filler(table, header), []
    if units := _units_row(table):
        notes.append(f"Took line {table.lines[0]} as a row of units.")
        table = replace(_sliced(table, 1), units=units)
    if _has_total_on_top(table):
        notes.append(f"Skipped the totals on line {table.lines[0]}.")
        table = _sliced(table, 1)
    rows = len(table) - _footer_rows(table)
    if rows < len(table):
        footer = plural(len(table) - rows, "footer row")
        notes.append(f"Skipped {footer}, from line {table.lines[rows]}.")
    return replace(_sliced(table, 0, rows), notes=tuple(notes))


def _sliced(table: Table, start: int, stop: int | None = None) -> Table:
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
    rows = _rows(table, np.arange(len(table))[-MOST_FOOTER_ROWS - 1 :])
    starts_with_figures = bool(rows) and _is_number_or_time(rows[0][0])
    count = 0
    for first, *rest in reversed(rows[1:]):
        if starts_with_figures:
            is_footer = _SUMMARY.fullmatch(first) or _is_remark([first, *rest], rows[0])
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
    if not (rest and first[:1].isalpha()) or is_figure(first) or any(map(_NUMBER.fullmatch, rest)):
        return False
    return len(row) == 2 or bool(re.search("[ :]", first)) or row.count("") > usual.count("")


def without_totals(table: Table, options: ReadOptions) -> Table:
    """In a list of things, a row that adds up the others would pass for one more host.

    Skip a row whose label and figures both make it a total. Ask where only one does.
    """
    totals, doubts = _labelled_totals(table, options)
    table = _without(table, totals + _answered(table, doubts, options))
    return _without(table, _answered(table, _unlabelled_total(table, options), options))


def _answered(table: Table, doubts: dict[int, str], options: ReadOptions) -> list[int]:
    if doubts and options.skip_totals is None:
        (row, reason), *more = doubts.items()
        if more:
            reason += f" The answer also holds for {plural(len(more), 'more such row')}."
        raise InputError(ask("skip_totals", "total_unclear", table.problem(reason, row), _CHOICES))
    return list(doubts) if options.skip_totals else []


def _without(table: Table, totals: list[int]) -> Table:
    if not totals:
        return table
    note = f"Skipped {plural(len(totals), 'row')} of totals, from line {table.lines[min(totals)]}."
    kept = table.take(np.delete(np.arange(len(table)), totals))
    return replace(kept, notes=(*table.notes, note))


def _labelled_totals(table: Table, options: ReadOptions) -> tuple[list[int], dict[int, str]]:
    """The rows that are what their label says, and those in doubt, each with the reason."""
    if not (labels := _labels(table) if len(table) else {}):
        return [], {}
    figures = _figures(table, options)
    data = np.delete(np.arange(len(table)), list(labels))
    # A total is of all rows, of the run above it, or of the run below it.
    runs = np.split(data, np.searchsorted(data, list(labels)))
    totals, doubts = [], {}
    for at, (row, (label, is_plain)) in enumerate(labels.items()):
        fewest = 1 if is_plain and len(labels) > 1 else 2
        is_sum = not is_plain or bool(re.fullmatch(_SUM, label, re.IGNORECASE))
        adds_up = any(
            len(rows) >= fewest and _share_explained(figures[row], figures[rows], is_sum) > 0.5
            for rows in (*runs[at : at + 2], data)
        )
        if is_plain and (adds_up or np.isnan(figures[row]).all()):
            totals.append(row)
        elif is_plain:
            doubts[row] = f"{quoted(label)} is named like a total, but its figures do not add up."
        elif adds_up:
            doubts[row] = f"{quoted(label)} {_MAY_BE_TOTAL}"
    return totals, doubts


def _labels(table: Table) -> dict[int, tuple[str, bool]]:
    """By row: a label that suggests a total, and whether it is the row's only text."""
    first = len(table) - MOST_FOOTER_ROWS if len(table) > _MOST_ROWS_SEARCHED else 0
    columns = table.cells.slice(first).columns[:_LABEL_COLUMNS]
    # One search of one array, since Arrow compiles the pattern anew for each.
    cells = pa.concat_arrays([column.combine_chunks() for column in columns])
    if not pc.any(_matching(cells, f"{_TOTAL}|{_EVERYTHING}")).as_py():
        return {}
    places = first + np.flatnonzero(reduce(pc.or_, (_matching(c, LABEL) for c in columns)))
    rows = _rows(table, places)
    names = [next((c for c in row if re.fullmatch(LABEL, c, re.IGNORECASE)), "") for row in rows]
    counts, labels = Counter(names), {}
    for place, row, name in zip(places.tolist(), rows, names, strict=True):
        is_plain = bool(_SUMMARY.fullmatch(name)) and set(_words(row)) <= {name}
        if name and name not in table.guarded and (is_plain or counts[name] == 1):
            labels[place] = name, is_plain
    return labels


def _unlabelled_total(table: Table, options: ReadOptions) -> dict[int, str]:
    """A first or last row that is named unlike its neighbour, and is the sum of all others."""
    size = len(table)
    for edge in ([size - 1, size - 2], [0, 1]) if size > 2 else ():
        row, neighbour = _rows(table, np.array(edge))
        label, usual = (next(iter(_words(cells)), "") for cells in (row, neighbour))
        if _stem(label) == _stem(usual) or label in table.guarded:
            continue
        # A tier's capacity, or its largest bucket, may be the sum of its other rows.
        in_tier = any(row[at] for at, name in enumerate(table.names) if header_key(name) == "tier")
        by_chance = size <= _FEWEST_BEYOND_CHANCE and label and not _OF_SEVERAL.search(label)
        if in_tier or by_chance or (not label and len(_words(neighbour)) < 2):
            continue
        # Nearly every table fails this on two rows, which spares reading all its figures.
        near = _figures(table.take(np.array(edge)), options)
        if (near[0] < near[1]).any() or ((near[0] == near[1]) & (near[0] != 0)).any():
            continue
        figures = _figures(table, options)
        share = _share_explained(figures[edge[0]], np.delete(figures, edge[0], axis=0), True)
        if share == 1:
            name = quoted(label) if label else "this row"
            return {edge[0]: f"{name} {_MAY_BE_TOTAL}"}
    return {}


def _share_explained(row: Floats, others: Floats, is_sum: bool) -> float:
    """The share of a row's figures that are the others' sum, or else some statistic of them."""
    others = np.nan_to_num(others)
    # A figure that all rows share, such as the number of their tier, says nothing about a sum.
    is_key = (others == row).all(axis=0) & is_sum & (len(others) > 1)
    telling = (np.nan_to_num(row) != 0) & ~is_key
    statistics = (np.sum,) if is_sum else (np.mean, np.median, np.min, np.max)
    with np.errstate(all="ignore"):
        expected = np.array([statistic(others, axis=0) for statistic in statistics])
        explained = np.isclose(expected, row, rtol=_ROUNDING).any(axis=0)
    return float(explained[telling].mean()) if telling.any() else 0.0


def _figures(table: Table, options: ReadOptions) -> Floats:
    """All cells as numbers; NaN in the columns that are not."""
    figures = np.full((len(table), len(table.names)), np.nan)
    for at, column in enumerate(table.columns):
        # A column's own reader asks or refuses later, if it needs that column.
        with suppress(InputError):
            if holds_numbers(column):
                figures[:, at] = parse_numbers(column, options).values
    return figures


def _rows(table: Table, places: Ints) -> list[list[str]]:
    rows = (table.cells.slice(place, 1).to_pylist()[0] for place in places)
    return [[cell or "" for cell in row.values()] for row in rows]


def _stem(name: str) -> str:
    return re.sub(r"\d", "", name)[:2]


def _words(row: list[str]) -> list[str]:
    return [c for c in row if c.casefold() not in EMPTY_WORDS and not _NUMBER.fullmatch(c)]


def _matching(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"(?i)^({pattern})$").fill_null(False)
