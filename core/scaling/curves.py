"""A replay as lines to draw: thinned to a screen's width, with every peak and trough kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tsdownsample import NaNMinMaxDownsampler

from core.model import Floats
from core.scaling.kernel.hindsight import see
from core.scaling.overload import Overloads, overloads
from core.scaling.replay import Replay

POINTS = 600


class Curve(NamedTuple):
    """Steps: each value holds until the next second. NaN is a gap."""

    seconds: NDArray[Any]
    values: Floats


class CheckCurves(NamedTuple):
    demand: Curve
    metric: Curve
    overloads: Overloads
    """Runs closer together than the eye can tell are joined."""


def thinned(seconds: NDArray[Any], values: NDArray[Any], stop: int) -> Curve:
    kept = np.arange(len(values))
    if len(values) > POINTS:
        extremes = NaNMinMaxDownsampler().downsample(seconds, values, n_out=POINTS)
        kept = np.union1d(extremes.astype(np.int64), kept[[0, -1]])
    return Curve(np.append(seconds[kept], stop), values[np.append(kept, kept[-1])].astype(float))


def serving_curve(result: Replay, first: int, stop: int) -> Curve:
    serves_from = result.history["serves_from"]
    rows = slice(
        np.searchsorted(serves_from, first, "right") - 1, np.searchsorted(serves_from, stop)
    )
    seconds, serving = np.maximum(serves_from[rows], first), result.history["running"][rows]
    if len(seconds) <= POINTS:
        return thinned(seconds, serving, stop)
    # A count can hold for days. Thinning keeps a stretch's extremes and not its last value, so
    # that value is repeated in every stretch.
    marks = np.linspace(first, stop - 1, POINTS // 2).astype(np.int64)
    seconds = np.sort(np.concatenate([seconds, marks]), kind="stable")
    return thinned(seconds, result.serving_at(seconds), stop)


def check_curves(result: Replay, check: int, first: int, stop: int) -> CheckCurves:
    rules, pieces = result.program.rules, result.pieces(first, stop)
    demand = result.timeline.grid.demand[rules["signal"][check]].take(pieces.segment)
    metric = np.empty(len(demand))
    see(rules, check, demand, pieces.serving, metric)
    begins, ends = overloads(result.timeline, pieces)
    if len(begins) > 1:
        apart = begins[1:] - ends[:-1] > (stop - first) // POINTS
        begins, ends = begins[np.append(True, apart)], ends[np.append(apart, True)]
    return CheckCurves(
        thinned(pieces.first, demand, stop),
        thinned(pieces.first, metric, stop),
        Overloads(begins, ends),
    )
