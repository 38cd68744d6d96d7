"""Columns of times: ISO 8601, epoch in any unit, seconds from zero, or a spelled-out date."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from core.base.model import Bools, Floats, Ints
from core.base.wording import EARLIEST_EPOCH_S, iso_time
from core.errors import InputError
from core.formats.cells.dates import NOT_A_TIME, WallTimes, is_date, parse_dates
from core.formats.cells.numbers import holds_numbers, parse_numbers
from core.formats.cells.raw_table import Column, quoted
from core.formats.cells.units import SECONDS
from core.formats.cells.zones import (
    DAY_MS,
    ask_if_clocks_went_back,
    localize,
    skipped_time_question,
    zone_question,
)
from core.formats.options import NO_ANSWERS, ReadOptions, ask

ZONE_ASSUMED = "The times carry no zone, and were read as UTC."

_LATEST_MS = 7_258_118_400_000  # The year 2200.
_UNITS_MS = {"seconds": 1e3, "milliseconds": 1.0, "microseconds": 1e-3, "nanoseconds": 1e-6}
_HEADER_WORDS = {
    "nanoseconds": ("ns", "nanos"),
    "microseconds": ("us", "µs", "μs", "micros"),
    "milliseconds": ("ms", "msec", "millis"),
    "seconds": ("s", "sec", "secs", "second"),
    "minutes": ("min", "mins", "minute"),
    "hours": ("h", "hr", "hrs", "hour"),
    "days": ("d", "day", "date"),
}
_HEADER_UNITS = {word: unit for unit, words in _HEADER_WORDS.items() for word in (unit, *words)}
_ELAPSED_MS = _UNITS_MS | {"minutes": 6e4, "hours": 3.6e6, "days": 8.64e7}
_SUFFIXES_S = SECONDS | {"min": 60.0}
SPREADSHEET_DAYS = (32_874, 55_153)  # 1990 to 2050, counted from the last days of 1899.
_SPREADSHEET_1970 = 25_569


@dataclass(frozen=True, eq=False)
class Times:
    ms: Ints
    """Epoch milliseconds, or milliseconds from the start of a trace. 0 where `empty`."""
    empty: Bools
    zone_assumed: bool = False
    relative: bool = False
    """The times count from the start of a trace."""
    notes: tuple[str, ...] = ()


def parse_times(
    column: Column,
    options: ReadOptions = NO_ANSWERS,
    *,
    allow_empty: bool = False,
    groups: Ints | None = None,
) -> Times:
    """Read a column. `groups` numbers the rows that belong together, such as one series'."""
    empty = column.empty
    if empty.any():
        if not allow_empty:
            raise column.refusal(empty, "needs a time")
        ms = np.zeros(len(empty), np.int64)
        if empty.all():
            return Times(ms, empty)
        filled = Column(column.name, column.cells.filter(~empty), column.table.take(~empty))
        times = parse_times(filled, options, groups=None if groups is None else groups[~empty])
        ms[~empty] = times.ms
        return replace(times, ms=ms, empty=empty)

    if pa.types.is_timestamp(column.cells.type):
        read: Times | WallTimes = _from_timestamps(column.cells)
    elif holds_numbers(column) and not _is_compact_date(column):
        read = _from_numbers(column, options)
    else:
        read = _from_text(replace(column, cells=column.cells.cast(pa.string())), options)
    if max(read.ms.max(), -read.ms.min()) > _LATEST_MS:
        raise column.refusal(np.abs(read.ms) > _LATEST_MS, "is too far from today to be a time")
    return read if isinstance(read, Times) else _in_zone(column, read, options, groups)


def zone_note(zone: str) -> str:
    return f"The times were read as {zone}."


def zone_in_note(note: str) -> str | None:
    found = re.fullmatch(r"The times were read as (.+)\.", note)
    return found[1] if found else None


def holds_dates(column: Column) -> bool:
    """Whether a column holds calendar dates, judged by its content alone."""
    if not column.is_text:
        return bool(pa.types.is_timestamp(column.cells.type))
    cells = column.sample[::10]
    return 2 * sum(map(is_date, cells)) > len(cells)


def _is_compact_date(column: Column) -> bool:
    day = r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?"
    return all(re.fullmatch(day, cell) for cell in column.sample)


def _from_timestamps(cells: pa.ChunkedArray) -> WallTimes:
    zone = cells.type.tz
    ticks = cells.cast(pa.int64()).to_numpy()
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[cells.type.unit]
    ms = ticks * 1000 if per_second == 1 else ticks // (per_second // 1000)
    return WallTimes(ms, np.full(len(ms), zone is None))


def _from_text(column: Column, options: ReadOptions) -> WallTimes | Times:
    for kind in (pa.timestamp("ns", "UTC"), pa.timestamp("ns")):
        if moments := column.cast(kind):
            return _from_timestamps(moments)
    if all(re.fullmatch(r"\d{1,5}:\d\d(:\d\d(\.\d+)?)?", cell) for cell in column.sample):
        return _from_clocks(column)
    return parse_dates(column, options)


def _from_clocks(column: Column) -> Times:
    """Times of day with no date. A clock that falls back by most of a day has passed midnight."""
    parts = column.text().str.extract(r"^(\d{1,5}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$")
    if (bad := parts[0].isna().to_numpy()).any():
        raise column.refusal(bad, NOT_A_TIME)
    ms = np.round(parts.astype(float).fillna(0).to_numpy() @ [3.6e6, 6e4, 1e3]).astype(np.int64)
    ms[1:] += DAY_MS * np.cumsum(np.diff(ms) < -DAY_MS // 2)
    note = "The times have no date, and count from midnight of the first day."
    return Times(ms, column.empty, relative=True, notes=(note,))


def _from_numbers(column: Column, options: ReadOptions) -> Times | WallTimes:
    try:
        values = parse_numbers(column, options, _SUFFIXES_S).values
    except InputError:
        bad = ~column.text().str.fullmatch(r"-?[\d.,]+").to_numpy(np.bool_)
        if not bad.any():
            raise
        raise column.refusal(bad, NOT_A_TIME) from None
    if np.isnan(values).any():
        raise column.refusal(np.isnan(values), NOT_A_TIME)
    if any(re.fullmatch(r"\d[.,]\d{1,5}E\+\d\d", cell) for cell in column.sample[:3]):
        fault = "was rounded by a spreadsheet. Format the column as a number and save it again."
        raise column.refusal(np.arange(len(values)) == 0, fault)
    stated = _stated_unit(column)
    if _are_spreadsheet_days(column, values, stated, options):
        ms = np.round((values - _SPREADSHEET_1970) * 86_400).astype(np.int64) * 1000
        return WallTimes(ms, np.ones(len(ms), np.bool_), ("Times are a spreadsheet's days.",))

    stated = stated or "seconds"
    typical = float(np.median(np.abs(values[:: len(values) // 1000 + 1])))
    starts_at_zero = values.min() == 0 and len(values) > 1 and typical < 9 * EARLIEST_EPOCH_S
    relative = starts_at_zero or typical * _ELAPSED_MS[stated] < EARLIEST_EPOCH_S * 1000
    if relative:
        unit, note = stated, f"Times are {stated} from the start of the trace."
    elif typical < EARLIEST_EPOCH_S:
        unit, note = stated, f"Times are {stated} since 1970."
    else:
        unit = next((u for u, ms in _UNITS_MS.items() if typical * ms < 1e14), "nanoseconds")
        note = f"Times are epoch {unit}."
    with np.errstate(over="ignore"):
        scaled = values * _ELAPSED_MS[unit]
    np.rint(scaled.clip(-2 * _LATEST_MS, 2 * _LATEST_MS, out=scaled), out=scaled)
    return Times(scaled.astype(np.int64), column.empty, relative=bool(relative), notes=(note,))


def _stated_unit(column: Column) -> str | None:
    """The unit that the header or a row of units names. Cells such as `5m` are now in seconds."""
    if any(cell[-1:].isalpha() for cell in column.sample):
        return "seconds"
    said = f"{column.name} {column.table.units.get(column.name, '')}".casefold()
    units = [
        _HEADER_UNITS[word] for word in re.findall(r"[^\W\d_]+", said) if word in _HEADER_UNITS
    ]
    # In `hour of day` and `date (ms)`, the finer one is the unit.
    return min(units, key=_ELAPSED_MS.__getitem__, default=None)


def _are_spreadsheet_days(
    column: Column, values: Floats, stated: str | None, options: ReadOptions
) -> bool:
    if not SPREADSHEET_DAYS[0] < values.min() <= values.max() < SPREADSHEET_DAYS[1]:
        return False
    if stated:
        return stated == "days"
    steps = np.diff(np.unique(values))
    if not len(steps) or (usual := np.median(steps)) > 31:
        return False
    # Read as days, the steps are a steady number of whole seconds, which is hardly chance.
    if 1 <= usual * 86_400 < 86_400 / 2 and np.mean(np.abs(steps - usual) * 86_400 < 1) > 0.5:
        return True
    if options.day_numbers is not None:
        return options.day_numbers
    day = iso_time(round((values[0] - _SPREADSHEET_1970) * 86_400))[:10]
    message = f"{values[0]:.12g} in {quoted(column.name)} can be a day or a second."
    choices = {
        "true": f"A spreadsheet's days: it is {day}",
        "false": "Seconds from the start of a trace",
    }
    problem = column.table.problem(message)
    raise InputError(ask("day_numbers", "day_numbers_ambiguous", problem, choices))


def _in_zone(column: Column, wall: WallTimes, options: ReadOptions, groups: Ints | None) -> Times:
    empty = np.zeros(len(wall.ms), np.bool_)
    if not wall.zoneless.any():
        return Times(wall.ms, empty, notes=wall.notes)
    if re.search(r"(?i)\b(utc|gmt)\b(?! ?[-+−])|_utc", column.name):
        return Times(wall.ms, empty, notes=(*wall.notes, "The header says that the times are UTC."))
    zone, is_mixed = options.timezone, not wall.zoneless.all()
    if zone is None and is_mixed:
        row = int(wall.zoneless.argmax())
        message = f"{quoted(column.cells[row].as_py())} carries no zone, though other times do."
        question = zone_question(message, column.table.source, "zone_needed")
        raise InputError(question.replace(line=column.table.problem("", row).line))
    if zone is None:
        # Rows that are otherwise in order may step back inside an hour that some zone repeats.
        back = np.flatnonzero(wall.ms[1:] < wall.ms[:-1])
        if options.duplicates is None and 0 < len(back) <= 10 and len(wall.ms) > 10 * len(back):
            ends = np.unique(wall.ms[np.concatenate([back, back + 1])])
            ask_if_clocks_went_back(ends, column.table.source)
        return Times(wall.ms, empty, zone_assumed=True, notes=(*wall.notes, ZONE_ASSUMED))
    ms, skipped = localize(wall.ms, zone, groups)
    if (skipped := skipped & wall.zoneless).any():
        row = int(skipped.argmax())
        cell = quoted(column.cells[row].as_py())
        question = skipped_time_question(cell, zone, column.table.source)
        raise InputError(question.replace(line=column.table.problem("", row).line))
    # `zone_of` must not recognise a mix's note, since its zone cannot be changed later.
    note = f"Times with no zone were read as {zone}." if is_mixed else zone_note(zone)
    return Times(np.where(wall.zoneless, ms, wall.ms), empty, notes=(*wall.notes, note))
