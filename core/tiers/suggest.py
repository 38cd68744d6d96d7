"""Guarantees worked out for the user: the smallest that admits a bucket, and a first draft."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.model import Floats
from core.tiers.admission import admit, changes
from core.tiers.config import RESOURCES, Allotment, TierConfig
from core.tiers.demand import Demand
from core.tiers.tier import Tier

# Suggestions are in hundredths of a core, and whole MB and Mbps.
_STEPS_PER_UNIT = np.array([100, 1, 1, 1])


class Suggestion(NamedTuple):
    smallest: Allotment
    """Admits all of the bucket's queue; one step less of any raised resource does not."""
    covering: Allotment
    """Holds its usage and its whole queue, so it admits them whatever the other buckets do."""
    config: TierConfig
    """The tiers with `smallest` in them."""
    displaced: pd.DataFrame
    """The queued tasks that were admitted, and with `smallest` are refused."""


def suggest(config: TierConfig, demand: Demand, tier: int, bucket: str) -> Suggestion:
    """Raise one bucket's guarantee until its queue is admitted. Nothing is ever lowered."""
    demand = demand.under(config)
    own = demand.tiers[tier]
    place = own.buckets.index(bucket)
    mine = own.queued.bucket == place
    held = np.array(config.row(tier, bucket).amounts, np.float64)
    rows = {row.bucket: row for row in config.rows if row.tier == tier}

    def allotment(guarantee: Floats) -> Allotment:
        return Allotment.of(tier, bucket, guarantee.tolist())

    def admits_all(guarantee: Floats) -> bool:
        trial = Tier(list((rows | {bucket: allotment(guarantee)}).values()), own)
        tried = trial.attempts()
        return bool(tried.verdict[mine[tried.task]].all())

    # The tasks that the guarantee does not cover can still come out of the tier's remainder.
    sums = np.vstack([own.usage[place], own.queued.size[mine]]).cumsum(axis=0)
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

    raised = config.with_rows(allotment(best))
    _, displaced = changes(admit(config, demand), admit(raised, demand))
    return Suggestion(allotment(best), allotment(ladder[-1]), raised, displaced)


def draft(demand: Demand) -> TierConfig | None:
    """Guarantee each bucket what it uses, and size each tier for its queue as well."""
    rows = []
    for number, tier in demand.tiers.items():
        guarantees = np.ceil(tier.usage)
        needed = guarantees.sum(axis=0) + tier.queued.size.sum(axis=0)
        # Strictly more than is needed, because a task that fits exactly can lose to drift.
        rows.append(Allotment.of(number, "", (np.floor(needed) + (needed > 0)).tolist()))
        named = sorted(zip(tier.buckets, guarantees.tolist(), strict=True))
        rows += [Allotment.of(number, name, amounts) for name, amounts in named]
    return TierConfig(rows=tuple(rows)) if rows else None


def _rounded_up(amounts: Floats) -> Floats:
    steps = np.ceil(amounts * _STEPS_PER_UNIT)
    return np.asarray((steps + (steps / _STEPS_PER_UNIT < amounts)) / _STEPS_PER_UNIT)
