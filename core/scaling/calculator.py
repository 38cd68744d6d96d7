"""One decision by one check: a count and a steady metric in, a new count out."""

from typing import NamedTuple

import numpy as np

from core.base.model import Floats, Ints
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
    policy: Policy, index: int, count: int, metric: float, workload: Workload | None = None
) -> Decision:
    """`workload` tells how many points a source gives that returns its own samples."""
    controller = policy.controller
    new_count = int(
        controller.respond(policy, index, count, np.array([metric]), workload).new_count[0]
    )
    outcome = f"Stays at {count}" if new_count == count else f"Scales from {count} to {new_count}"
    why = controller.word_response(policy, index, count, metric, workload)
    return Decision(new_count, f"{outcome}: {why}.")


def response(
    policy: Policy, index: int, count: int, metric: float, workload: Workload | None = None
) -> Response:
    """Cover the check's band, the given metric and zero, with space around them."""
    band = policy.checks[index].band
    marks = [_within_reach(m) for m in (*(band[:2] if band else [count]), metric) if np.isfinite(m)]
    values = np.linspace(1.2 * min(0, *marks), 2 * max(*marks, 0) or 1, _CURVE_POINTS)
    return policy.controller.respond(policy, index, count, values, workload)


def telling_metric(check: Check) -> float:
    """A value at which the check has something to say."""
    if target := check.levels.get("target"):
        return float(f"{1.5 * _within_reach(target):.2g}")
    if not (band := check.band):
        return 15.0
    return band.low if np.isfinite(band.low) else band.high - 1


def _within_reach(value: float) -> float:
    return min(max(value, -_FARTHEST_MARK), _FARTHEST_MARK)
