"""Which column of a metrics table holds the times."""

import re
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InputError
from core.formats.cells.dates import is_date
from core.formats.cells.numbers import holds_numbers, parse_numbers
from core.formats.cells.raw_table import Column, Table, quoted
from core.formats.cells.times import SPREADSHEET_DAYS, holds_dates, parse_times
from core.formats.cells.zones import DAY_MS
from core.formats.options import ReadOptions, ask

_NAMES = ("_time", "timestamp", "time", "datetime", "date", "ts", "epoch", "period", "ds")
_ELAPSED_NAMES = {"t", "second", "seconds", "sec", "secs", "s", "elapsed", "offset", "minute"}
_ELAPSED_NAMES |= {"minutes", "hour", "hours", "day", "ms"}
_NAMED_WITH_UNIT = re.compile(
    r"(unix|epoch|utc|elapsed|relative)?[\W_]*(time[\W_]?(stamp)?|epoch|elapsed|offset|t|ts)"
    r"([\W_]*(utc|unix|epoch|s|secs?|seconds?|ms|millis(econds)?|[uµn]s|min(utes)?|h(ours)?))*\W*"
)
_EPOCH = re.compile(r"(9\d{8}|[12]\d{9})(\d{3}){0,3}([.,]\d+)?")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|[-+]\d\d:?\d\d))?")
_STEPS = {
    "1m": "One row a minute",
    "5m": "One row every five minutes",
    "15s": "One row for each scrape",
    "1h": "One row an hour",
}


def find_time_column(table: Table, options: ReadOptions) -> tuple[Column | None, set[str]]:
    """The times, and the names of the columns that they use up. None means: use the step."""
    if options.time_column and (chosen := table.find(options.time_column)):
        return with_clock(chosen, table)
    # The option also reaches files that do not need it, so here only a likely typo is refused.
    if options.time_column and get_close_matches(options.time_column, table.names, cutoff=0.85):
        table.require(options.time_column)
    if named := table.find(*_NAMES):
        is_duration = holds_numbers(named) and not _is_sorted(named) and not _holds_epochs(named)
        if not (is_duration and any(map(holds_dates, table.columns))):
            return with_clock(named, table)
    if options.time_column and not options.step_s:
        table.require(options.time_column)
    if len(parts := _whole_parts(table, "year", "month", "day")) == 3:
        return _with_hour(_joined(parts, "-"), {part.name for part in parts})
    if _runs_across(table):
        message = "the times run across the top. Transpose the table, so that each row is one time."
        raise InputError(table.problem(message))
    likely = [column for column in table.columns if holds_dates(column)] or [
        column for column in table.columns if _is_named_like_time(column)
    ]
    if not likely and not options.step_s:
        likely = [c for c in table.columns if _holds_epochs(c) and _looks_sampled(c)]
        likely = likely or [c for c in table.columns[:1] if _counts_seconds(table)]
    if len(likely) == 1:
        return with_clock(likely[0], table)
    if likely:
        names = " and ".join(quoted(column.name) for column in likely[:5])
        problem = table.problem(f"{names} could each be the time.")
        starts = {column.name: f"Starts {column.sample[0]}" for column in likely}
        raise InputError(ask("time_column", "time_column_ambiguous", problem, starts))
    if options.step_s:
        return None, set()
    if not any(map(holds_numbers, table.columns)):
        raise InputError(table.problem("these are not metrics: no column holds times or numbers"))
    problem = table.problem("there is no time column, so the time between rows is needed.")
    raise InputError(ask("step_s", "no_time_column", problem, _STEPS))


def _counts_seconds(table: Table) -> bool:
    """Whether the first column goes 0, 60, 120. One that goes 0, 1, 2 only numbers the rows."""
    start = [str(cell) for cell in table.columns[0].cells[:50].to_pylist()]
    if len(table.columns) < 2 or len(start) < 3 or not re.fullmatch(r"\d{1,6}", start[1]):
        return False
    step = int(start[1])
    return step > 1 and start == [str(step * row) for row in range(len(start))]


def _is_named_like_time(column: Column) -> bool:
    name = column.name.casefold()
    return bool(_NAMED_WITH_UNIT.fullmatch(name) or (name in _ELAPSED_NAMES and _is_sorted(column)))


def _holds_epochs(column: Column) -> bool:
    return bool(column.sample) and all(_EPOCH.fullmatch(cell) for cell in column.sample)


def _looks_sampled(column: Column) -> bool:
    """Bytes of memory can be as large as an epoch, but are neither in order nor on a grid."""
    cells = column.sample
    on_grid = len({int(cell[:10]) % 5 for cell in cells if cell[:10].isdigit()}) == 1
    return sorted(cells) in (cells, cells[::-1]) or (on_grid and len(cells) > 5)


def _is_sorted(column: Column) -> bool:
    if not holds_numbers(column) or len(column.sample) < 2:
        return False
    sample = Column(column.name, pa.chunked_array([column.sample]), column.table)
    try:
        steps = np.diff(parse_numbers(sample).values)
    except InputError:
        return False
    return bool((steps >= 0).all() and steps.any())


def _holds_clocks(column: Column) -> bool:
    return bool(column.sample) and all(_CLOCK.fullmatch(cell.lower()) for cell in column.sample)


def _holds_days(column: Column) -> bool:
    return column.is_text and ":" not in "".join(column.sample[:1]) and holds_dates(column)


def with_clock(column: Column, table: Table) -> tuple[Column, set[str]]:
    """Join a date with its time of day, where a file has the two apart. Name the columns used."""
    if (days := table.find("date", "day")) and (joined := _with_day_numbers(column, days)):
        return joined, {column.name, days.name}
    if not (_holds_clocks(column) or _holds_days(column)):
        return column, {column.name}
    clocks, dates = (list(filter(holds, table.columns)) for holds in (_holds_clocks, _holds_days))
    if len(clocks) == len(dates) == 1:
        return _joined([*dates, *clocks], " "), {dates[0].name, clocks[0].name}
    return _with_hour(column, {column.name}) if column in dates else (column, {column.name})


def _with_day_numbers(clock: Column, days: Column) -> Column | None:
    """A spreadsheet's days, and beside them a time of day: `12:00`, or `0.5` of a day."""
    low, high = SPREADSHEET_DAYS
    if not days.sample or not all(
        re.fullmatch(r"\d{5}", c) and low < int(c) < high for c in days.sample
    ):
        return None
    if _holds_clocks(clock):
        parts = parse_times(clock).ms % DAY_MS / DAY_MS
    elif clock.sample and all(re.fullmatch(r"0([.,]\d+)?", cell) for cell in clock.sample):
        parts = parse_numbers(clock).values
    else:
        return None
    return replace(days, cells=pa.chunked_array([parse_numbers(days).values + parts]))


def _with_hour(date: Column, used: set[str]) -> tuple[Column, set[str]]:
    parts = _whole_parts(date.table, "hour", "minute", "second")
    if not parts:
        return date, used
    padded = [replace(part, cells=pc.utf8_lpad(part.strings(), 2, "0")) for part in parts]
    clock = _joined(padded, ":")
    if len(parts) == 1:
        clock = replace(clock, cells=pc.binary_join_element_wise(clock.cells, "00", ":"))
    return _joined([date, clock], " "), used | {part.name for part in parts}


def _whole_parts(table: Table, *names: str) -> list[Column]:
    """The columns of these names, up to the first that is missing or is not of whole numbers."""
    parts = []
    for name in names:
        part = table.find(name)
        if not (part and part.sample and all(map(str.isdigit, part.sample))):
            break
        parts.append(part)
    return parts


def _joined(parts: list[Column], mark: str) -> Column:
    texts = (part.cells.cast(pa.string()) for part in parts)
    return replace(parts[0], cells=pc.binary_join_element_wise(*texts, mark))


def _runs_across(table: Table) -> bool:
    """Whether the first row holds the times, one for each column."""

    def is_headed_by_time(column: Column) -> bool:
        cells = column.sample or [""]
        return is_date(column.name) or (is_date(cells[0]) and not is_date(cells[-1]))

    return sum(map(is_headed_by_time, table.columns[:10])) > 2
