"""A replay as lines to draw: thinned to a screen's width, with every peak and trough kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tsdownsample import NaNMinMaxDownsampler

from core.model import Floats
from core.scaling.kernel.hindsight import see
from core.scaling.replay import Replay

POINTS = 700


class Curve(NamedTuple):
    """Steps: each value holds until the next time. NaN is a gap."""

    times: Floats
    """Epoch seconds."""
    values: Floats


class CheckCurves(NamedTuple):
    demand: Curve
    metric: Curve
    shortfall: Curve
    """Demand above capacity, and zero elsewhere."""
    capacity_when_short: Floats
    """The capacity at each of `shortfall`'s times."""


def thinned(seconds: NDArray[Any], values: NDArray[Any], start: int, stop: int) -> Curve:
    """Steps at seconds after the epoch time `start`, drawn up to second `stop`."""
    return _curve(seconds, values, _extremes(seconds, values), start, stop)


def serving_curve(result: Replay, first: int, stop: int) -> Curve:
    serves_from = np.ascontiguousarray(result.history["serves_from"])
    rows = slice(
        np.searchsorted(serves_from, first, "right") - 1, np.searchsorted(serves_from, stop)
    )
    seconds = np.maximum(serves_from[rows], first)
    return thinned(seconds, result.history["running"][rows].copy(), result.timeline.start, stop)


def check_curves(result: Replay, check: int, first: int, stop: int) -> CheckCurves:
    timeline, rules = result.timeline, result.program.rules
    signal, start = rules["signal"][check], timeline.start
    seconds, segments, serving = result.pieces(first, stop)
    demand = timeline.grid.demand[signal].take(segments)
    metric = np.empty(len(demand))
    see(rules, check, demand, serving, metric)
    capacity = serving * timeline.need.capacity[signal]
    shortfall = np.fmax(demand - capacity, 0)
    kept = _extremes(seconds, shortfall)
    if len(kept) < len(seconds):
        # Keep where each kept overload ends, or it would be drawn until the next kept point.
        kept = np.union1d(kept[shortfall[kept] > 0, None] + [0, 1], kept).clip(max=len(seconds) - 1)
    return CheckCurves(
        thinned(seconds, demand, start, stop),
        thinned(seconds, metric, start, stop),
        _curve(seconds, shortfall, kept, start, stop),
        _curve(seconds, capacity, kept, start, stop).values,
    )


def _extremes(seconds: NDArray[Any], values: NDArray[Any]) -> NDArray[np.int64]:
    if len(values) <= POINTS:
        return np.arange(len(values))
    kept = NaNMinMaxDownsampler().downsample(seconds, values, n_out=POINTS)
    return np.union1d(kept.astype(np.int64), [0, len(values) - 1])


def _curve(
    seconds: NDArray[Any], values: NDArray[Any], kept: NDArray[np.int64], start: int, stop: int
) -> Curve:
    times = np.append(seconds[kept], stop).astype(np.float64) + start
    return Curve(times, values[np.append(kept, kept[-1])].astype(np.float64))
