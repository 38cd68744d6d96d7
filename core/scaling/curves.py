"""A replay as lines to draw: thinned to a screen's width, with every peak and trough kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.base.model import Floats, Ints
from core.scaling.kernel.lookups import see
from core.scaling.overload import Overloads, overloads
from core.scaling.replay import Replay
from core.scaling.timeline import holding

POINTS = 560


class Curve(NamedTuple):
    """Values over seconds; NaN is a gap."""

    seconds: NDArray[Any]
    values: Floats
    is_exact: bool
    """Each value holds until the next second. Otherwise they are evenly spaced extremes."""


class CheckCurves(NamedTuple):
    demand: Curve
    metric: Curve
    overloads: Overloads
    """Runs closer together than the eye can tell are joined."""
    overload_count: int


class _Steps(NamedTuple):
    """From each of `seconds` to the next, a value stays between its low and its high."""

    seconds: NDArray[Any]
    lows: NDArray[Any]
    highs: NDArray[Any]

    def over(self, cuts: NDArray[Any], stop: int) -> "_Steps":
        """The extremes from each cut to the next. A month of samples is read, and never copied."""
        firsts = holding(self.seconds, cuts)
        lasts = holding(self.seconds, np.append(cuts[1:], stop) - 1)
        lows, highs = (
            pick(pick.reduceat(values[: lasts[-1] + 1], firsts), values[lasts]).astype(np.float64)
            for pick, values in ((np.fmin, self.lows), (np.fmax, self.highs))
        )
        return _Steps(cuts, lows, highs)

    def curve(self, first: int, stop: int) -> Curve:
        bounds = _bounds(first, stop)
        _, lows, highs = self.over(bounds, stop)
        ends = self.lows[holding(self.seconds, np.append(bounds, stop - 1))]
        extremes = np.where(ends[:-1] > ends[1:], [highs, lows], [lows, highs])
        marks = np.linspace(first, stop, POINTS + 1)
        return Curve((marks[:-1] + marks[1:]) / 2, extremes.T.ravel(), is_exact=False)


def thinned(seconds: NDArray[Any], values: NDArray[Any], first: int, stop: int) -> Curve:
    """Thin steps to the lowest and highest value of equal stretches of time.

    Downsamplers pick among points, and so lose a step that holds through a whole stretch.
    """
    rows = _rows(seconds, first, stop)
    if rows.stop - rows.start > POINTS:
        return _Steps(seconds, values, values).curve(first, stop)
    held = np.append(values[rows], values[rows][-1]).astype(np.float64)
    return Curve(np.append(np.maximum(seconds[rows], first), stop), held, is_exact=True)


def serving_curve(result: Replay, first: int, stop: int) -> Curve:
    return thinned(result.history["serves_from"], result.history["serving"], first, stop)


def starting_curve(result: Replay, first: int, stop: int) -> Curve:
    """The instances that are billed, and do not serve yet."""
    billed_from, serves_from = result.history["second"] + 1, result.history["serves_from"]
    changes = [times[_rows(times, first, stop)] for times in (billed_from, serves_from)]
    seconds = np.unique(np.concatenate(changes).clip(first))
    return thinned(seconds, result.billed_at(seconds) - result.serving_at(seconds), first, stop)


def pending_curve(result: Replay, first: int, stop: int) -> Curve:
    """The instances that have no room."""
    history = result.history
    return thinned(history["second"] + 1, history["decided"] - history["running"], first, stop)


def check_curves(result: Replay, check: int, first: int, stop: int) -> CheckCurves:
    grid = result.timeline.grid
    demand = grid.demand[result.program.rules["signal"][check]]
    begins, ends = overloads(result, first, stop)
    if (count := len(begins)) > 1:
        apart = begins[1:] - ends[:-1] > (stop - first) // POINTS
        begins, ends = begins[np.append(True, apart)], ends[np.append(apart, True)]
    return CheckCurves(
        thinned(grid.edges, demand, first, stop),
        _metric_curve(result, check, _Steps(grid.edges, demand, demand), first, stop),
        Overloads(begins, ends),
        count,
    )


def _metric_curve(result: Replay, check: int, demand: _Steps, first: int, stop: int) -> Curve:
    """While one count serves, the metric's extremes are those of the demand, seen through it."""
    serves_from = result.history["serves_from"]
    samples, recounts = (
        times[_rows(times, first, stop)] for times in (demand.seconds, serves_from)
    )
    is_exact = len(samples) + len(recounts) <= POINTS
    cuts = np.sort(np.append(samples if is_exact else _bounds(first, stop), recounts).clip(first))
    metric = demand.over(cuts := cuts[np.diff(cuts, prepend=first - 1) > 0], stop)
    serving = result.serving_at(cuts)
    for values in (metric.lows, metric.highs):
        see(result.program.rules, check, values, serving)
    return thinned(cuts, metric.lows, first, stop) if is_exact else metric.curve(first, stop)


def _bounds(first: int, stop: int) -> Ints:
    return np.linspace(first, stop, POINTS // 2, endpoint=False).astype(np.int64)


def _rows(seconds: NDArray[Any], first: int, stop: int) -> slice:
    earliest, latest = holding(seconds, np.array([first, stop - 1])).tolist()
    return slice(earliest, latest + 1)
