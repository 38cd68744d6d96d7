"""One tier: its shares, what remains of its capacity, and the admission of its queue."""

import heapq
from collections.abc import Iterator, Sequence
from enum import IntEnum
from operator import add, le, sub, truediv
from typing import NamedTuple

import numpy as np

from core.model import Floats
from core.tiers.config import RESOURCES, Allotment
from core.tiers.demand import TierDemand, places_by_code
from core.tiers.shares import (
    LEAST_WEIGHT,
    Ledger,
    Shares,
    divisors,
    dominant_shares,
)


class Verdict(IntEnum):
    REFUSED = 0
    WITHIN_GUARANTEE = 1
    FROM_REMAINING = 2
    UNLIMITED = 3


class Attempt(NamedTuple):
    """One queued task's turn, with the state that it met."""

    task: int
    """Its place in the tier's queue."""
    verdict: Verdict
    wanted: Sequence[float]
    """Its bucket's usage, were it admitted."""
    remaining: Sequence[float]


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

    def attempts(self) -> Iterator[Attempt]:
        """Try the whole queue: always the earliest task of the bucket with the lowest share."""
        queues = places_by_code(self.demand.queued.bucket, len(self.buckets))
        untried = [queue[::-1].tolist() for queue in queues]
        return self._by_guarantee(untried) if self.configured else self._unlimited(untried)

    def _taken(self) -> Floats:
        """Total max(usage, guarantee) as Fenzo does: a task at a time, old term out, new one in.

        With fractions a plain sum differs in the last digits, and fitting has no tolerance.
        """
        taken: Floats = np.maximum(self.usage, self.guarantees).sum(axis=0)
        drifts = self.demand.can_drift | (self.guarantees % 1 > 0).any(axis=0)
        for resource in np.flatnonzero(drifts).tolist():
            guarantees = self.guarantees[:, resource].take(self.demand.running.bucket)
            terms = np.maximum(self.demand.usage_steps(resource), guarantees[:, None])
            terms[:, 0] *= -1
            taken[resource] = np.append(self.guaranteed[resource], terms).cumsum()[-1]
        return taken

    def _by_guarantee(self, untried: list[list[int]]) -> Iterator[Attempt]:
        # Each step needs the one before, and on four numbers plain floats beat NumPy.
        sizes, usages = self.demand.queued.size.tolist(), self.usage.tolist()
        guarantees, weights = self.guarantees.tolist(), self.weights.tolist()
        capacity, scale = self.capacity.tolist(), divisors(self.capacity).tolist()
        taken, remaining = self.taken.tolist(), self.remaining.tolist()
        terms = np.maximum(self.usage, self.guarantees).tolist()
        shares = self.dominant_shares(self.usage).values.tolist()
        turns = [(shares[at], name, at) for at, name in enumerate(self.buckets) if untried[at]]
        heapq.heapify(turns)

        while turns:
            _, name, bucket = turns[0]
            task = untried[bucket].pop()
            size, guarantee = sizes[task], guarantees[bucket]
            wanted = [*map(add, usages[bucket], size)]
            if all(map(le, wanted, guarantee)):
                verdict, term = Verdict.WITHIN_GUARANTEE, guarantee
            elif all(map(le, size, remaining)):
                verdict, term = Verdict.FROM_REMAINING, [*map(max, wanted, guarantee)]
            else:
                verdict = Verdict.REFUSED
            yield Attempt(task, verdict, wanted, remaining)

            if verdict:
                taken = [*map(add, map(sub, taken, terms[bucket]), term)]
                remaining = [*map(sub, capacity, taken)]
                usages[bucket], terms[bucket] = wanted, term
            if not untried[bucket]:
                heapq.heappop(turns)
            elif verdict:
                share = max(map(truediv, wanted, scale)) / weights[bucket]
                heapq.heapreplace(turns, (share, name, bucket))

    def _unlimited(self, untried: list[list[int]]) -> Iterator[Attempt]:
        """Every admission moves the total that shares are measured by, so all are taken anew."""
        waiting = sorted((name, at) for at, name in enumerate(self.buckets) if untried[at])
        buckets = [at for _, at in waiting]
        usage, total = self.usage[buckets].T.copy(), self.usage.sum(axis=0)
        nothing = [0.0] * len(RESOURCES)
        for _ in range(len(self.demand.queued.row)):
            turn = (usage / divisors(total)[:, None]).max(axis=0).argmin()
            queue = untried[buckets[turn]]
            task = queue.pop()
            usage[:, turn] += self.demand.queued.size[task]
            total += self.demand.queued.size[task]
            yield Attempt(task, Verdict.UNLIMITED, usage[:, turn].tolist(), nothing)
            if not queue:
                usage[:, turn] = np.inf
