"""Keep the last part of the recording from the search."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.base.model import Ints
from core.errors import InputError
from core.scaling.holding import LEAST_HOLD_S
from core.scaling.series import Series
from core.scaling.timeline import Timeline, prepare
from core.scaling.world import Signal, Workload, World

TRAINING_PERCENT = 70
LEAST_SPAN_S = 4 * 3600
LEAST_TRAINING_SAMPLES = 50


@dataclass(frozen=True, eq=False)
class Training:
    """All that the search may see."""

    timeline: Timeline
    length_s: int

    @property
    def step_s(self) -> float:
        return self.timeline.step_s

    @cached_property
    def scored_s(self) -> int:
        return self.timeline.totals(0, self.length_s).scored_s


def holdout_start(workload: Workload) -> int | None:
    """The epoch time at which the held-out part starts. None with too little data for one."""
    times = [_with_demand(signal, workload) for signal in workload.signals]
    start, end = min(int(one[0]) for one in times), max(int(one[-1]) for one in times)
    cut = start + (end - start) * TRAINING_PERCENT // 100
    samples = max(int(np.searchsorted(one, cut)) for one in times)
    return cut if end - start >= LEAST_SPAN_S and samples >= LEAST_TRAINING_SAMPLES else None


def _with_demand(signal: Signal, workload: Workload) -> Ints:
    """A signal's times, less any ends that its recorded count does not reach."""
    times, count = signal.series.times, workload.recorded_count
    if signal.kind != "per-instance" or not isinstance(count, Series):
        return times
    # A count that starts or ends a sample or two apart covers the signal all the same.
    slack = max(LEAST_HOLD_S, math.ceil(2 * count.step_s))
    first, stop = np.searchsorted(times, [count.times[0] - slack, count.times[-1] + slack + 1])
    return times[first:stop] if first < stop else times


def training_of(workload: Workload, world: World) -> Training:
    """Cut the samples themselves, so that no default (hold, ceiling, initial) sees the rest."""
    if not any(signal.capacity for signal in workload.signals):
        raise InputError(
            "tuning needs a capacity: the highest value per instance at which the service is "
            "still fine. Without one, nothing tells waste from overload."
        )
    cut = holdout_start(workload)
    if cut is None:
        timeline = prepare(workload, world.hold_s)
        return Training(timeline, timeline.length_s)
    count = workload.recorded_count
    earlier = workload.replace(
        signals=tuple(s.replace(series=_before(s.series, cut)) for s in workload.signals),
        recorded_count=_before(count, cut) if isinstance(count, Series) else count,
    )
    timeline = prepare(earlier, world.hold_s)
    return Training(timeline, cut - timeline.start)


def _before(series: Series, cut: int) -> Series:
    kept = int(np.searchsorted(series.times, cut))
    if not np.isfinite(series.values[:kept]).any():
        raise InputError(
            f'"{series.name}" has no value in the first {TRAINING_PERCENT}% of the time, '
            "on which the search chooses"
        )
    # The empty sample at the cut lets the last real one hold until then.
    times, values = np.append(series.times[:kept], cut), np.append(series.values[:kept], np.nan)
    return series.replace(times=times, values=values)
