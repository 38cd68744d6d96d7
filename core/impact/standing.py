"""A job's standing in its tier, by its count: the guarantee, the refusal, and who is displaced."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from core.base.model import Floats, Ints
from core.impact.jobs import Job
from core.resources.demand import MOST_INSTANCES
from core.tiers.config import RESOURCES, Allotment, Resource, TierConfig
from core.tiers.demand import Demand, Homes, Tasks, TierDemand, tiers_of
from core.tiers.growth import Growth

# Up to this many extra instances are admitted one by one, so that sums round as Fenzo's do.
_MOST_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Standing:
    """Counts here are the job's instances in all, those already placed included."""

    placed: int
    growth: Growth
    shrinkage: Growth
    """Below the placed count, instances free what they hold today, whatever size new ones have."""
    elsewhere: int
    """The job's tasks in other buckets, which stay there."""

    @property
    def tier(self) -> int:
        return self.growth.tier

    @property
    def bucket(self) -> str:
        return self.growth.bucket

    @cached_property
    def guarantee(self) -> Floats:
        return self._summed(self.growth).guarantee

    def usage(self, counts: Ints) -> Floats:
        """The bucket's usage at each count, one column a resource."""
        extra = counts - self.placed
        return np.where(extra[:, None] < 0, self.shrinkage.usage(extra), self.growth.usage(extra))

    def dominant_share(self, counts: Ints) -> Floats:
        extra = counts - self.placed
        shares = self._summed(self.growth).dominant_share(extra)
        if self.shrinkage is self.growth:
            return shares
        return np.where(extra < 0, self._summed(self.shrinkage).dominant_share(extra), shares)

    @cached_property
    def guaranteed_count(self) -> int:
        """The highest count within the guarantee: -1 if other jobs alone exceed it."""
        counts = range(MOST_INSTANCES + 1)
        return bisect_left(counts, True, key=lambda count: bool(self.exceeded(count))) - 1

    def exceeded(self, count: int) -> list[Resource]:
        """The resources of which the bucket then uses more than it is guaranteed."""
        over = self.usage(np.array([count]))[0] > self.guarantee
        return [resource for resource, is_over in zip(RESOURCES, over, strict=True) if is_over]

    @cached_property
    def admitted_count(self) -> int | None:
        """The count at which Fenzo refuses the next instance. None if it never does."""
        extra = bisect_left(
            range(MOST_INSTANCES), True, key=lambda n: not self._summed(self.growth, n).admitted(1)
        )
        if extra <= _MOST_STEPS:
            extra = self.growth.admitted(extra + 2)
        return self.placed + extra if extra < MOST_INSTANCES else None

    def displaced(self, count: int) -> pd.DataFrame:
        """Queued tasks of other buckets that are admitted today, and refused at this count."""
        return self.growth.displaced(count - self.placed)

    def covering(self, count: int) -> Allotment:
        """The guarantee, raised in whole units as far as it takes to hold this count."""
        wanted, extra = self.usage(np.array([count]))[0], count - self.placed
        if 0 < extra <= _MOST_STEPS:
            # Fenzo adds one instance at a time, and the rounding of that sum can exceed ours.
            steps = [self.usage(np.array([self.placed])), np.tile(self.growth.size, (extra, 1))]
            wanted = np.maximum(wanted, np.vstack(steps).cumsum(axis=0)[-1])
        amounts = np.where(wanted > self.guarantee, np.ceil(wanted), self.guarantee)
        return Allotment.of(self.tier, self.bucket, amounts.tolist())

    def _summed(self, growth: Growth, extra: int = 0) -> Growth:
        """Replace each bucket's tasks by one of their total size. Only the rounding differs."""
        tier = growth.demand.tiers[self.tier]
        usage, places = tier.usage.copy(), np.arange(len(tier.buckets))
        usage[tier.buckets.index(self.bucket)] = growth.usage(np.array([extra]))[0]
        summed = TierDemand(tier.buckets, Tasks(np.full(len(places), -1), places, usage))
        return replace(growth, demand=replace(growth.demand, tiers={self.tier: summed}))


def stand(job: Job, config: TierConfig, demand: Demand, homes: Homes) -> Standing:
    """Put the job in the bucket that most of its tasks are in. It must have had a task."""
    tasks = job.tasks
    places = pd.DataFrame({"tier": tiers_of(tasks, homes), "bucket": tasks["bucket"].to_numpy()})
    tier, bucket = places.value_counts().index.tolist()[0]
    at_home = ((places["tier"] == tier) & (places["bucket"] == bucket)).to_numpy()
    growth = Growth.of(config, _without_queue_of(job, demand), tier, bucket, job.amounts)

    held = tasks[list(RESOURCES)].to_numpy()[: job.placed] * at_home[: job.placed, None]
    shrinkage = growth
    if (held != job.amounts).any():
        shrinkage = replace(growth, size=tuple(held.mean(axis=0).tolist()))
    return Standing(job.placed, growth, shrinkage, int((~at_home).sum()))


def _without_queue_of(job: Job, demand: Demand) -> Demand:
    """Take the job's tasks out of the queue: the count that its policy asks for includes them."""
    tiers = dict(demand.tiers)
    for number, tier in demand.tiers.items():
        queued = tier.queued
        if not (kept := ~np.isin(queued.row, job.rows)).all():
            others = Tasks(queued.row[kept], queued.bucket[kept], queued.size[kept])
            tiers[number] = replace(tier, queued=others)
    return replace(demand, tiers=tiers)
