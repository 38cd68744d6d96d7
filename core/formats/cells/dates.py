"""Dates in the spellings that spreadsheets and logs use."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Bools, Ints
from core.errors import InputError, Question
from core.formats.cells.raw_table import Column, distinct
from core.formats.cells.zones import DAY_MS, zone_question
from core.formats.options import ReadOptions, ask, zone_named

NOT_A_TIME = "is not a time such as 2024-03-04T10:00:00Z or 1709546400"

_TRIAL_DAYS = 1000
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
_MONTH_NUMBERS = {m[:n].lower(): at for at, m in enumerate(_MONTHS, 1) for n in (3, 4, 9)}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|t|at|of|st|nd|rd|th|uhr|[年月日]")
# Abbreviations with several meanings (CST, IST, BST) are left to --timezone.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONE_HOURS |= {"eest": 3, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
_ZONE_HOURS |= {"pdt": -7, "jst": 9, "kst": 9, "sgt": 8, "hkt": 8, "aest": 10, "aedt": 11}
_UNCLEAR_ZONES = {"cst", "ist", "bst"}
_AROUND_CLOCK = (
    r"^(?P<before>.*?[^0-9]|)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))?(?P<after>.*)$"
)
_DATE = r"^([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}[ T_]+[0-9]{1,2})"
# Clocks with other marks than colons, or none, and how to write them with colons.
_RESPELLINGS = (
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})[T_ -]?([0-9]{2})([0-9]{2})([0-9]{2})", r"\1-\2-\3 \4:\5:\6"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})[T_ -]?([0-9]{2})([0-9]{2})", r"\1-\2-\3 \4:\5"),
    (r"(/[0-9]{4}):", r"\1 "),  # Apache's logs
    (_DATE + r"[-.]([0-9]{2})[-.]([0-9]{2})", r"\1:\2:\3"),
    (_DATE + r"[.h]([0-9]{2})", r"\1:\2"),
)


@dataclass(frozen=True, eq=False)
class WallTimes:
    ms: Ints
    """Epoch milliseconds where a zone was given; elsewhere the wall clock, counted as if UTC."""
    zoneless: Bools
    notes: tuple[str, ...] = ()


class _Day(NamedTuple):
    """All of a time but its clock."""

    year: int
    first: int
    second: int
    order_known: bool
    """First and second are month and day."""
    dotted: bool
    half_day: str
    offset_ms: int | None


def parse_dates(column: Column, options: ReadOptions) -> WallTimes:
    """Read a column with no empty cell. Each distinct day is worked out once."""
    cells = column.cells
    for pattern, spelling in _RESPELLINGS:
        if any(map(re.compile(pattern).search, column.sample)):
            cells = pc.replace_substring_regex(cells, pattern, spelling)
    before, hour, minute, second, after = pc.extract_regex(cells, _AROUND_CLOCK).flatten()
    rest = pc.coalesce(pc.binary_join_element_wise(before, after, "\n"), cells)
    codes, texts = distinct(rest)
    # A column that is no time at all differs in every row, and would take long to go through.
    is_hopeless = not any(map(_parse_day, texts[:_TRIAL_DAYS].to_pylist()))
    days = [None] * len(texts) if is_hopeless else list(map(_parse_day, texts.to_pylist()))
    known = [day for day in days if day]
    if len(known) < len(days):
        lacks_year = not known and _parse_day(f"2000 {texts[0].as_py()}")
        fault = "has no year. Export full dates" if lacks_year else NOT_A_TIME
        raise column.refusal(np.array([day is None for day in days])[codes], fault)

    unclear = _UNCLEAR_ZONES.intersection(re.findall("[a-z]+", texts[0].as_py().lower()))
    if unclear and options.timezone is None and known[0].offset_ms is None:
        message = f"{min(unclear).upper()} names several time zones, so the zone is needed."
        raise InputError(zone_question(message, column.table.source, "zone_needed"))
    day_first, notes = _day_comes_first(column, known, codes, options)
    numbers = np.array([_day_number(day, day_first) for day in known])
    hours, minutes, seconds = (_clock_part(part) for part in (hour, minute, second))
    half_days = np.array([("", "am", "pm").index(day.half_day) for day in known])[codes]
    bad = np.isnan(numbers)[codes] | (hours > 24) | (minutes > 59) | (seconds >= 61)
    if (bad := bad | ((half_days > 0) & (hours > 12))).any():
        raise column.refusal(bad, "is not a date and time that exists")
    hours = np.where(half_days > 0, hours % 12 + 12 * (half_days - 1), hours)
    starts = numbers * DAY_MS - [day.offset_ms or 0 for day in known]
    ms = starts[codes] + np.round((hours * 3600 + minutes * 60 + seconds) * 1000)
    zoneless = np.array([day.offset_ms is None for day in known])[codes]
    return WallTimes(ms.astype(np.int64), zoneless, notes)


def is_date(text: str) -> bool:
    if (text := text[:100]).isdigit():
        return False
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    parts = re.match(_AROUND_CLOCK, text)
    return _parse_day(f"{parts['before']}\n{parts['after']}" if parts else text) is not None


def _clock_part(cells: pa.ChunkedArray) -> np.ndarray:
    padded = pc.utf8_lpad(pc.replace_substring(cells.fill_null(""), ",", "."), 1, "0")
    return np.asarray(padded.cast(pa.float64()))


def _parse_day(text: str) -> _Day | None:
    if len(text) > 100:
        return None
    before, _, after = text.lower().partition("\n")
    after = re.sub(r"\(.*\)|\[.*\]", "", after).replace(".m.", "m").replace("−", "-")
    offset_ms = None
    if offset := re.search(r"[+-][01]?\d(:?[0-5]\d)?\b", after):
        shift = zone_named(offset[0]).utcoffset(None)
        offset_ms = int(shift.total_seconds() * 1000) if shift else 0
        after = after.replace(offset[0], " ")
    before = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)\b", r"\1-\2-\3", before)
    digits: list[str] = []
    month, half_day = 0, ""
    for token in re.findall(r"[0-9]+|[^\W\d_]+", f"{before} {after}"):
        if token.isascii() and token.isdigit():
            digits.append(token)
        elif token in _MONTH_NUMBERS and not month:
            month = _MONTH_NUMBERS[token]
        elif token in ("am", "pm"):
            half_day = token
        elif token in _ZONE_HOURS:
            offset_ms = _ZONE_HOURS[token] * 3_600_000 if offset_ms is None else offset_ms
        elif not _FILLER.fullmatch(token) and token not in _UNCLEAR_ZONES:
            return None
    if len(digits) != (2 if month else 3):
        return None
    year_first = len(digits[0]) == 4
    year = digits.pop(0 if year_first else -1)
    # 24-03-04 has three readings, and a guess would shift the whole series.
    if len(year) != 4 and (len(year) != 2 or (not month and "-" in before)):
        return None
    first, second = (month, int(digits[0])) if month else map(int, digits)
    if max(first, second) > 31:
        return None
    full_year = int(year) if len(year) == 4 else 1970 + (int(year) - 70) % 100
    order_known = bool(month) or year_first
    return _Day(full_year, first, second, order_known, "." in before, half_day, offset_ms)


def _day_number(day: _Day, day_first: bool) -> float:
    """Days since 1970, or NaN if there is no such day."""
    swapped = day_first and not day.order_known
    month, number = (day.second, day.first) if swapped else (day.first, day.second)
    with suppress(ValueError):
        return (date(day.year, month, number) - date(1970, 1, 1)).days
    return np.nan


def _day_comes_first(
    column: Column, days: list[_Day], codes: Ints, options: ReadOptions
) -> tuple[bool, tuple[str, ...]]:
    open_days = [day for day in days if not day.order_known and day.first != day.second]
    if not open_days:
        return False, ()
    proof = sum(day.first > 12 for day in open_days) - sum(day.second > 12 for day in open_days)
    if not proof and (plain := [day for day in open_days if max(day.first, day.second) > 12]):
        proof = 1 if plain[0].first > 12 else -1
    if options.day_first is not None and not proof:
        day_first = options.day_first
    elif proof or all(day.dotted for day in open_days):
        day_first = proof >= 0
    else:
        day = open_days[0]
        row = int(np.argmax(codes == days.index(day)))
        raise InputError(_order_question(column, day, row, open_days))
    return day_first, (f"Dates were read {'day' if day_first else 'month'} first.",)


def _order_question(column: Column, day: _Day, row: int, days: list[_Day]) -> Question:
    written = re.search(r"\d+\D\d+\D\d+|$", column.cells[row].as_py())
    day_first = f"{day.first} {_MONTHS[(day.second - 1) % 12]}"
    month_first = f"{day.second} {_MONTHS[(day.first - 1) % 12]}"
    choices = [
        ("true", f"Day first: {day_first} {day.year}"),
        ("false", f"Month first: {month_first} {day.year}"),
    ]
    # The likelier reading keeps the days close together.
    if len({day.second for day in days}) > len({day.first for day in days}):
        choices.reverse()
    message = f"{written[0] if written else ''} can be {day_first} or {month_first}."
    problem = column.table.problem(message, row)
    return ask("day_first", "day_month_ambiguous", problem, dict(choices))
