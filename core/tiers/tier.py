"""One tier: its shares, what remains of its capacity, and the admission of its queue."""

from collections.abc import Sequence

import numpy as np

from core.base.codes import order_by
from core.base.model import Floats
from core.tiers.config import Allotment
from core.tiers.demand import TierDemand
from core.tiers.shares import LEAST_WEIGHT, Ledger, Shares, dominant_shares
from core.tiers.turns import Attempts, Queues, by_guarantee, without_limits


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
            by_guarantee(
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
            without_limits(queues, self.usage.sum(axis=0), tried)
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
