"""When a policy or a check is active: five-field cron, in UTC."""

from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from typing import Annotated, Self

import numpy as np
from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, model_validator

from core.errors import InputError
from core.model import Frozen, Ints

MOST_FIRINGS = 3_000_000
_DAY_S = 86400
_YEAR_S = 366 * _DAY_S
# The rarest date, 29 February, can be eight years apart.
_LOOKBACK_YEARS = 8
_NEVER = -(2**62)


def _parts(expression: str) -> tuple[str, str, str, str]:
    """Split into one expression each for time of day, day of month, month and day of week.

    Matched apart, they can be combined as arrays, and an impossible date is no parse error.
    """
    minute, hour, day, month, weekday = expression.split()
    return f"{minute} {hour} * * *", f"0 0 {day} * *", f"0 0 1 {month} *", f"0 0 * * {weekday}"


def _check_cron(expression: str) -> str:
    if len(expression.split()) != 5:
        raise ValueError(f'"{expression}" is not a cron expression of five fields')
    try:
        for part in _parts(expression):
            CronSim(part, datetime.fromtimestamp(0, UTC))
    except CronSimError as error:
        raise ValueError(f'"{expression}" is not a cron expression: {error}') from error
    return expression


@lru_cache(maxsize=128)
def _matches(expression: str, first: int, stop: int) -> Ints:
    times = (
        int(t.timestamp()) for t in CronSim(expression, datetime.fromtimestamp(first - 1, UTC))
    )
    return np.fromiter(takewhile(lambda time: time < stop, times), np.int64)


def _firings(expression: str, first: int, stop: int) -> Ints:
    """Epoch seconds at which it fires: the latest before `first`, and all from there to `stop`."""
    time_of_day, day_of_month, month, weekday = _parts(expression)
    _, _, day_field, _, weekday_field = expression.split()
    years = (first // _YEAR_S - _LOOKBACK_YEARS) * _YEAR_S, (stop // _YEAR_S + 1) * _YEAR_S
    by_date, by_weekday = _matches(day_of_month, *years), _matches(weekday, *years)
    either_suffices = "*" not in (day_field, weekday_field)
    days = (np.union1d if either_suffices else np.intersect1d)(by_date, by_weekday)
    months = _matches(month, 0, 365 * _DAY_S).astype("M8[s]").astype("M8[M]").astype(np.int64)
    days = days[np.isin(days.astype("M8[s]").astype("M8[M]").astype(np.int64) % 12, months)]
    days = days[max(int(np.searchsorted(days, first)) - 2, 0) : np.searchsorted(days, stop)]
    daily = _matches(time_of_day, 0, _DAY_S)
    if len(days) * len(daily) > MOST_FIRINGS:
        raise InputError(
            f'the schedule "{expression}" fires more than {MOST_FIRINGS:,} times, which is the '
            "limit. Replay a shorter time."
        )
    times: Ints = (days[:, None] + daily).ravel()
    return times[times < stop]


def _latest(firings: Ints, times: Ints) -> Ints:
    return np.concatenate([[_NEVER], firings])[np.searchsorted(firings, times, side="right")]


Cron = Annotated[str, AfterValidator(_check_cron)]


class Schedule(Frozen):
    start: Cron = Field(description="When the window opens: five-field cron, in UTC.")
    end: Cron | None = Field(default=None, description="When it closes, in cron too.")
    duration_s: int | None = Field(
        default=None, ge=1, le=10**10, description="How long it stays open."
    )

    @model_validator(mode="after")
    def _closes_one_way(self) -> Self:
        if (self.end is None) == (self.duration_s is None):
            raise ValueError("a schedule needs either end or duration, and not both")
        return self

    def toggles(self, first: int, stop: int) -> Ints:
        """Seconds after `first` at which it opens, closes, opens... The last is `stop`'s."""
        starts = _firings(self.start, first, stop)
        ends = _firings(self.end, first, stop) if self.end else starts + (self.duration_s or 0)
        times = np.sort(np.concatenate([[first], starts, ends]), kind="stable").clip(
            first, stop - 1
        )
        latest_start = _latest(starts, times)
        if self.duration_s is None:
            is_open = latest_start > _latest(ends, times)
        else:
            # Upstream takes a start that never comes for one that is under way.
            is_open = (times < latest_start + self.duration_s) | (latest_start == _NEVER)
        toggles: Ints = np.append(times[np.diff(is_open, prepend=False)], stop)
        return toggles - first


@lru_cache(maxsize=64)
def never_opens(schedule: Schedule) -> bool:
    """Its start is an impossible date, or always coincides with its end."""
    starts = _firings(schedule.start, 0, 4 * _YEAR_S)
    if schedule.end is None:
        return not len(starts)
    return bool((_latest(_firings(schedule.end, 0, 4 * _YEAR_S), starts) == starts).all())
