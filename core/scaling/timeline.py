"""Turn recorded signals into demand over time. Done once, however many policies are replayed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.base.compiled import kernel
from core.base.model import Bools, Floats, Ints
from core.base.wording import number, span
from core.errors import InputError
from core.scaling.holding import expiries, prevailing_step_s
from core.scaling.kernel.layout import UNSCORED, Grid, Need, Seconds
from core.scaling.policy import MOST_INSTANCES
from core.scaling.series import Series
from core.scaling.world import Signal, Workload, why_count_is_needed

LONGEST_SPAN_S = 50 * 365 * 86400
_SEGMENTS_PER_BLOCK = 24


class Totals(NamedTuple):
    """The sums over a stretch of time that no policy affects."""

    scored_s: int
    needed: int
    without_data_s: int
    demand: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Timeline:
    workload: Workload
    start: int
    """The epoch time of second 0."""
    grid: Grid
    need: Need
    ceilings: tuple[float, ...]

    @cached_property
    def length_s(self) -> int:
        return int(self.grid.edges[-1])

    @property
    def is_scored(self) -> bool:
        return len(self.need.needed) > 0

    @cached_property
    def step_s(self) -> float:
        """The prevailing step of the coarsest signal."""
        return max(prevailing_step_s(signal.series.times) for signal in self.workload.signals)

    @cached_property
    def first_demand(self) -> tuple[float, ...]:
        return tuple(float(row[np.isnan(row).argmin()]) for row in self.grid.demand)

    @cached_property
    def whole(self) -> Totals:
        return self.totals(0, self.length_s)

    def segments_at(self, seconds: Ints) -> Ints:
        return holding(self.grid.edges, seconds)

    def totals(self, first: int, stop: int) -> Totals:
        demand = np.zeros(len(self.grid.demand))
        scored_s, needed, without_data_s = _sum_up(self.grid, self.need, first, stop, demand)
        return Totals(scored_s, needed, without_data_s, tuple(demand.tolist()))


def holding(seconds: NDArray[Any], times: NDArray[Any]) -> Ints:
    """The step that holds at each time. With two dtypes, NumPy would convert all of `seconds`."""
    return np.searchsorted(seconds, times.astype(seconds.dtype), side="right") - 1


def prepare(workload: Workload, hold_s: int | None = None) -> Timeline:
    signals = workload.signals
    start = min(int(signal.series.times[0]) for signal in signals)
    stop = max(int(signal.series.times[-1]) for signal in signals) + 1
    if stop - start > LONGEST_SPAN_S:
        raise InputError(
            f"the signals span {span(stop - start)}, and the limit is 50 years. "
            "Does one file count seconds from zero, and another use dates?"
        )
    held = [_held(s.series.times, _demand(s, workload, hold_s), hold_s, stop) for s in signals]
    edges = _edges([times for times, _ in held], start, stop)
    demand = np.empty((len(signals), len(edges) - 1))
    sampled = np.empty(demand.shape, np.bool_)
    for signal, steps, row, is_sample in zip(signals, held, demand, sampled, strict=True):
        _look_up(*steps, edges, row, is_sample)
        if np.isnan(row).all():
            raise InputError(_why_empty(signal, workload.recorded_count))
    usual_step = signals[0].series.step_s
    if len(edges) > 1.1 * len(signals[0].series.times) or not usual_step:
        usual_step = (stop - start) / len(edges)
    per_second = int(2**32 / max(usual_step, 1)) + 1
    grid = Grid((edges - start).astype(np.int32), demand, sampled, per_second)
    ceilings = tuple(ceiling_of(signal) for signal in signals)
    return Timeline(workload, start, grid, _need(signals, grid), ceilings)


def ceiling_of(signal: Signal) -> float:
    if signal.ceiling is not None:
        return signal.ceiling
    is_percent = signal.kind == "per-instance" and signal.series.unit == "%"
    return 100.0 if is_percent and not (signal.series.values > 100).any() else math.inf


def _held(times: Ints, values: Floats, hold_s: int | None, stop: int) -> tuple[Ints, Floats]:
    """The samples, with an empty one wherever one runs out."""
    samples, seconds = expiries(times, hold_s, stop)
    if not len(samples):
        return times, values
    return np.insert(times, samples + 1, seconds), np.insert(values, samples + 1, np.nan)


def _edges(of_signals: list[Ints], start: int, stop: int) -> Ints:
    """Every second at which some sample arrives or expires, and then `stop`."""
    changes: list[Ints] = []
    for times in of_signals:
        if not any(np.array_equal(times, other) for other in changes):
            changes.append(times)
    if len(changes) == 1:
        return np.append(changes[0], stop)
    merged = np.sort(np.concatenate([*changes, [stop]]), kind="stable")
    return merged[np.diff(merged, prepend=start - 1) > 0]


def _demand(signal: Signal, workload: Workload, hold_s: int | None) -> Floats:
    if signal.kind != "per-instance":
        return signal.series.values
    recorded, times = workload.recorded_count, signal.series.times
    if recorded is None:
        raise InputError(why_count_is_needed(signal.name))
    if isinstance(recorded, Series):
        counts = np.empty(len(times))
        stop = max(int(times[-1]), int(recorded.times[-1])) + 1
        steps = _held(recorded.times, recorded.values, hold_s, stop)
        _look_up(*steps, times, counts, np.empty(len(times), np.bool_))
    else:
        counts = np.array(float(recorded))
    with np.errstate(over="ignore"):
        demand: Floats = signal.series.values * np.where(counts > 0, counts, np.nan)
    if (np.isinf(demand) & np.isfinite(signal.series.values)).any():
        raise InputError(f'"{signal.name}" times the recorded count is too large to be a number')
    return demand


def _why_empty(signal: Signal, recorded: Series | int | None) -> str:
    if not np.isfinite(signal.series.values).any():
        return f'"{signal.name}" has no value at all: every sample is empty'
    cause = f'"{signal.name}" has no sample at a time when the recorded count is above zero'
    if not isinstance(recorded, Series):
        return cause
    measured, counted = (
        " to ".join(np.datetime_as_string(one.times[[0, -1]].astype("M8[s]"), "m", "UTC"))
        for one in (signal.series, recorded)
    )
    return f"{cause}. It runs from {measured}, and the count from {counted}."


def _need(signals: tuple[Signal, ...], grid: Grid) -> Need:
    capacity = np.array([signal.capacity or np.nan for signal in signals])
    if np.isnan(capacity).all():
        return Need(np.empty(0, np.int32), capacity, np.empty(0, np.int32), 0)
    for signal, row in zip(signals, grid.demand, strict=True):
        largest = max(np.nanmax(row), -np.nanmin(row))
        if signal.capacity and largest > MOST_INSTANCES * signal.capacity:
            raise InputError(
                f'"{signal.name}" reaches {number(largest)}, which at a capacity of '
                f"{number(signal.capacity)} needs over a billion instances. Are both in one unit?"
            )
    length_s, segments = int(grid.edges[-1]), len(grid.edges) - 1
    shift = round(math.log2(_SEGMENTS_PER_BLOCK * length_s / segments))
    block_peak = np.full((length_s >> shift) + 1, -UNSCORED, np.int32)
    need = Need(np.empty(segments, np.int32), capacity, block_peak, shift)
    _fill_need(grid, need)
    return need


@kernel
def _look_up(times: Ints, values: Floats, seconds: Ints, held: Floats, is_sample: Bools) -> None:
    """Find the latest value at each of the ascending `seconds`, and whether it is new there."""
    sample = -1
    for at in range(len(held)):
        while sample + 1 < len(times) and times[sample + 1] <= seconds[at]:
            sample += 1
        held[at] = values[sample] if sample >= 0 and np.isfinite(values[sample]) else np.nan
        is_sample[at] = times[sample] == seconds[at]


@kernel
def _fill_need(grid: Grid, need: Need) -> None:
    edges: Seconds = grid.edges
    for segment in range(len(need.needed)):
        most = -np.inf
        for signal in range(len(need.capacity)):
            instances = np.ceil(grid.demand[signal, segment] / need.capacity[signal])
            most = instances if instances > most else most
        needed = int(most) if most > -np.inf else UNSCORED
        need.needed[segment] = needed
        last_block = (edges[segment + 1] - 1) >> need.block_shift
        for block in range(edges[segment] >> need.block_shift, last_block + 1):
            need.block_peak[block] = max(need.block_peak[block], needed)


@kernel
def _sum_up(grid: Grid, need: Need, first: int, stop: int, demand: Floats) -> tuple[int, int, int]:
    scored_s = needed = without_data_s = 0
    for segment in range(len(grid.edges) - 1):
        length = max(min(grid.edges[segment + 1], stop) - max(grid.edges[segment], first), 0)
        if len(need.needed) and need.needed[segment] != UNSCORED:
            scored_s += length
            needed += need.needed[segment] * length
        lacking = False
        for signal in range(len(demand)):
            value = grid.demand[signal, segment]
            lacking |= np.isnan(value)
            demand[signal] += 0.0 if np.isnan(value) else value * length
        without_data_s += lacking * length
    return scored_s, needed, without_data_s
