"""How full the cluster is: totals, each host, and capacity that another resource strands."""

from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

from core.base.model import Bools, Floats, Frozen
from core.resources.cluster import Cluster
from core.resources.fit import Fit, per_host
from core.resources.hosts import Hosts
from core.resources.scalar import COLUMNS, EPSILON, RESOURCES, below


class Usage(Frozen):
    """One resource across the cluster, in cores, MB or GPUs."""

    resource: str
    capacity: float
    used: float
    revocable: float
    """Held by revocable tasks, and not part of `used`."""
    revocable_pool: float
    """What hosts offer to revocable tasks on top of their capacity."""
    free: float
    unavailable: float = 0
    """Held by no task, but not free: on hosts that take no new task, or reserved for a role."""


class Stranded(Frozen):
    """What is free of one resource, on hosts with too little of another for even one instance."""

    resource: str
    amount: float
    short_of: str
    hosts: int


def usage(cluster: Cluster) -> list[Usage]:
    """Total each resource that is offered or used. Allocations with no host count too.

    A resource that the files leave unknown is left out.
    """
    placed = cluster.tasks.frame.loc[cluster.tasks.placed, [*COLUMNS, "revocable"]]
    hosts, totals = cluster.hosts, []
    closed = _in_cores(hosts, _unavailable(cluster)).sum(axis=0) if hosts else [0] * len(RESOURCES)
    unknown = {question.option for question in cluster.open_sizes}
    for resource, column, unavailable in zip(RESOURCES, COLUMNS, closed, strict=True):
        capacity, pool = hosts.frame[[column, f"revocable_{column}"]].sum() if hosts else (0, 0)
        used = placed[column][~placed["revocable"]].sum()
        revocable = placed[column][placed["revocable"]].sum()
        unused = max(capacity - used - max(revocable - pool, 0), 0)
        if (capacity or used or revocable) and column not in unknown:
            totals.append(
                Usage(
                    resource=resource,
                    capacity=capacity,
                    used=used,
                    revocable=revocable,
                    revocable_pool=pool,
                    free=max(unused - unavailable, 0),
                    unavailable=min(unavailable, unused),
                )
            )
    return totals


def _unavailable(cluster: Cluster) -> Floats:
    hosts, unused = cluster.require_hosts(), cluster.ledger.free.clip(0)
    reserved = np.minimum(hosts.reserved_against(None), unused)
    return np.where(hosts.eligible[:, None], reserved, unused)


def _in_cores(hosts: Hosts, amounts: Floats) -> Floats:
    """Turn the CPU of (host, resource) amounts back into cores."""
    converted = amounts.copy()
    converted[:, 0] /= hosts.cpu_unit
    return converted


def fullness(cluster: Cluster) -> Floats:
    """The fraction in use, per host and resource. NaN where a host has none of a resource."""
    ledger = cluster.ledger
    capacity = np.where(ledger.capacity > 0, ledger.capacity, np.nan)
    return np.asarray((ledger.used + ledger.revocable) / capacity)


def overcommitted(cluster: Cluster) -> Bools:
    """Per host and resource, whether tasks hold more than there is."""
    return np.asarray(below(cluster.ledger.free, 0))


def host_table(cluster: Cluster) -> pd.DataFrame:
    hosts, ledger = cluster.require_hosts(), cluster.ledger
    over = overcommitted(cluster)
    table = {"host": hosts.frame["host"], "tasks": ledger.tasks}
    table["overcommitted"] = [", ".join(compress(RESOURCES, row)) for row in over.tolist()]
    free = _in_cores(hosts, ledger.free - _unavailable(cluster))
    for index, column in enumerate(COLUMNS):
        if hosts.frame[column].any() or over[:, index].any():
            table |= {column: hosts.frame[column], f"free_{column}": free[:, index].round(6)}
    return pd.DataFrame(table | {"ineligible": hosts.frame["ineligible"]})


def stranded(fit: Fit) -> list[Stranded]:
    """Find what is free on eligible hosts, but out of reach for an instance of this size."""
    short = below(fit.free, per_host(fit.hosts, fit.demand.size, fit.rules.task_overhead))
    # A host that never had the resource, such as a GPU, is not stranding anything.
    blocked = fit.hosts.eligible & short.any(axis=1)
    blocked &= ~(short & (fit.cluster.ledger.capacity == 0)).any(axis=1)
    cause, free = short.argmax(axis=1), _in_cores(fit.hosts, fit.free)
    found = []
    for index, resource in enumerate(RESOURCES):
        for lacking, short_of in enumerate(RESOURCES):
            hosts = blocked & (cause == lacking) & ~short[:, index] & (free[:, index] > EPSILON)
            if hosts.any():
                amount = free[hosts, index].sum()
                found.append(
                    Stranded(resource=resource, amount=amount, short_of=short_of, hosts=hosts.sum())
                )
    return found


def stranded_totals(parts: Iterable[Stranded]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for part in parts:
        totals[part.resource] = totals.get(part.resource, 0) + part.amount
    return totals


def spread_table(fit: Fit, name: str) -> pd.DataFrame:
    """For each value of an attribute: the job's instances, those that would fit, and the limit."""
    attribute = fit.hosts.attribute(name)
    quotas = [quota for quota in fit.quotas if quota.limit.name == name]
    quota = min(quotas, key=lambda quota: quota.limit.limit, default=None)
    placed = quota.counts if quota else attribute.count(fit.host_placed)
    return pd.DataFrame(
        {
            "value": pd.array(attribute.values, dtype="str"),
            "hosts": np.bincount(attribute.codes, minlength=len(attribute.values)),
            "placed": placed,
            "fits": attribute.count(fit.host_fits),
            "fits_without_limits": attribute.count(fit.host_room),
            "limit": pd.array([quota.limit.limit if quota else None] * len(placed), dtype="Int64"),
            "over_limit": placed > (quota.limit.limit if quota else np.inf),
        }
    )
