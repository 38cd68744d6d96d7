"""Choose among marked candidates. Functions return places in `marks`, best first."""

import numpy as np

from core.model import Floats, Ints
from core.scaling.kernel.layout import Records
from core.scaling.tuning.limits import MARGIN
from core.scaling.tuning.space import Rows

SAFE_UNSERVED = 0.001
TIE = 0.01
"""Wastes this close, as a share of the current policy's, count as equal."""
_SIMILAR_FLAPPING = 1.1


def front(cost: Floats, risk: Floats) -> Ints:
    """Those that no other beats on both counts, cheapest first."""
    order = np.lexsort((risk, cost))
    safest_before = np.minimum.accumulate(np.append(np.inf, risk[order]))[:-1]
    return order[risk[order] < safest_before]


def frontier(marks: Records, most: int | None = None) -> Ints:
    """Cost against unserved demand; with `most`, thinned evenly along the curve as it is drawn."""
    places = front(marks["hours"], np.where(marks["flapping"] > 0, np.inf, marks["unserved"]))
    if most is None or len(places) <= most:
        return places
    cost, risk = np.log(marks["hours"][places] + 1e-9), np.log(marks["unserved"][places] + 1e-7)
    steps = np.diff(cost) / np.ptp(cost) - np.diff(risk) / np.ptp(risk)
    along = np.append(0, np.cumsum(steps))
    return places[np.unique(np.searchsorted(along, np.linspace(0, along[-1], most)))]


def least_waste(marks: Records) -> Ints:
    passing = np.flatnonzero(marks["strict"] <= 0)
    return passing[np.argsort(marks["waste"][passing], kind="stable")]


def safest(marks: Records, current: np.void) -> Ints:
    """At no more than today's cost."""
    places = np.flatnonzero((marks["hours"] <= current["hours"]) & (marks["flapping"] <= 0))
    keys = [marks[name][places] for name in ("reversals", "hours", "overload_s", "unserved")]
    return places[np.lexsort(keys)]


def cheapest_safe(marks: Records) -> Ints:
    """Under `SAFE_UNSERVED`, and by a margin if any is."""
    places = np.flatnonzero((marks["unserved"] < SAFE_UNSERVED) & (marks["flapping"] <= 0))
    is_close = marks["unserved"][places] > MARGIN * SAFE_UNSERVED
    return places[np.lexsort((marks["reversals"][places], marks["hours"][places], is_close))]


def recommended(marks: Records, rows: Rows, home: Rows, current: np.void) -> int | None:
    """The least waste. Ties go to less flapping, then fewer changes, then less risk."""
    passing = least_waste(marks)
    if not len(passing):
        return None
    waste = marks["waste"][passing]
    tied = passing[waste <= waste[0] + TIE * current["waste"]]
    reversals = marks["reversals"][tied]
    tied = tied[reversals <= _SIMILAR_FLAPPING * reversals.min()]
    moves = np.abs(rows[tied] - home)
    keys = moves.sum(axis=1), marks["waste"][tied], marks["unserved"][tied], (moves > 0).sum(axis=1)
    return int(tied[np.lexsort(keys)[0]])
