"""Five-field cron as the autoscaler reads it: HashiCorp's cronexpr, with its quirks."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.base.model import Bools, Ints

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_SUNDAY, _THURSDAY, _SATURDAY = 0, 4, 6
_ENTRY = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[0-9]{1,9}))?")


def _numbers(first: int, last: int) -> dict[str, int]:
    return {spelled: n for n in range(first, last + 1) for spelled in (f"{n}", f"{n:02}")}


def _names(names: str, first: int) -> dict[str, int]:
    return {
        spelled: n for n, name in enumerate(names.split(), first) for spelled in (name, name[:3])
    }


class _Field(NamedTuple):
    name: str
    first: int
    last: int
    values: dict[str, int]


_MINUTE = _Field("minute", 0, 59, _numbers(0, 59))
_HOUR = _Field("hour", 0, 23, _numbers(0, 23))
_DAY = _Field("day of the month", 1, 31, _numbers(1, 31))
_MONTH = _Field("month", 1, 12, _numbers(1, 12) | _names(_MONTHS, 1))
# cronexpr lets a weekday have a leading zero, but then takes it for Sunday.
_WEEKDAY = _Field(
    "day of the week",
    _SUNDAY,
    _SATURDAY,
    {text: n % 7 if len(text) == 1 else _SUNDAY for text, n in _numbers(0, 7).items()}
    | _names(_WEEKDAYS, _SUNDAY),
)


@dataclass
class _Selection:
    """What one field selects."""

    values: set[int] = field(default_factory=set)
    is_wildcard: bool = False
    by_calendar: list[tuple[str, int]] = field(default_factory=list)
    """Days that depend on the month: a mark such as `w` or `#2`, and the value before it."""


class Cron:
    """Any five fields. What the autoscaler would reject is a fault, and is read as it was meant."""

    def __init__(self, expression: str) -> None:
        self.faults: list[str] = []
        self.surprises: list[tuple[str, str]] = []
        """What is valid but does not mean what it seems to, and how to write that."""
        fields = zip(expression.split(), (_MINUTE, _HOUR, _DAY, _MONTH, _WEEKDAY), strict=True)
        minutes, hours, self._days, self._months, self._weekdays = (
            self._selection(text, of) for text, of in fields
        )
        self.seconds_of_day: Ints = np.array(
            sorted(3600 * hour + 60 * minute for hour in hours.values for minute in minutes.values),
            np.int64,
        )
        lacks_minute = not minutes.values and 0 < len(hours.values) < 24
        if not self.faults and (lacks_minute or not self._months.values):
            self.faults.append(f"it selects no {'minute' if lacks_minute else 'month'}")

    def fires_on(self, days: Ints) -> Bools:
        """For each day since the epoch. If neither day field is a wildcard, either suffices."""
        months = days.astype("M8[D]").astype("M8[M]")
        day = days - months.astype("M8[D]").astype(np.int64) + 1
        days_left = (months + 1).astype("M8[D]").astype(np.int64) - days - 1
        weekday = (days + _THURSDAY) % 7  # The epoch began on one.
        by_date = np.isin(day, list(self._days.values))
        for mark, value in self._days.by_calendar:
            wanted = value if mark == "w" else day + days_left
            by_date |= day == (wanted if mark == "l" else _workday(wanted, day, days_left, weekday))
        by_weekday = np.isin(weekday, list(self._weekdays.values))
        for mark, value in self._weekdays.by_calendar:
            in_week = days_left < 7 if mark == "l" else (day + 6) // 7 == int(mark[1])
            by_weekday |= in_week & (weekday == value)
        needs_both = self._days.is_wildcard or self._weekdays.is_wildcard
        in_month = np.isin(months.astype(np.int64) % 12 + 1, list(self._months.values))
        fires: Bools = in_month & (by_date & by_weekday if needs_both else by_date | by_weekday)
        return fires

    def _selection(self, text: str, of: _Field) -> _Selection:
        selection = _Selection()
        for entry in list(filter(None, text.split(","))) or [text]:
            if entry in ("*", "?"):
                selection.is_wildcard = True
                selection.values.update(range(of.first, of.last + 1))
            elif by_calendar := _by_calendar(entry.lower(), of):
                selection.by_calendar.append(by_calendar)
            else:
                selection.values.update(self._values(entry, of))
        return selection

    def _values(self, entry: str, of: _Field) -> range:
        match = _ENTRY.fullmatch(entry.lower())
        ends = [end for end in match.group("first", "last") if end] if match else []
        if not match or not of.values.keys() >= set(ends):
            self.faults.append(f'"{entry}" is no {of.name}')
            return range(0)
        step = int(match["step"] or 1)
        if not 1 <= step <= of.last or len(match["step"] or "") > 2:
            self.faults.append(f'in "{entry}", the step must be from 1 to {of.last}')
        first = of.values[ends[0]] if ends else of.first
        last = of.values[ends[1]] if match["last"] else of.last if match["step"] else first
        if of is _WEEKDAY:
            last = self._last_weekday(entry, ends, first, last)
        if first > last:
            said = f'the range "{entry}" runs backwards, and selects nothing'
            self.surprises.append((said, f"Write {first}-{of.last},{of.first}-{last}."))
        return range(first, last + 1, max(step, 1))

    def _last_weekday(self, entry: str, ends: list[str], first: int, last: int) -> int:
        ends_on_sunday = len(ends) == 2 and last == _SUNDAY
        if any(re.fullmatch("0[1-6]", end) for end in ends):
            said = f'in "{entry}", a weekday with a leading zero counts as Sunday'
            self.surprises.append((said, "Leave out the zero."))
        elif ends_on_sunday and first != _SUNDAY:
            said = f'the range "{entry}" stops at Saturday, and leaves out Sunday'
            self.surprises.append((said, f"Write {entry},0."))
        return _SATURDAY if ends_on_sunday else last


def _by_calendar(entry: str, of: _Field) -> tuple[str, int] | None:
    if of is _DAY and entry in ("l", "lw"):
        return entry, 0
    marks = "w" if of is _DAY else "l|#[1-5]"
    match = re.fullmatch(rf"(\w+)({marks})", entry) if of in (_DAY, _WEEKDAY) else None
    return (match[2], of.values[match[1]]) if match and match[1] in of.values else None


def _workday(wanted: Ints | int, day: Ints, days_left: Ints, weekday: Ints) -> Ints:
    """The nearest day from Monday to Friday within the month, or 0 if the month is too short."""
    last, falls_on = day + days_left, (weekday + wanted - day) % 7
    shift = np.select(
        [falls_on == _SATURDAY, falls_on == _SUNDAY],
        [np.where(wanted > 1, -1, 2), np.where(wanted < last, 1, -2)],
    )
    return np.where(wanted <= last, wanted + shift, 0)


read_cron = lru_cache(maxsize=128)(Cron)
