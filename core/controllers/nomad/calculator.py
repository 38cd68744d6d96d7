"""One decision by one check: a count and a steady metric in, a new count out."""

from typing import NamedTuple

import numpy as np

from core.base.model import Floats, Ints
from core.controllers.nomad.program import most_points, strategy_fields
from core.controllers.nomad.reasons import reason
from core.controllers.nomad.strategies import TargetValue, Threshold
from core.scaling.kernel.hindsight import vote_on
from core.scaling.kernel.layout import NONE, RULE, VOTE, Records
from core.scaling.policy import Check, Policy
from core.scaling.world import Workload

_CURVE_POINTS = 600
# The span of the curve must itself be a finite number.
_FARTHEST_MARK = 1e307


class Decision(NamedTuple):
    new_count: int
    sentence: str


class Response(NamedTuple):
    """The new count for a range of the metric."""

    metric: Floats
    new_count: Ints
    unclamped: Ints


def decide(
    policy: Policy, check: Check, count: int, metric: float, workload: Workload | None = None
) -> Decision:
    """`workload` tells how many points a source gives that returns its own samples."""
    votes = _votes(policy, check, count, np.array([metric]), workload)
    new_count, why = int(_acted_on(votes, "capped", count)[0]), reason(check, votes[0], count)
    if new_count != count:
        return Decision(new_count, f"Scales from {count} to {new_count}: {why}.")
    if votes["direction"][0] == NONE and votes["raw"][0] != count:
        low, high = band(check) or (metric, metric)
        why += ", but " + ("that is in the dead band" if low <= metric <= high else "a clamp is 0")
    return Decision(count, f"Stays at {count}: {why}.")


def response(
    policy: Policy, check: Check, count: int, metric: float, workload: Workload | None = None
) -> Response:
    """Cover the check's band, the given metric and zero, with space around them."""
    marks = [mark for mark in (*(band(check) or (count,)), metric) if np.isfinite(mark)]
    marks = list(map(_within_reach, marks))
    values = np.linspace(1.2 * min(0, *marks), 2 * max(*marks, 0) or 1, _CURVE_POINTS)
    votes = _votes(policy, check, count, values, workload)
    return Response(values, _acted_on(votes, "capped", count), _acted_on(votes, "raw", count))


def telling_metric(check: Check) -> float:
    """A value at which the check has something to say."""
    if isinstance(check.strategy, TargetValue):
        return float(f"{1.5 * _within_reach(check.strategy.target or 1):.2g}")
    lower, upper = band(check) or (15, 0)
    return float(lower if np.isfinite(lower) else upper - 1)


def band(check: Check) -> tuple[float, float] | None:
    """The dead band of `target-value`, or the bounds of `threshold`."""
    settings = check.strategy
    if isinstance(settings, TargetValue):
        scale = settings.target or 1
        low, high = sorted([scale * (1 - settings.threshold), scale * (1 + settings.threshold)])
        return low, high
    if isinstance(settings, Threshold):
        _, (_, _, lower, upper, _) = strategy_fields(check)
        return lower, upper
    return None


def _rule_of(check: Check) -> Records:
    """A `RULE` with the strategy's settings, bound to no signal."""
    whole, real = strategy_fields(check)
    unbound = len(RULE.names or ()) - len(whole) - len(real) - 1
    return np.array([(*whole, *[0] * unbound, *real, np.inf)], RULE)


def _within_reach(value: float) -> float:
    return min(max(value, -_FARTHEST_MARK), _FARTHEST_MARK)


def _votes(
    policy: Policy, check: Check, count: int, values: Floats, workload: Workload | None
) -> Records:
    votes = np.zeros(len(values), VOTE)
    votes["value"] = values
    vote_on(_rule_of(check), count, policy.min, policy.max, most_points(check, workload), votes)
    return votes


def _acted_on(votes: Records, field: str, count: int) -> Ints:
    return np.where(votes["direction"] == NONE, count, votes[field])
