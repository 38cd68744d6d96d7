"""When a policy or a check is active: five-field cron, in UTC."""

from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from core.base.model import Frozen, Ints
from core.controllers.nomad.cron import read_cron
from core.errors import InputError

MOST_FIRINGS = 3_000_000
_DAY_S = 86400
_YEAR_S = 366 * _DAY_S
# The rarest day, a fifth Monday in February, comes every 28 years.
_LOOKBACK_YEARS = 28
_NEVER = -(2**62)


def _has_five_fields(expression: str) -> str:
    if len(expression.split()) != 5:
        raise ValueError(f'"{expression}" is not a cron expression of five fields')
    return expression


@lru_cache(maxsize=128)
def _firing_days(expression: str, first_year: int, stop_year: int) -> Ints:
    days = np.arange(first_year * _YEAR_S // _DAY_S, stop_year * _YEAR_S // _DAY_S)
    return days[read_cron(expression).fires_on(days)] * _DAY_S


def _firings(expression: str, first: int, stop: int) -> Ints:
    """Epoch seconds at which it fires: the latest before `first`, and all from there to `stop`."""
    days = _firing_days(expression, first // _YEAR_S - _LOOKBACK_YEARS, stop // _YEAR_S + 1)
    days = days[max(int(np.searchsorted(days, first)) - 2, 0) : np.searchsorted(days, stop)]
    daily = read_cron(expression).seconds_of_day
    if len(days) * len(daily) > MOST_FIRINGS:
        raise InputError(
            f'the schedule "{expression}" fires more than {MOST_FIRINGS:,} times, which is the '
            "limit. Replay a shorter time."
        )
    times: Ints = (days[:, None] + daily).ravel()
    return times[times < stop]


def _latest(firings: Ints, times: Ints) -> Ints:
    return np.concatenate([[_NEVER], firings])[np.searchsorted(firings, times, side="right")]


Expression = Annotated[str, AfterValidator(_has_five_fields)]


class Schedule(Frozen):
    start: Expression
    end: Expression | None = None
    duration_s: int | None = Field(default=None, ge=1, le=10**10)

    @model_validator(mode="after")
    def _closes_one_way(self) -> Self:
        if (self.end is None) == (self.duration_s is None):
            raise ValueError("a schedule needs either end or duration, and not both")
        return self

    @property
    def expressions(self) -> dict[str, str]:
        return {"start": self.start} | ({"end": self.end} if self.end else {})

    @property
    def faults(self) -> tuple[tuple[str, str], ...]:
        """Each setting that the autoscaler rejects, and why. A saved workspace may hold one."""
        return tuple(
            (name, f'"{expression}" is not a cron expression: {fault}')
            for name, expression in self.expressions.items()
            for fault in read_cron(expression).faults
        )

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


def is_never_active(schedule: Schedule | None) -> bool:
    """With a duration, a start that never comes leaves it always active instead."""
    return bool(schedule and schedule.end and not schedule.faults and never_opens(schedule))
