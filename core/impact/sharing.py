"""Place several jobs on the same hosts, each at a count of its own."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from core.base.model import Ints
from core.resources.allocations import allocation_frame
from core.resources.cluster import Cluster
from core.resources.demand import Size
from core.resources.fit import Fit, fit, needs
from core.resources.gpu_models import serve, written
from core.resources.screening import free_gpus, gpu_requests

_MOST_ORDERS = 6


class Seat(NamedTuple):
    """How one job fares beside the others."""

    wanted: int
    alone: int
    """Its room with every other job as in the snapshot."""
    gets: int
    limited_by: str
    """What stops the next instance, if it gets fewer than it wants."""

    @property
    def short(self) -> int:
        return self.wanted - self.gets

    @property
    def crowded_out(self) -> int:
        """The instances that it would have had alone, and loses to the others."""
        return max(min(self.wanted, self.alone) - self.gets, 0)


def place_together(fits: Sequence[Fit], counts: Sequence[int]) -> tuple[Seat, ...]:
    """Shrink the jobs that fall, then grow the others in turn. Keep the best of a few orders."""
    cluster = _shrunk(fits, counts)
    growing = [at for at, own in enumerate(fits) if counts[at] > own.placed]
    # The job with the least room to spare has the fewest hosts to choose from.
    growing.sort(key=lambda at: fits[at].fits / (counts[at] - fits[at].placed))
    outcomes = []
    for order in islice(permutations(growing), _MOST_ORDERS):
        seats = [Seat(n, own.room, n, "") for own, n in zip(fits, counts, strict=True)]
        filled = cluster
        for at in order:
            found = fit(filled, fits[at].demand, fits[at].rules)
            if found.room < counts[at]:
                seats[at] = seats[at]._replace(gets=found.room, limited_by=found.limited_by)
            if at != order[-1]:
                filled = _grown(found, seats[at].gets - found.placed)
        outcomes.append(tuple(seats))
        if not any(seat.crowded_out for seat in seats):
            break
    return min(outcomes, key=lambda seats: sum(seat.short for seat in seats))


def _shrunk(fits: Sequence[Fit], counts: Sequence[int]) -> Cluster:
    """A job that falls gives up the instances that are listed last."""
    cluster = fits[0].cluster
    frame, placed = cluster.tasks.frame, cluster.ledger.rows
    leaving = [
        placed[(frame["job"] == own.demand.job).to_numpy()[placed]][count:]
        for own, count in zip(fits, counts, strict=True)
        if count < own.placed
    ]
    if not leaving:
        return cluster
    return _with_tasks(
        cluster, frame.drop(index=pd.Index(np.concatenate(leaving))).reset_index(drop=True)
    )


def _grown(found: Fit, extra: int) -> Cluster:
    """Add instances where fit put them, hosts in file order."""
    if not extra:
        return found.cluster
    hosts, demand = found.hosts, found.demand
    taken = np.diff(np.minimum(found.host_fits.cumsum(), extra), prepend=0)
    on = np.repeat(np.arange(len(taken)), taken)
    cpu = needs(hosts, demand.size, Size())[0][on]
    added = allocation_frame(
        {
            "id": np.full(extra, ""),
            "job": demand.job,
            "host": hosts.names[on],
            "cpu": cpu / hosts.cpu_unit[on],
            "cpu_mhz": cpu * hosts.in_mhz,
            "reserved_cores": demand.size.reserved_cores,
            "mem_mb": demand.size.mem,
            "disk_mb": demand.size.disk,
            "gpu": demand.size.gpu,
            "gpu_models": _gpus_taken(found, on),
            "ports": ",".join(map(str, demand.static_ports)),
        }
    )
    frame = found.cluster.tasks.frame
    columns = {name: _joined(frame[name], added[name]) for name in added.columns}
    return _with_tasks(found.cluster, allocation_frame(columns))


def _gpus_taken(found: Fit, on: Ints) -> list[str] | str:
    if not found.demand.size.gpu:
        return ""
    free, requests = free_gpus(found.cluster), gpu_requests(found.demand)
    return [written(serve(free.get(host, Counter()), requests) or ()) for host in on.tolist()]


def _joined(first: pd.Series, second: pd.Series) -> object:
    if not isinstance(first.dtype, pd.CategoricalDtype):
        return pd.concat([first, second])
    parts: list[Any] = [first.array, second.array]
    return union_categoricals(
        [own.rename_categories(own.categories.astype("str")) for own in parts]
    )


def _with_tasks(cluster: Cluster, frame: pd.DataFrame) -> Cluster:
    return cluster.replace(allocations=cluster.tasks.replace(frame=frame))
