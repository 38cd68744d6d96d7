"""The window of KEDA's cron trigger. Its dialect is robfig/cron's five fields."""

import re
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pydantic import Field

from core.base.model import Frozen, Ints
from core.errors import InputError
from core.scaling.policy import MOST_INSTANCES

_DAY_S = 86400
_THURSDAY = 4
# The parser gives up on an expression that does not fire within five years.
_LOOKAHEAD_DAYS = 5 * 366
_MOST_FIRINGS = 5_000_000
_ENTRY = re.compile(r"(?:(?P<all>[*?])|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,9}))?")


class _Field(NamedTuple):
    name: str
    first: int
    last: int
    names: str = ""

    def number(self, text: str) -> int:
        if text in (names := self.names.split()):
            return self.first + names.index(text)
        return int(text) if re.fullmatch("[0-9]{1,9}", text) else -1


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)


class _Selection(NamedTuple):
    values: list[int]
    is_wildcard: bool


class CronWindow(Frozen):
    start: str
    end: str
    timezone: str
    replicas: int = Field(ge=1, le=MOST_INSTANCES)
    """Its `desiredReplicas`."""

    @property
    def faults(self) -> list[tuple[str, str]]:
        """What KEDA refuses: the key, and why."""
        faults = []
        for key, read in (("start", _parsed), ("end", _parsed), ("timezone", _zone)):
            try:
                read(getattr(self, key))
            except InputError as error:
                faults.append((key, f"{key}: {error}"))
        if self.start == self.end:
            faults.append(("end", "start and end are the same"))
        return faults

    def toggles(self, first: int, stop: int) -> Ints:
        """The seconds from `first` at which it opens, closes, opens and so on, up to `stop`."""
        starts, ends = (
            _firings(expression, _zone(self.timezone), first, stop)
            for expression in (self.start, self.end)
        )
        moments = np.unique(np.concatenate([[first], starts, ends]))
        moments = moments[moments < stop]
        # One that never fires has Go's zero time as its next, which is before any other.
        next_start, next_end = (
            np.append(times, np.iinfo(np.int64).min)[np.searchsorted(times, moments, "right")]
            for times in (starts, ends)
        )
        toggles: Ints = moments[np.diff(next_start >= next_end, prepend=False)] - first
        return toggles


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f'"{name}" is no time zone, such as Europe/Paris or UTC') from None


@lru_cache(maxsize=128)
def _parsed(expression: str) -> tuple[_Selection, ...]:
    if len(texts := expression.lower().split()) != len(_FIELDS):
        raise InputError(f'"{expression}" is not five-field cron, such as 0 8 * * 1-5')
    return tuple(map(_selection, texts, _FIELDS))


def _selection(text: str, field: _Field) -> _Selection:
    values, is_wildcard = set[int](), False
    for entry in filter(None, text.split(",")):
        first, last, step = -1, -1, 1
        if parts := _ENTRY.fullmatch(entry):
            step = int(parts["step"] or 1)
            first = field.first if parts["all"] else field.number(parts["first"])
            last = field.last if parts["all"] or parts["step"] else first
            last = field.number(parts["last"]) if parts["last"] else last
            is_wildcard |= bool(parts["all"]) and step == 1
        if not (field.first <= first <= last <= field.last and step):
            raise InputError(f'"{entry}" is no {field.name} from {field.first} to {field.last}')
        values.update(range(first, last + 1, step))
    return _Selection(sorted(values), is_wildcard)


def _firings(expression: str, zone: ZoneInfo, first: int, stop: int) -> Ints:
    """The epoch times after `first` at which it fires, to at least one past `stop`."""
    minutes, hours, dates, months, weekdays = _parsed(expression)
    days = np.arange(first // _DAY_S - 1, stop // _DAY_S + _LOOKAHEAD_DAYS)
    month = days.astype("M8[D]").astype("M8[M]")
    by_date = np.isin(days - month.astype("M8[D]").astype(np.int64) + 1, dates.values)
    by_weekday = np.isin((days + _THURSDAY) % 7, weekdays.values)
    needs_both = dates.is_wildcard or weekdays.is_wildcard
    fires = by_date & by_weekday if needs_both else by_date | by_weekday
    days = days[fires & np.isin(month.astype(np.int64) % 12 + 1, months.values)]
    days = days[: np.searchsorted(days, stop // _DAY_S + 2) + 2]
    of_day = np.array([3600 * h + 60 * m for h in hours.values for m in minutes.values], np.int64)
    if len(days) * len(of_day) > _MOST_FIRINGS:
        raise InputError(f'"{expression}" fires over {_MOST_FIRINGS:,} times. Replay less time.')
    on_the_clock = pd.DatetimeIndex((days[:, None] * _DAY_S + of_day).ravel().astype("M8[s]"))
    # A time that the clocks skip never comes, and one that they repeat comes twice.
    readings = (
        on_the_clock.tz_localize(zone, np.full(len(on_the_clock), is_summer), "NaT").dropna()
        for is_summer in (True, False)
    )
    times: Ints = np.unique(np.concatenate([one.astype(np.int64) for one in readings]))
    return times[times > first]
