"""A replay as lines to draw: thinned to a screen's width, with every peak and trough kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.model import Floats
from core.scaling.kernel.hindsight import see
from core.scaling.overload import Overloads, overloads
from core.scaling.replay import Replay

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


def thinned(seconds: NDArray[Any], values: NDArray[Any], stop: int) -> Curve:
    """Thin steps to the lowest and highest value of equal stretches of time.

    Downsamplers pick among points, and so lose a step that holds through a whole stretch.
    """
    values = np.asarray(values, dtype=np.float64)
    if len(values) <= POINTS:
        return Curve(np.append(seconds, stop), np.append(values, values[-1]), is_exact=True)
    marks = np.linspace(seconds[0], stop, POINTS + 1)
    bounds = marks[::2].astype(seconds.dtype)
    firsts = np.searchsorted(seconds, bounds[:-1], side="right") - 1
    lasts = np.searchsorted(seconds, bounds[1:] - 1, side="right") - 1
    low = np.fmin(np.fmin.reduceat(values, firsts), values[lasts])
    high = np.fmax(np.fmax.reduceat(values, firsts), values[lasts])
    extremes = np.where(values[firsts] > values[lasts], [high, low], [low, high])
    return Curve((marks[:-1] + marks[1:]) / 2, extremes.T.ravel(), is_exact=False)


def serving_curve(result: Replay, first: int, stop: int) -> Curve:
    serves_from = result.history["serves_from"]
    rows = slice(
        np.searchsorted(serves_from, first, "right") - 1, np.searchsorted(serves_from, stop)
    )
    return thinned(np.maximum(serves_from[rows], first), result.history["running"][rows], stop)


def check_curves(result: Replay, check: int, first: int, stop: int) -> CheckCurves:
    rules, pieces = result.program.rules, result.pieces(first, stop)
    values = result.timeline.grid.demand[rules["signal"][check]].take(pieces.segment)
    demand = thinned(pieces.first, values, stop)
    see(rules, check, values, pieces.serving, values)
    begins, ends = overloads(result.timeline, pieces)
    if (count := len(begins)) > 1:
        apart = begins[1:] - ends[:-1] > (stop - first) // POINTS
        begins, ends = begins[np.append(True, apart)], ends[np.append(apart, True)]
    return CheckCurves(
        demand,
        thinned(pieces.first, values, stop),
        Overloads(begins, ends),
        count,
    )
