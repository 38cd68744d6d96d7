"""Rows that add up the others, in a list of things where they would pass for one more host."""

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
from core.errors import Choice, InputError, Question
from core.formats.cells.numbers import EMPTY_WORDS, holds_numbers, parse_numbers
from core.formats.cells.raw_table import Table, header_key, quoted
from core.formats.options import ReadOptions

MOST_FOOTER_ROWS = 10
NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_SUM = (
    r"(grand |sub[- ]?)?totals?([ :(].*)?|[^'].* (total|ergebnis)|\(?\d+ rows?\b.*"
    r"|(sum|summe|gesamt(summe|ergebnis)?|somme|suma|summa|totaal|totale|razem|итого|合計|合计|总计):?"
)
_TOTAL = rf"{_SUM}|(average|avg|mean|median|minimum|maximum|mittelwert|durchschnitt|moyenne):?"
# `max` or `count` can also name a person or a team, so these need other signs of a total.
SUMMARY = re.compile(rf"{_TOTAL}|(min|max|count|p\d\d|std ?dev):?", re.IGNORECASE)
_EVERYTHING = r"(all|alle|whole|entire)( .*)?|overall|everything|combined"
LABEL = f"{SUMMARY.pattern}|{_EVERYTHING}"
_MAY_BE_TOTAL = "is the sum of other rows, so it may be their total."
# Only spreadsheets have subtotals, so in a larger table only the last rows are searched.
_MOST_ROWS_SEARCHED = 5_000
_LABEL_COLUMNS = 3
# One host may well be as large as two or three others together.
_FEWEST_BEYOND_CHANCE = 4
_OF_SEVERAL = re.compile(r" |^(cluster|fleet|aggregate|[Σ∑])$", re.IGNORECASE)
_ROUNDING = 0.005


def without_totals(table: Table, options: ReadOptions) -> Table:
    """Skip a row whose label and figures both make it a total. Ask where only one does."""
    totals, doubts = _labelled_totals(table, options)
    table = _without(table, totals + _answered(table, doubts, options))
    return _without(table, _answered(table, _unlabelled_total(table, options), options))


def _answered(table: Table, doubts: dict[int, str], options: ReadOptions) -> list[int]:
    if doubts and options.skip_totals is None:
        raise InputError(_question(table, doubts))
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
        is_plain = bool(SUMMARY.fullmatch(name)) and set(_words(row)) <= {name}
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
    return [c for c in row if c.casefold() not in EMPTY_WORDS and not NUMBER.fullmatch(c)]


def _matching(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"(?i)^({pattern})$").fill_null(False)


def _question(table: Table, doubts: dict[int, str]) -> Question:
    (row, reason), *more = doubts.items()
    others = f" The answer also holds for {plural(len(more), 'more such row')}." if more else ""
    return Question(
        **table.problem(reason + others, row).model_dump(),
        cause="total_unclear",
        option="skip_totals",
        flag="--skip-totals or --keep-totals",
        choices=(
            Choice(value="true", explanation="It is a total: leave it out"),
            Choice(value="false", explanation="It is a row like the others: keep it"),
        ),
    )
