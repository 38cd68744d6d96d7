"""Guarantees worked out for the user: the smallest that admits a bucket, and a first draft."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.model import Floats
from core.resources.allocations import Allocations
from core.tiers.admission import Admission, admit, changes
from core.tiers.config import RESOURCES, Allotment, TierConfig
from core.tiers.demand import Demand, TierDemand, demand_under
from core.tiers.tier import Tier

# Suggestions are in hundredths of a core, and whole MB and Mbps.
_STEPS_PER_UNIT = np.array([100, 1, 1, 1])


class Suggestion(NamedTuple):
    smallest: Allotment
    """Admits all of the bucket's queue; one step less of any raised resource does not."""
    covering: Allotment
    """Holds its usage and its whole queue, so it admits them whatever the other buckets do."""
    outcome: Admission
    """What follows from using `smallest`."""
    displaced: pd.DataFrame
    """The queued tasks that were admitted, and with `smallest` are refused."""
    moved: int
    """The bucket's tasks in other tiers that follow the new guarantee into this one."""


def suggest(
    config: TierConfig,
    allocations: Allocations | None,
    tier: int,
    bucket: str,
    follow_guarantees: bool = False,
) -> Suggestion:
    """Raise one bucket's guarantee until its queue is admitted. Nothing is ever lowered."""
    held = config.row(tier, bucket)
    before = admit(config, demand_under(allocations, config, follow_guarantees))
    # A bucket's first guarantee can draw in its tasks from other tiers, and must hold those too.
    demand = demand_under(allocations, config.with_rows(held), follow_guarantees)
    smallest, covering = _search(config, demand.tiers[tier], held)
    if not _counts(before, held)["refused"]:
        return Suggestion(held, covering, before, before.queue.head(0), 0)
    after = admit(config.with_rows(smallest), demand)
    gained = _counts(after, held) - _counts(before, held)
    moved = int(gained["running"] + gained["queued"])
    return Suggestion(smallest, covering, after, changes(before, after)[1], moved)


def suggest_in_each_tier(
    config: TierConfig, allocations: Allocations | None, bucket: str, follow_guarantees: bool
) -> list[Suggestion]:
    """Admit a bucket's queue wherever it waits. Each suggestion builds on those before it."""
    found: list[Suggestion] = []
    admission = admit(config, demand_under(allocations, config, follow_guarantees))
    while True:
        table, done = admission.buckets, [earlier.smallest.tier for earlier in found]
        left = table[
            (table["bucket"] == bucket) & (table["queued"] > 0) & ~table["tier"].isin(done)
        ]
        if left.empty:
            return found
        # Tiers that refuse go first, since a guarantee there may empty the others.
        tier = int(left["tier"].iloc[(left["refused"] > 0).argmax()])
        found.append(
            suggest(admission.config or config, allocations, tier, bucket, follow_guarantees)
        )
        admission = found[-1].outcome


def _counts(admission: Admission, row: Allotment) -> "pd.Series[int]":
    table = admission.buckets
    found = (table["tier"] == row.tier) & (table["bucket"] == row.bucket)
    return table.loc[found, ["running", "queued", "refused"]].sum()


def _search(
    config: TierConfig, demand: TierDemand, start: Allotment
) -> tuple[Allotment, Allotment]:
    """Give the smallest guarantee from `start` up that admits its queue, and the covering one."""
    tier, bucket = start.key
    place = demand.buckets.index(bucket)
    mine = demand.queued.bucket == place
    held = np.array(start.amounts, np.float64)
    rows = {row.bucket: row for row in config.rows if row.tier == tier}

    def allotment(guarantee: Floats) -> Allotment:
        return Allotment.of(tier, bucket, guarantee.tolist())

    def admits_all(guarantee: Floats) -> bool:
        trial = Tier(list((rows | {bucket: allotment(guarantee)}).values()), demand)
        tried = trial.attempts()
        return bool(tried.verdict[mine[tried.task]].all())

    # The tasks that the guarantee does not cover can still come out of the tier's remainder.
    sums = np.vstack([demand.usage[place], demand.queued.size[mine]]).cumsum(axis=0)
    ladder = np.vstack([held, np.maximum(held, _rounded_up(sums))])
    best = ladder[bisect_left(ladder, True, hi=len(ladder) - 1, key=admits_all)].copy()

    def lower(resource: int) -> None:
        per_unit = _STEPS_PER_UNIT[resource]

        def works(steps: int) -> bool:
            amount = max(held[resource], steps / per_unit)
            return admits_all(np.where(np.arange(len(RESOURCES)) == resource, amount, best))

        low, high = int(held[resource] * per_unit), round(best[resource] * per_unit)
        if best[resource] > held[resource] and works(high - 1):
            steps = low if works(low) else bisect_left(range(high), True, low, high - 1, key=works)
            best[resource] = max(held[resource], steps / per_unit)

    # Lowering one resource hands some back to the tier, which can let another fall too.
    before = None
    while before != best.tolist():
        before = best.tolist()
        for resource in range(len(RESOURCES)):
            lower(resource)
    return allotment(best), allotment(ladder[-1])


def draft(demand: Demand) -> TierConfig | None:
    """Guarantee each bucket what it uses, and size each tier for its queue as well."""
    rows = []
    for number, tier in demand.tiers.items():
        guarantees = np.ceil(tier.usage)
        needed = guarantees.sum(axis=0) + tier.queued.size.sum(axis=0)
        # Strictly more than is needed, because rounding can refuse a task that just fits.
        rows.append(Allotment.of(number, "", (np.floor(needed) + (needed > 0)).tolist()))
        named = sorted(zip(tier.buckets, guarantees.tolist(), strict=True))
        rows += [Allotment.of(number, name, amounts) for name, amounts in named]
    return TierConfig(rows=tuple(rows)) if rows else None


def _rounded_up(amounts: Floats) -> Floats:
    steps = np.ceil(amounts * _STEPS_PER_UNIT)
    return np.asarray((steps + (steps / _STEPS_PER_UNIT < amounts)) / _STEPS_PER_UNIT)
