"""Hosts, the allocations on them, and the user's choices about both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from core.codes import codes_of, order_by, places_among
from core.errors import InputError, Problem
from core.model import Bools, Columnar, Floats, Frozen, Ints
from core.resources.demand import FitRules, JobDefinition, Size, WhatIf
from core.resources.hosts import REVOCABLE_COLUMNS, Hosts
from core.resources.scalar import COLUMNS
from core.statuses import PLACED, STATUSES

UNNAMED_JOB = "unnamed"
MOST_PROBLEMS = 20
STATUS_TYPE = pd.CategoricalDtype(list(STATUSES))
_CATEGORIES = {
    "job": UNNAMED_JOB,
    "host": "",
    "bucket": "default",
    "node_id": "",
    "ports": "",
    "source": "",
}
_SCALARS: dict[str, Any] = {
    **dict.fromkeys((*COLUMNS, "network_mbps", "cpu_mhz"), 0.0),
    **dict.fromkeys(("tier", "instance", "reserved_cores", "line"), 0),
    "production": True,
    "service": True,
    "revocable": False,
}


class Allocations(Columnar):
    frame: pd.DataFrame
    """One row a task, in file order, with a RangeIndex and always these columns:

    id (str); job, host, bucket (categorical; host is "" when unplaced); status (categorical over
    `STATUSES`); cpu (cores), mem_mb, disk_mb, gpu, network_mbps (float64); tier, instance (int64);
    production, service, revocable (bool); source (categorical) and line (0 if it has none).

    From a scheduler's replies, else 0 or "": node_id and ports ("80,443"), both categorical;
    cpu_mhz; reserved_cores.
    """
    source: str = ""
    notes: tuple[str, ...] = ()
    tiers_named: bool = True
    """If not, `tier` is 0 throughout, and a task is in the tier that guarantees its bucket."""

    @cached_property
    def placed(self) -> Bools:
        is_placed = np.array([status in PLACED for status in STATUSES])
        return is_placed.take(codes_of(self.frame["status"]))

    def problems(self, rows: Bools, message: str) -> list[Problem]:
        """Place a message at the first few of these rows. It may name columns, as `{host}`."""
        found = self.frame[rows]
        problems = [
            Problem(message=message.format(**row), source=row["source"], line=row["line"] or None)
            for _, row in found.head(MOST_PROBLEMS).iterrows()
        ]
        if len(found) > MOST_PROBLEMS:
            problems.append(Problem(message=f"{len(found) - MOST_PROBLEMS:,} more rows like these"))
        return problems


def allocation_frame(columns: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
    """Complete some columns, `id` among them, to the frame of `Allocations`."""
    ids = pd.Series(columns["id"], dtype="str").array
    size = len(ids)

    def categorical(name: str, blank: str) -> Any:
        given = columns.get(name, blank)
        if isinstance(given, str):
            return pd.Categorical.from_codes(
                np.zeros(size, np.int8), dtype=_only(given), validate=False
            )
        if isinstance(given, pd.Categorical):
            return given
        return pd.Categorical(given if size else pd.array([], dtype="str"))

    def scalars(name: str, blank: object) -> Any:
        given = np.asarray(columns.get(name, blank), dtype=type(blank))
        return (
            given if given.ndim else np.full(size, given) if given else np.zeros(size, given.dtype)
        )

    status = categorical("status", "RUNNING")
    frame = {
        "id": ids,
        "status": status if status.dtype is STATUS_TYPE else status.set_categories(list(STATUSES)),
        **{name: categorical(name, blank) for name, blank in _CATEGORIES.items()},
        **{name: scalars(name, blank) for name, blank in _SCALARS.items()},
    }
    return pd.DataFrame(frame, copy=False)


@lru_cache(maxsize=16)
def _only(value: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([value])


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


class Cluster(Frozen):
    """Build one with `assemble`, which checks the parts against each other."""

    hosts: Hosts | None = None
    allocations: Allocations | None = None
    jobs: tuple[JobDefinition, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """How each part was read."""
        parts = (part for part in (self.hosts, self.allocations) if part and part.notes)
        return tuple(f"{part.source}: {' '.join(part.notes)}" for part in parts)

    def require_hosts(self) -> Hosts:
        if self.hosts is None:
            raise InputError("No hosts are loaded, so nothing can be placed.")
        return self.hosts

    @cached_property
    def tasks(self) -> Allocations:
        """The allocations, or an empty table."""
        return self.allocations or Allocations(frame=allocation_frame({"id": []}))

    @cached_property
    def job_names(self) -> tuple[str, ...]:
        return tuple(sorted({*self.tasks.frame["job"].unique(), *(own.job for own in self.jobs)}))

    @cached_property
    def ledger(self) -> Ledger:
        return _ledger(self.require_hosts(), self.tasks)

    def instances(self, *jobs: str) -> Ints:
        """Count the placed instances of these jobs on each host."""
        counts = np.zeros(len(self.ledger.tasks), dtype=np.int64)
        for job in jobs:
            if job in self.ledger.hosts_by_job:
                counts += np.bincount(self.ledger.hosts_by_job[job], minlength=len(counts))
        return counts


class ClusterChoices(Frozen):
    """The what-if on the Cluster page. Each job keeps its own."""

    job: str = ""
    what_ifs: tuple[WhatIf, ...] = ()
    rules: FitRules = FitRules()
    new_host: Size | None = None
    """The shape of hosts to add for a shortfall. None is the commonest that suits the job."""

    def what_if(self, job: str | None = None) -> WhatIf:
        """The changes kept for a job, by default the chosen one."""
        job = self.job if job is None else job
        return next((kept for kept in self.what_ifs if kept.job == job), WhatIf(job=job))

    def with_what_if(self, what_if: WhatIf) -> Self:
        """Keep these changes, and choose their job."""
        by_job = {kept.job: kept for kept in (*self.what_ifs, what_if)}
        return self.replace(job=what_if.job, what_ifs=tuple(by_job.values()))


ASSUMED_MHZ_NOTE = "Without Nomad's nodes, a core is taken as"


def assemble(
    hosts: Hosts | None = None,
    allocations: Allocations | None = None,
    jobs: Iterable[JobDefinition] = (),
) -> Cluster:
    """Join the parts of a cluster. A placed allocation on a host that is not listed is refused."""
    if hosts is not None and allocations is not None:
        allocations = _in_terms_of(hosts, allocations)
        frame = allocations.frame
        unknown = allocations.placed & (_host_rows(hosts.names, frame["host"]) < 0)
        if unknown.any() and (unknown := unknown & (frame["host"] != "").to_numpy()).any():
            message = "allocation {id} is on the unknown host {host!r}: add it to the hosts"
            raise InputError(*allocations.problems(unknown, message))
    return Cluster(hosts=hosts, allocations=allocations, jobs=tuple(jobs))


def _in_terms_of(hosts: Hosts, allocations: Allocations) -> Allocations:
    """Take host names from node ids, which are unique, and cores from each host's own speed."""
    frame, notes = allocations.frame, allocations.notes
    if any(frame["node_id"].cat.categories) and (hosts.frame["node_id"] != "").all():
        rows = _host_rows(pd.Index(hosts.frame["node_id"]), frame["node_id"])
        names = np.where(rows >= 0, hosts.names.to_numpy()[rows], frame["host"].to_numpy())
        frame = frame.assign(host=pd.Categorical(names))
    if hosts.in_mhz and frame["cpu_mhz"].any():
        rows = _host_rows(hosts.names, frame["host"])
        speeds = np.where(rows >= 0, hosts.cpu_unit[rows], np.median(hosts.cpu_unit))
        frame = frame.assign(cpu=frame["cpu"].mask(frame["cpu_mhz"] > 0, frame["cpu_mhz"] / speeds))
        notes = tuple(note for note in notes if not note.startswith(ASSUMED_MHZ_NOTE))
    return allocations.replace(frame=frame, notes=notes)


def _host_rows(names: pd.Index, column: pd.Series) -> Ints:
    """Find each row's host among the names, or -1."""
    found = places_among(column.cat.categories, names)
    return found.take(codes_of(column))


def _ledger(hosts: Hosts, allocations: Allocations) -> Ledger:
    frame, size = allocations.frame, len(hosts.frame)
    host_rows = _host_rows(hosts.names, frame["host"])
    rows = np.flatnonzero(allocations.placed & (host_rows >= 0))
    on = host_rows[rows]
    amounts = [frame[column].to_numpy()[rows] for column in COLUMNS]
    if hosts.in_mhz:
        mhz = frame["cpu_mhz"].to_numpy()[rows]
        amounts[0] = np.where(mhz > 0, mhz, amounts[0] * hosts.cpu_unit[on])

    def of_hosts(columns: tuple[str, ...]) -> Floats:
        own = np.column_stack([hosts.frame[column].to_numpy() for column in columns])
        own[:, 0] *= hosts.cpu_unit
        return own

    # Revocable tasks are summed as if on a second set of hosts, so that one pass does both.
    slots = on + size * frame["revocable"].to_numpy()[rows]
    sums = np.column_stack([np.bincount(slots, amount, 2 * size) for amount in amounts])
    counts = np.bincount(slots, minlength=2 * size)
    capacity, used = of_hosts(COLUMNS), sums[:size].astype(np.float64)
    revocable = np.maximum(sums[size:] - of_hosts(REVOCABLE_COLUMNS), 0)

    jobs = codes_of(frame["job"])[rows]
    order = order_by(jobs)
    names = frame["job"].cat.categories.to_numpy().tolist()
    bounds = [0, *np.bincount(jobs, minlength=len(names)).cumsum().tolist()]
    by_job = on[order]
    return Ledger(
        capacity=capacity,
        used=used,
        revocable=revocable,
        free=capacity - used - revocable,
        tasks=counts[:size] + counts[size:],
        revocable_tasks=counts[size:],
        rows=rows,
        row_hosts=on,
        hosts_by_job={name: by_job[bounds[n] : bounds[n + 1]] for n, name in enumerate(names)},
        hostless=int(allocations.placed.sum()) - len(rows),
    )
