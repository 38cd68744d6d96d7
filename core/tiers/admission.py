"""Every tier's shares and the fate of the whole queue, as tables that can be compared."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.base.model import Bools, Floats
from core.tiers.config import RESOURCES, Allotment, TierConfig
from core.tiers.demand import Demand, Tasks, TierDemand
from core.tiers.tier import Tier, Verdict

_Columns = dict[str, NDArray[Any]]
# A share that no resource sets has the place -1.
_RESOURCE_NAMES = np.array([*RESOURCES, ""], object)
_COMPARED = (
    *(f"{kind}_share{part}" for kind in ("allocation", "dominant") for part in ("", "_set_by")),
    *(f"guarantee_{resource}" for resource in RESOURCES),
    "refused",
)


@dataclass(frozen=True, eq=False)
class Admission:
    config: TierConfig | None
    demand: Demand
    tiers: dict[int, Tier]
    buckets: pd.DataFrame
    """One row a bucket, by tier and name: tier, bucket; allocation_share, dominant_share (before
    any admission), each with its `_set_by` resource or ""; dominant_share_after; running, queued
    and refused (counts); and for each resource `guarantee_`, `usage_`, `admitted_`, `refused_`."""
    tried: pd.DataFrame
    """One row a queued task, in the order tried: row (in the allocations), tier, bucket, verdict,
    admitted; and for each resource its size, `guarantee_`, `wanted_` and `remaining_`."""

    @property
    def configured(self) -> bool:
        return all(tier.configured for tier in self.tiers.values())

    @cached_property
    def queue(self) -> pd.DataFrame:
        return self.named(self.tried)

    def named(self, tried: pd.DataFrame) -> pd.DataFrame:
        """Some rows of `tried`, with each task's id."""
        return tried.assign(id=self.demand.ids.array.take(tried["row"].to_numpy()))


def admit(config: TierConfig | None, demand: Demand) -> Admission:
    """Work through the tiers in order. Hosts are taken to have room."""
    demand = demand.under(config)
    rows: dict[int, list[Allotment]] = defaultdict(list)
    for row in config.rows if config else ():
        rows[row.tier].append(row)
    tiers = {
        number: Tier(rows[number] if config else None, demand.tiers.get(number, TierDemand()))
        for number in sorted({*rows, *demand.tiers})
    }
    parts = [_run(*tier) for tier in tiers.items()] or [_run(0, Tier(None, TierDemand()))]
    buckets, tried = (
        pd.DataFrame({name: np.concatenate([part[name] for part in table]) for name in table[0]})
        for table in zip(*parts, strict=True)
    )
    return Admission(config, demand, tiers, buckets, tried)


def changes(before: Admission, after: Admission) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pick the rows of the later queue that are newly admitted, and those newly refused."""
    changed = after.named(after.tried[changed_outcomes(before, after)])
    return changed[changed["admitted"]], changed[~changed["admitted"]]


def changed_outcomes(before: Admission, after: Admission) -> Bools:
    """For each turn of the later queue, whether its task fared otherwise before."""
    admitted_rows = before.tried["row"].to_numpy(np.int64)[before.tried["admitted"].to_numpy()]
    was_admitted = np.isin(after.tried["row"].to_numpy(), admitted_rows, kind="table")
    return np.asarray(was_admitted != after.tried["admitted"].to_numpy())


def amounts(table: pd.DataFrame, prefix: str) -> Floats:
    """Gather one column for each resource."""
    return np.column_stack([table[prefix + resource].to_numpy() for resource in RESOURCES])


def _run(number: int, tier: Tier) -> tuple[_Columns, _Columns]:
    task, verdict, wanted, remaining = tier.attempts()
    queued, count = tier.demand.queued, len(tier.buckets)
    bucket, size, admitted = queued.bucket[task], queued.size[task], verdict != Verdict.REFUSED
    names = np.array(tier.buckets, object)
    tried = {
        "row": queued.row[task],
        "tier": np.full(len(task), number),
        "bucket": names[bucket],
        "verdict": verdict,
        "admitted": admitted,
        **_spread("", size),
        **_spread("guarantee_", tier.guarantees[bucket]),
        **_spread("wanted_", wanted),
        **_spread("remaining_", remaining),
    }

    in_turn = Tasks(task, bucket, size)
    gained, denied = in_turn.take(admitted).totals(count), in_turn.take(~admitted).totals(count)
    dominant = tier.dominant_shares(tier.usage)
    buckets = {
        "tier": np.full(count, number),
        "bucket": names,
        "allocation_share": tier.allocation_shares.values,
        "allocation_share_set_by": _RESOURCE_NAMES[tier.allocation_shares.set_by],
        "dominant_share": dominant.values,
        "dominant_share_set_by": _RESOURCE_NAMES[dominant.set_by],
        "dominant_share_after": tier.dominant_shares(tier.usage + gained).values,
        "running": np.bincount(tier.demand.running.bucket, minlength=count),
        "queued": np.bincount(bucket, minlength=count),
        "refused": np.bincount(bucket[~admitted], minlength=count),
        **_spread("guarantee_", tier.guarantees),
        **_spread("usage_", tier.usage),
        **_spread("admitted_", gained),
        **_spread("refused_", denied),
    }
    by_name = names.argsort()
    return {name: column[by_name] for name, column in buckets.items()}, tried


def _spread(prefix: str, table: Floats) -> _Columns:
    return {prefix + name: column for name, column in zip(RESOURCES, table.T, strict=True)}


def compared(current: Admission, candidate: Admission) -> pd.DataFrame:
    """Give the candidate's buckets, with `current_` shares, guarantees and refusals beside them."""
    before = current.buckets[["tier", "bucket", *_COMPARED]]
    before = before.set_axis(["tier", "bucket", *(f"current_{n}" for n in _COMPARED)], axis=1)
    return candidate.buckets.merge(before, "left", ["tier", "bucket"])


def keys_of(buckets: pd.DataFrame) -> list[tuple[int, str]]:
    return list(zip(buckets["tier"].tolist(), buckets["bucket"].tolist(), strict=True))


def most_notable(buckets: pd.DataFrame, count: int) -> pd.DataFrame:
    """Pick rows of `compared`: edited buckets first, then those most refused, then the largest."""
    edited = amounts(buckets, "guarantee_") != np.nan_to_num(amounts(buckets, "current_guarantee_"))
    order = np.lexsort((-buckets["usage_cpu"], -buckets["refused"], ~edited.any(axis=1)))
    return buckets.iloc[np.sort(order[:count])]


def idle_guarantees(admission: Admission) -> pd.DataFrame:
    """Give what each bucket still has reserved and unused, once its own queue is admitted."""
    table = admission.buckets
    idle = amounts(table, "guarantee_") - amounts(table, "usage_") - amounts(table, "admitted_")
    columns = dict(zip(RESOURCES, idle.clip(min=0).T, strict=True))
    return table[["tier", "bucket"]].assign(**columns).iloc[np.flatnonzero(idle.max(axis=1) > 0)]


def tier_totals(admission: Admission) -> pd.DataFrame:
    """Give each tier's totals before any admission, one row a resource."""
    rows = [
        (number, *row)
        for number, tier in admission.tiers.items()
        for row in zip(
            RESOURCES,
            tier.capacity,
            tier.guaranteed,
            tier.usage.sum(axis=0),
            (tier.guarantees - tier.usage).clip(min=0).sum(axis=0),
            tier.remaining,
            strict=True,
        )
    ]
    names = ["tier", "resource", "capacity", "guaranteed", "running", "idle", "remaining"]
    return pd.DataFrame(rows, columns=names)
