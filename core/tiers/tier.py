"""One tier: its shares, what remains of its capacity, and Fenzo's loop over its queue.

The loop always tries the earliest task of the bucket with the lowest share. It takes buckets in
the order of their names, so that the earlier place wins a tie.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from core.base.codes import order_by
from core.base.compiled import inlined, kernel
from core.base.model import Floats, Ints
from core.tiers.config import RESOURCES, Allotment, Amounts
from core.tiers.demand import TierDemand

NOTHING: Amounts = (0.0, 0.0, 0.0, 0.0)
NO_RESOURCE = -1
_NOBODY = -1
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


class Verdict(IntEnum):
    REFUSED = 0
    WITHIN_GUARANTEE = 1
    FROM_REMAINING = 2
    UNLIMITED = 3


class Attempts(NamedTuple):
    """The queued tasks in the order tried, with the state that each met."""

    task: Ints
    verdict: Ints
    wanted: Floats
    """Its bucket's usage, were it admitted."""
    remaining: Floats


class Queues(NamedTuple):
    """Each bucket's untried tasks are those from `head` up to `stop`. Trying one changes this."""

    size: Floats
    head: Ints
    stop: Ints
    usage: Floats


@inlined
def _try_next(queues: Queues, bucket: int, attempts: Attempts, turn: int) -> int:
    attempts.task[turn] = task = queues.head[bucket]
    queues.head[bucket] += 1
    for resource in range(queues.size.shape[1]):
        wanted = queues.usage[bucket, resource] + queues.size[task, resource]
        attempts.wanted[turn, resource] = wanted
    return int(task)


@inlined
def _enter(winners: Ints, shares: Floats, queues: Queues, bucket: int) -> None:
    """Replay a bucket's matches in a knock-out tree, whose node 1 holds the lowest share."""
    node = len(winners) // 2 + bucket
    winners[node] = bucket if queues.head[bucket] < queues.stop[bucket] else _NOBODY
    while node > 1:
        node //= 2
        left, right = winners[2 * node], winners[2 * node + 1]
        left_loses = left == _NOBODY or (right != _NOBODY and shares[right] < shares[left])
        winners[node] = right if left_loses else left


@kernel
def _by_guarantee(
    queues: Queues,
    guarantees: Floats,
    weights: Floats,
    shares: Floats,
    capacity: Floats,
    taken: Floats,
    winners: Ints,
    attempts: Attempts,
) -> None:
    """`winners` is scratch space for `_enter`: twice a power of two that holds every bucket."""
    winners[:] = _NOBODY
    for bucket in range(len(shares)):
        _enter(winners, shares, queues, bucket)
    for turn in range(len(queues.size)):
        bucket = winners[1]
        size = queues.size[_try_next(queues, bucket, attempts, turn)]
        usage, guarantee, wanted = queues.usage[bucket], guarantees[bucket], attempts.wanted[turn]
        is_within = fits = True
        for resource in range(len(size)):
            attempts.remaining[turn, resource] = capacity[resource] - taken[resource]
            is_within &= wanted[resource] <= guarantee[resource]
            fits &= size[resource] <= attempts.remaining[turn, resource]
        verdict = Verdict.FROM_REMAINING if fits else Verdict.REFUSED
        attempts.verdict[turn] = (Verdict.WITHIN_GUARANTEE if is_within else verdict).value
        if is_within or fits:
            for resource in range(len(size)):
                taken[resource] -= max(usage[resource], guarantee[resource])
                taken[resource] += max(wanted[resource], guarantee[resource])
                usage[resource] = wanted[resource]
            shares[bucket] = dominant_part(wanted, capacity)[0] / weights[bucket]
        _enter(winners, shares, queues, bucket)


@kernel
def _without_limits(queues: Queues, total: Floats, attempts: Attempts) -> None:
    """Every admission moves the total that shares are measured by, so all are taken anew."""
    for turn in range(len(queues.size)):
        bucket, lowest = _NOBODY, 0.0
        for other in range(len(queues.head)):
            if queues.head[other] < queues.stop[other]:
                share = dominant_part(queues.usage[other], total)[0]
                if bucket == _NOBODY or share < lowest:
                    bucket, lowest = other, share
        task = _try_next(queues, bucket, attempts, turn)
        attempts.verdict[turn] = Verdict.UNLIMITED.value
        for resource in range(len(total)):
            queues.usage[bucket, resource] = attempts.wanted[turn, resource]
            total[resource] += queues.size[task, resource]


class Tier:
    """A tier before any admission. Arrays have a row for each of `buckets`."""

    def __init__(self, rows: Sequence[Allotment] | None, demand: TierDemand) -> None:
        """`rows` are this tier's own, or None if no tier was ever configured."""
        self.demand = demand
        self.configured = rows is not None
        ledger, capacity = Ledger(), None
        for row in rows or ():
            if row.bucket:
                ledger.allocate(row.bucket, row.amounts)
            else:
                capacity = np.array(row.amounts, np.float64)
        self.buckets = tuple(dict.fromkeys((*demand.buckets, *ledger.allocations)))
        if rows:
            ledger.queue_in(demand.buckets[code] for code in np.unique(demand.queued.bucket))

        self.guaranteed = ledger.total
        self.capacity = ledger.total if capacity is None else capacity
        self.guarantees = ledger.amounts(self.buckets)
        self.allocation_shares = ledger.shares(self.buckets)
        self.weights = self.allocation_shares.values.clip(min=LEAST_WEIGHT)
        self.usage = np.zeros_like(self.guarantees)
        self.usage[: len(demand.buckets)] = demand.usage
        self.taken = self._taken()

    @property
    def remaining(self) -> Floats:
        """The capacity that is neither used nor reserved by a guarantee."""
        return self.capacity - self.taken

    def dominant_shares(self, usage: Floats) -> Shares:
        capacity = self.capacity if self.configured else usage.sum(axis=0)
        return dominant_shares(usage, capacity, self.weights)

    def attempts(self) -> Attempts:
        """Try the whole queue. A `task` is a place in it."""
        queued, by_name = self.demand.queued, np.array(self.buckets, object).argsort()
        bucket = by_name.argsort()[queued.bucket]
        tasks, counts = order_by(bucket), np.bincount(bucket, minlength=len(by_name))
        size, stop = np.ascontiguousarray(queued.size[tasks]), counts.cumsum()
        queues = Queues(size, stop - counts, stop, self.usage[by_name])
        tried = Attempts(*np.empty((2, len(tasks)), np.int64), *np.zeros((2, *size.shape)))
        if self.configured:
            _by_guarantee(
                queues,
                self.guarantees[by_name],
                self.weights[by_name],
                self.dominant_shares(self.usage).values[by_name],
                self.capacity,
                self.taken.copy(),
                np.empty(2 << len(by_name).bit_length(), np.int64),
                tried,
            )
        else:
            _without_limits(queues, self.usage.sum(axis=0), tried)
        return tried._replace(task=tasks[tried.task])

    def _taken(self) -> Floats:
        """Sum max(usage, guarantee) over the buckets, updating it task by task as Fenzo does.

        With fractions a plain sum differs in the last digits, which can decide an admission.
        """
        taken: Floats = np.maximum(self.usage, self.guarantees).sum(axis=0)
        drifts = self.demand.can_drift | (self.guarantees % 1 > 0).any(axis=0)
        for resource in np.flatnonzero(drifts).tolist():
            guarantees = self.guarantees[:, resource].take(self.demand.running.bucket)
            terms = np.maximum(self.demand.usage_steps(resource), guarantees[:, None])
            terms[:, 0] *= -1
            taken[resource] = np.append(self.guaranteed[resource], terms).cumsum()[-1]
        return taken
