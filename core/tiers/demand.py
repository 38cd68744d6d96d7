"""What runs and what is queued in each tier: the part of admission that no edit changes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.codes import codes_of, places_by_code
from core.base.model import Bools, Floats, Ints
from core.resources.allocations import Allocations
from core.tiers.config import RESOURCES, TierConfig

Homes = tuple[tuple[str, int], ...]
"""Buckets, each with the tier that its tasks are moved to."""


class Tasks(NamedTuple):
    """Some of one tier's tasks, in file order."""

    row: Ints
    """Each task's row in the allocations."""
    bucket: Ints
    """Each task's place in its tier's bucket names."""
    size: Floats

    def take(self, which: Bools) -> "Tasks":
        return Tasks(self.row[which], self.bucket[which], self.size[which])

    def totals(self, buckets: int) -> Floats:
        """Sum each bucket's tasks, left to right."""
        sums = [np.bincount(self.bucket, amounts, buckets) for amounts in self.size.T]
        return np.column_stack(sums).astype(np.float64)


NO_TASKS = Tasks(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, len(RESOURCES))))


@dataclass(frozen=True, eq=False)
class TierDemand:
    buckets: tuple[str, ...] = ()
    running: Tasks = NO_TASKS
    queued: Tasks = NO_TASKS
    _steps: dict[int, Floats] = field(default_factory=dict, init=False)

    @cached_property
    def usage(self) -> Floats:
        return self.running.totals(len(self.buckets))

    def only(self, buckets: Bools) -> "TierDemand":
        """Keep the tasks of some buckets, and number those buckets afresh."""
        if buckets.all():
            return self
        kept = (tasks.take(buckets[tasks.bucket]) for tasks in (self.running, self.queued))
        renumbered = (tasks._replace(bucket=(buckets.cumsum() - 1)[tasks.bucket]) for tasks in kept)
        return TierDemand(tuple(compress(self.buckets, buckets)), *renumbered)

    def scaled(self, factors: Floats) -> "TierDemand":
        both = (tasks._replace(size=tasks.size * factors) for tasks in (self.running, self.queued))
        return TierDemand(self.buckets, *both)

    def usage_steps(self, resource: int) -> Floats:
        """For each running task: the usage of its bucket before it, and with it."""
        if resource not in self._steps:
            sizes = self.running.size[:, resource]
            steps = np.zeros((2, len(sizes)))
            for tasks in places_by_code(self.running.bucket, len(self.buckets)):
                sums = sizes[tasks].cumsum()
                steps[0][tasks[1:]], steps[1][tasks] = sums[:-1], sums
            self._steps[resource] = steps.T.copy()
        return self._steps[resource]

    @cached_property
    def can_drift(self) -> Bools:
        """By resource, whether any running task's size has a fraction, so that sums get rounded."""
        return np.array([(np.rint(sizes) != sizes).any() for sizes in self.running.size.T])


@dataclass(frozen=True, eq=False)
class Demand:
    ids: "pd.Series[str]"
    tiers: dict[int, TierDemand]
    untiered: bool = False
    """The tasks name no tier. All are in tier 0 until `under` moves them to their buckets'."""

    def under(self, config: TierConfig | None) -> "Demand":
        """Leave out what these tiers do not weigh, and find a tier for tasks that name none."""
        tiers = self.tiers
        if config and config.weighed != RESOURCES:
            tiers = {number: tier.scaled(weights_of(config)) for number, tier in tiers.items()}
        if self.untiered and tiers and config:
            (everyone,) = tiers.values()
            numbers = np.array(home_tiers(config, everyone.buckets))
            tiers = {tier: everyone.only(numbers == tier) for tier in np.unique(numbers).tolist()}
        return Demand(self.ids, tiers)


def demand_of(allocations: Allocations | None, homes: Homes = ()) -> Demand:
    """Placed tasks are usage, with a host or without. PENDING tasks are the queue."""
    if allocations is None:
        return Demand(pd.Series([], dtype="str"), {})
    tasks, homes = allocations.frame, homes if allocations.tiers_named else ()
    placed = allocations.placed
    rows = np.flatnonzero(placed | (tasks["status"] == "PENDING").to_numpy())
    sizes = np.array([tasks[resource].to_numpy() for resource in RESOURCES])
    names, bucket = tasks["bucket"].cat.categories, codes_of(tasks["bucket"])
    codes, numbers = pd.factorize(tiers_of(tasks, homes)[rows], sort=True)

    tiers = {}
    for number, places in zip(numbers.tolist(), places_by_code(codes, len(numbers)), strict=True):
        in_tier = rows[places]
        local, present = pd.factorize(bucket[in_tier])
        running, queued = (
            Tasks(in_tier[which], local[which], sizes.take(in_tier[which], axis=1).T)
            for which in (placed[in_tier], ~placed[in_tier])
        )
        tiers[number] = TierDemand(tuple(names[present].tolist()), running, queued)
    return Demand(tasks["id"], tiers, untiered=not allocations.tiers_named)


def demand_under(
    allocations: Allocations | None, config: TierConfig | None, follow_guarantees: bool
) -> Demand:
    """The tasks, each in the tier where these guarantees put it."""
    return demand_of(allocations, homes_in(config) if follow_guarantees else ()).under(config)


def weights_of(config: TierConfig) -> Floats:
    """By resource, 1 if it limits admission, and 0 if not."""
    return np.array([name in config.weighed for name in RESOURCES], np.float64)


def tiers_of(tasks: pd.DataFrame, homes: Homes) -> Ints:
    named = tasks["tier"].to_numpy(np.int64)
    if not homes:
        return named
    home = dict(homes)
    by_bucket = np.array([home.get(name, -1) for name in tasks["bucket"].cat.categories], np.int64)
    moved = by_bucket[codes_of(tasks["bucket"])]
    return np.where(moved < 0, named, moved)


def homes_in(config: TierConfig | None) -> Homes:
    """Find the buckets that exactly one tier guarantees."""
    tiers = defaultdict(list)
    for row in config.rows if config else ():
        tiers[row.bucket].append(row.tier)
    return tuple((name, found[0]) for name, found in tiers.items() if name and len(found) == 1)


def home_tiers(config: TierConfig, buckets: Iterable[str]) -> list[int]:
    """Give each bucket the first tier that guarantees it or, if none does, the first of all."""
    rows = sorted(config.rows, key=lambda row: -row.tier)
    homes = {row.bucket: row.tier for row in rows}
    return [homes.get(bucket, rows[-1].tier if rows else 0) for bucket in buckets]
