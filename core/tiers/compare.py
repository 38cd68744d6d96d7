"""The current and the candidate tiers, side by side."""

import numpy as np
import pandas as pd

from core.tiers.admission import Admission, amounts
from core.tiers.config import RESOURCES

_COMPARED = (
    *(f"{kind}_share{part}" for kind in ("allocation", "dominant") for part in ("", "_set_by")),
    *(f"guarantee_{resource}" for resource in RESOURCES),
    "refused",
)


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
