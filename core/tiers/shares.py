"""Fenzo's two shares: of a tier's guarantees, and of its capacity."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from core.base.compiled import inlined, kernel
from core.base.model import Floats, Ints
from core.tiers.config import RESOURCES, Amounts

NOTHING: Amounts = (0.0, 0.0, 0.0, 0.0)
NO_RESOURCE = -1
LEAST_WEIGHT = 0.0001
_TOKEN_SHARE = 0.001


class Shares(NamedTuple):
    values: Floats
    set_by: Ints
    """Each share's place in RESOURCES, or NO_RESOURCE where a special case sets it."""


class Ledger:
    """The allocations of one tier's buckets, with Fenzo's running totals."""

    def __init__(self) -> None:
        self.allocations: dict[str, Amounts] = {}
        self.total = np.zeros(len(RESOURCES))

    def allocate(self, bucket: str, amounts: Amounts) -> None:
        """Set or replace an allocation. Replacing leaves Fenzo's rounding errors in the totals."""
        self.total = self.total - self.allocations.get(bucket, NOTHING) + amounts
        self.allocations[bucket] = amounts

    def queue_in(self, buckets: Iterable[str]) -> None:
        """Queuing a task registers its bucket, with nothing allocated if it is new."""
        for bucket in buckets:
            self.allocations.setdefault(bucket, NOTHING)

    def amounts(self, buckets: Sequence[str]) -> Floats:
        rows = [self.allocations.get(bucket, NOTHING) for bucket in buckets]
        return np.array(rows, np.float64).reshape(-1, len(RESOURCES))

    def shares(self, buckets: Sequence[str]) -> Shares:
        """Give each bucket's allocation share: its largest part of any resource's total."""
        if not self.allocations:
            return Shares(np.ones(len(buckets)), np.full(len(buckets), NO_RESOURCE))
        counted = self.total >= 1
        parts = np.where(counted, self.amounts(buckets) / self.total.clip(min=1), _TOKEN_SHARE)
        values, set_by = dominant_shares(parts, np.ones(len(RESOURCES)), 1.0)
        registered = np.array([bucket in self.allocations for bucket in buckets], np.bool_)
        stranger = _TOKEN_SHARE if self.total[0] < 1000 else 1 / self.total[0]
        return Shares(
            np.where(registered, values, stranger),
            np.where(registered & counted[set_by], set_by, NO_RESOURCE),
        )


@inlined
def dominant_part(usage: Floats, capacity: Floats) -> tuple[float, int]:
    """The largest part of any resource's capacity that is in use, and that resource."""
    largest, set_by = 0.0, NO_RESOURCE
    for resource in range(len(usage)):
        # Fenzo takes raw usage for the share of a resource that has no capacity.
        part = usage[resource] / (capacity[resource] if capacity[resource] > 0 else 1.0)
        if part > largest:
            largest, set_by = part, resource
    return largest, set_by


@kernel
def _fill_parts(usage: Floats, capacity: Floats, parts: Shares) -> None:
    for row in range(len(usage)):
        parts.values[row], parts.set_by[row] = dominant_part(usage[row], capacity)


def dominant_shares(usage: Floats, capacity: Floats, weights: Floats | float) -> Shares:
    """Give each row of usage its largest part of the capacity, over its weight."""
    parts = Shares(np.empty(len(usage)), np.empty(len(usage), np.int64))
    _fill_parts(np.ascontiguousarray(usage), capacity, parts)
    return Shares(parts.values / weights, parts.set_by)
