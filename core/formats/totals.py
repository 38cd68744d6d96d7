"""Rows that add up the others, in a list of things where they would pass for one more host."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import Choice, InputError, Question
from core.formats.numbers import EMPTY_WORDS, holds_numbers, parse_numbers
from core.formats.options import ReadOptions
from core.formats.table import Table, header_key, quoted
from core.model import Floats, Ints
from core.wording import plural

MOST_FOOTER_ROWS = 10
NUMBER = re.compile(r"-?[\d.,]+ ?\D*")
_SUM = (
    r"(grand |sub[- ]?)?totals?([ :(].*)?|[^'].* (total|ergebnis)|\(?\d+ rows?\b.*"
    r"|(sum|summe|gesamt(summe|ergebnis)?|somme|suma|summa|totaal|totale|razem|итого|合計|合计|总计):?"
)
_TOTAL = rf"{_SUM}|(average|avg|mean|median|minimum|maximum|mittelwert|durchschnitt|moyenne):?"
# These are also names of people and teams, so alone among names they prove nothing.
SUMMARY = re.compile(rf"{_TOTAL}|(min|max|count|p\d\d|std ?dev):?", re.IGNORECASE)
EVERYTHING = r"(all|alle|whole|entire)( .*)?|overall|everything|combined"
# Subtotals are made in spreadsheets. In a larger table, only the end is searched.
_MOST_ROWS_SEARCHED = 5_000
_LABEL_COLUMNS = 3
# One host may well be as large as two or three others together.
_FEWEST_BEYOND_CHANCE = 4
_ROUNDING = 0.005


def without_totals(table: Table, options: ReadOptions) -> Table:
    """Skip a row whose label and figures both make it a total. Ask where only one does."""
    totals, doubts = _labelled_totals(table, options)
    doubts = doubts or ({} if totals else _unlabelled_total(table, options))
    if doubts and options.skip_totals is None:
        raise InputError(_question(table, doubts))
    totals = sorted([*totals, *doubts] if options.skip_totals else totals)
    if not totals:
        return table
    note = f"Skipped {plural(len(totals), 'row')} of totals, from line {table.lines[totals[0]]}."
    kept = table.take(np.delete(np.arange(len(table)), totals))
    return replace(kept, notes=(*table.notes, note))


def _labelled_totals(table: Table, options: ReadOptions) -> tuple[list[int], dict[int, str]]:
    """The rows that are what their label says, and those in doubt, each with the reason."""
    labels = _summary_labels(table)
    if not labels:
        return [], {}
    figures = _figures(table, options)
    data = np.delete(np.arange(len(table)), list(labels))
    # A total is of all rows, of the run above it, or of the run below it.
    runs = np.split(data, np.searchsorted(data, list(labels)))
    totals, doubts = [], {}
    for at, (row, label) in enumerate(labels.items()):
        groups = [rows for rows in (*runs[at : at + 2], data) if len(rows) > (len(labels) == 1)]
        is_sum = bool(re.fullmatch(_SUM, label, re.IGNORECASE))
        if np.isnan(figures[row]).all() or any(
            _share_explained(figures[row], figures[rows], is_sum) > 0.5 for rows in groups
        ):
            totals.append(row)
        else:
            doubts[row] = f"{quoted(label)} is named like a total, but its figures do not add up."
    return totals, doubts


def _summary_labels(table: Table) -> dict[int, str]:
    """By row, for rows whose only text is such a label."""
    first = len(table) - MOST_FOOTER_ROWS if len(table) > _MOST_ROWS_SEARCHED else 0
    columns = table.cells.slice(first).columns[:_LABEL_COLUMNS]
    if not any(pc.any(_matching(cells, _TOTAL)).as_py() for cells in columns):
        return {}
    labelled = reduce(pc.or_, (_matching(cells, SUMMARY.pattern) for cells in columns))
    places = first + np.flatnonzero(labelled)
    labels = {}
    for place, row in zip(places.tolist(), _rows(table, places), strict=True):
        label = next(filter(SUMMARY.fullmatch, row), "")
        if label and set(_words(row)) <= {label} and label not in table.guarded:
            labels[place] = label
    return labels


def _unlabelled_total(table: Table, options: ReadOptions) -> dict[int, str]:
    """A first or last row that is named unlike its neighbour, and is the sum of all others."""
    size = len(table)
    for edge in ([size - 1, size - 2, size - 3], [0, 1, 2]) if size > 2 else ():
        row, neighbour, _ = _rows(table, np.array(edge))
        label, usual = (next(iter(_words(cells)), "") for cells in (row, neighbour))
        if _stem(label) == _stem(usual) or label in table.guarded:
            continue
        says_all = re.fullmatch(EVERYTHING, label, re.IGNORECASE)
        # A tier's capacity, or its largest bucket, may be the sum of its other rows.
        in_tier = any(row[at] for at, name in enumerate(table.names) if header_key(name) == "tier")
        by_chance = size <= _FEWEST_BEYOND_CHANCE and " " not in label and label
        if not says_all and (in_tier or by_chance or (not label and len(_words(neighbour)) < 2)):
            continue
        near = _figures(table.take(np.array(edge)), options)
        if not (near[0] > np.fmax(near[1], near[2])).any():
            continue
        figures = _figures(table, options)
        share = _share_explained(figures[edge[0]], np.delete(figures, edge[0], axis=0), True)
        if share > (0.5 if says_all else 0.99):
            name = quoted(label) if label else "this row"
            return {edge[0]: f"{name} is the sum of the other rows, so it may be their total."}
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
