"""Choose among marked candidates. Functions return places in `marks`, best first."""

import numpy as np

from core.base.model import Bools, Floats, Ints
from core.scaling.kernel.layout import Records

SAFE_UNSERVED = 0.001
_SAFE_MARGIN = 0.75
TIE = 0.01
"""Wastes this close, as a share of the current policy's, count as equal."""
CALM_TIE = 0.06
"""The share of the saving that may go to avoid flapping far more than today."""
_CALM_BILL = 0.05
"""The most that this may add to the new bill, as a share."""
_SIMILAR_RISK = 2
_SIMILAR_FLAPPING = 1.1


def front(cost: Floats, risk: Floats) -> Ints:
    """Those that no other beats on both counts, cheapest first."""
    order = np.lexsort((risk, cost))
    safest_before = np.minimum.accumulate(np.append(np.inf, risk[order]))[:-1]
    return order[risk[order] < safest_before]


def is_allowed(marks: Records) -> Bools:
    """Whatever its cost and risk."""
    allowed: Bools = (marks["excess_reversals"] <= 0) & (marks["excess_in_a_surge"] <= 0)
    return allowed


def frontier(marks: Records, most: int | None = None) -> Ints:
    """Cost against unserved demand; with `most`, thinned evenly along the curve as it is drawn."""
    places = front(marks["hours"], np.where(is_allowed(marks), marks["unserved"], np.inf))
    if most is None or len(places) <= most:
        return places
    cost, risk = np.log(marks["hours"][places] + 1e-9), np.log(marks["unserved"][places] + 1e-7)
    steps = np.diff(cost) / np.ptp(cost) - np.diff(risk) / np.ptp(risk)
    along = np.append(0, np.cumsum(steps))
    return places[np.unique(np.searchsorted(along, np.linspace(0, along[-1], most)))]


def least_waste(marks: Records) -> Ints:
    """Of those that keep to the limits with a margin."""
    passing = np.flatnonzero(marks["excess_with_margin"] <= 0)
    return passing[np.argsort(marks["waste"][passing], kind="stable")]


def safest(marks: Records, current: np.void) -> Ints:
    """At no more than today's cost and overload, and as well tested as a recommendation."""
    is_no_worse = (marks["hours"] <= current["hours"]) & (marks["excess_with_margin"] <= 0)
    places = np.flatnonzero(is_no_worse & (marks["overload_s"] <= current["overload_s"]))
    return _by(marks, places, "unserved", "overload_s", "hours", "reversals", "settings_changed")


def cheapest_safe(marks: Records) -> Ints:
    """Under `SAFE_UNSERVED`, and with a margin in most cuts if any is."""
    is_within = is_allowed(marks) & (marks["excess_over_own_limits"] <= 0)
    places = np.flatnonzero((marks["unserved"] < SAFE_UNSERVED) & is_within)
    clear = places[marks["usually_unserved"][places] <= _SAFE_MARGIN * SAFE_UNSERVED]
    return _by(marks, clear if len(clear) else places, "hours", "reversals", "settings_changed")


def most_tied_waste(best: np.void, current: np.void) -> float:
    """The most that a candidate may waste, and still tie with the least wasteful one."""
    # Against a very wasteful policy, a small share of the saving is a large one of the new bill.
    for_calm = min(CALM_TIE * (current["waste"] - best["waste"]), _CALM_BILL * best["hours"])
    return float(best["waste"] + max(TIE * current["waste"], for_calm if best["flaps_more"] else 0))


def recommended(marks: Records, current: np.void) -> Ints:
    """The least waste. Ties go to less flapping, then fewer changes, then less risk."""
    passing = least_waste(marks)
    if not len(passing):
        return passing
    best, close = marks[passing[0]], _cheapest(marks, passing, current)
    # A candidate that leaves far more unserved than the others is not tied with them.
    similar = _SIMILAR_RISK * marks["unserved"][close].min() + TIE * current["unserved"]
    tied = _calmest(marks, close[marks["unserved"][close] <= similar])
    if marks["flaps_more"][tied].all():
        # All of them flap far more than today, so allow a little more waste for a calmer one.
        wider = passing[marks["waste"][passing] <= most_tied_waste(best, current)]
        wider = wider[marks["unserved"][wider] <= similar + CALM_TIE * current["unserved"]]
        calm = wider[marks["flaps_more"][wider] == 0]
        halving = wider[marks["reversals"][wider] <= marks["reversals"][tied].min() / 2]
        # Take the cheapest that is calm or, if none is, one that reverses half as often.
        if len(calmer := _cheapest(marks, calm, current) if len(calm) else halving):
            tied = _calmest(marks, calmer)
    return _by(marks, tied, "settings_changed", "unserved", "waste")


def offers(marks: Records, current: np.void) -> Ints:
    """The best for each of the three aims that has any."""
    aims = recommended(marks, current), safest(marks, current), cheapest_safe(marks)
    return np.concatenate([places[:1] for places in aims])


def _cheapest(marks: Records, places: Ints, current: np.void) -> Ints:
    waste = marks["waste"][places]
    return np.extract(waste <= waste.min() + TIE * current["waste"], places)


def _calmest(marks: Records, places: Ints) -> Ints:
    reversals = marks["reversals"][places]
    return np.extract(reversals <= _SIMILAR_FLAPPING * reversals.min(), places)


def _by(marks: Records, places: Ints, *names: str) -> Ints:
    """Sort by these marks, then by nearness to today's settings."""
    keys = [marks[name][places] for name in (*names, "steps_from_today")]
    return places[np.lexsort(keys[::-1])]
