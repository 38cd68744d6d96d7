"""Hosts, and the allocations on them."""

import pandas as pd

from core.model import Columnar, Frozen


class Allocations(Columnar):
    frame: pd.DataFrame
    """One row a task, in file order, with a RangeIndex and always these columns:

    id (str); job, host, bucket (categorical; host is "" when unplaced); status (categorical over
    `STATUSES`); cpu (cores), mem_mb, disk_mb, gpu, network_mbps (float64); tier, instance (int64);
    production, service, revocable (bool).
    """
    source: str = ""
    notes: tuple[str, ...] = ()


class Cluster(Frozen):
    allocations: Allocations | None = None


class ClusterChoices(Frozen):
    """The what-if on the Cluster page."""
