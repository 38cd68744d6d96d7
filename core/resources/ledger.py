"""What the placed tasks hold on each host."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.base.codes import codes_of, places_among, places_by_code
from core.base.model import Floats, Ints
from core.resources.allocations import Allocations
from core.resources.hosts import REVOCABLE_COLUMNS, Hosts
from core.resources.scalar import COLUMNS


@dataclass(frozen=True)
class Ledger:
    """Each host's totals. Amounts are (host, resource), with CPU in `Hosts.cpu_unit`."""

    capacity: Floats
    used: Floats
    """By tasks that are not revocable."""
    revocable: Floats
    """By revocable tasks, beyond what the host's revocable pool covers."""
    free: Floats
    tasks: Ints
    revocable_tasks: Ints
    rows: Ints
    """The allocations that hold a place on a host."""
    row_hosts: Ints
    hosts_by_job: dict[str, Ints]
    """The host of each of a job's placed instances."""
    hostless: int
    """Placed allocations that name no host."""


def host_rows(names: pd.Index, column: pd.Series) -> Ints:
    """Find each row's host among the names, or -1."""
    return places_among(column.cat.categories, names).take(codes_of(column))


def ledger_of(hosts: Hosts, allocations: Allocations, located: Ints) -> Ledger:
    """`located` is each allocation's row among the hosts, or -1."""
    frame, size = allocations.frame, len(hosts.frame)
    rows = np.flatnonzero(allocations.placed & (located >= 0))
    on = located[rows]
    amounts = [frame[column].to_numpy()[rows] for column in COLUMNS]
    if hosts.in_mhz:
        mhz = frame["cpu_mhz"].to_numpy()[rows]
        amounts[0] = np.where(mhz > 0, mhz, amounts[0] * hosts.cpu_unit[on])

    def of_hosts(columns: tuple[str, ...]) -> Floats:
        table = np.column_stack([hosts.frame[column].to_numpy() for column in columns])
        table[:, 0] *= hosts.cpu_unit
        return table

    # Revocable tasks are summed as if on a second set of hosts, so that one pass does both.
    slots = on + size * frame["revocable"].to_numpy()[rows]
    sums = np.column_stack([np.bincount(slots, amount, 2 * size) for amount in amounts])
    counts = np.bincount(slots, minlength=2 * size)
    capacity, used = of_hosts(COLUMNS), sums[:size].astype(np.float64)
    revocable = np.maximum(sums[size:] - of_hosts(REVOCABLE_COLUMNS), 0)

    jobs = frame["job"].cat.categories.tolist()
    by_job = places_by_code(codes_of(frame["job"])[rows], len(jobs))
    return Ledger(
        capacity=capacity,
        used=used,
        revocable=revocable,
        free=capacity - used - revocable,
        tasks=counts[:size] + counts[size:],
        revocable_tasks=counts[size:],
        rows=rows,
        row_hosts=on,
        hosts_by_job={job: on[places] for job, places in zip(jobs, by_job, strict=True)},
        hostless=int(allocations.placed.sum()) - len(rows),
    )
