"""The statuses that allocations leave out, taken from the events."""

import numpy as np
import pandas as pd

from core.base.codes import codes_of, places_among
from core.base.model import Ints
from core.base.wording import plural
from core.resources.allocations import STATUS_TYPE, Allocations
from core.resources.cluster import Cluster
from core.resources.task_statuses import STATUSES
from core.sla.inputs import Events

_NO_EVENT = -1
_PENDING, _STARTING, _RUNNING = map(STATUSES.index, ("PENDING", "STARTING", "RUNNING"))


def with_statuses(allocations: Allocations, events: Events | None) -> Allocations:
    """Give each task that states no status its last event's, or else RUNNING."""
    tasks = allocations.frame
    if (stated := tasks["status_stated"].to_numpy()).all():
        return allocations
    last, held = _last_statuses(allocations, events), codes_of(tasks["status"])
    furthest = STATUSES.index(events.last_stage) if events else _RUNNING
    last[np.isin(last, (_NO_EVENT, furthest))] = _RUNNING
    # As in a status column: a task that has a host is not in the queue.
    last[(last == _PENDING) & (tasks["host"] != "").to_numpy()] = _STARTING
    codes = np.where(stated, held, last)
    if (codes == held).all():
        return allocations
    status = pd.Categorical.from_codes(codes, dtype=STATUS_TYPE)
    return allocations.replace(frame=tasks.assign(status=status))


def cluster_with_statuses(cluster: Cluster | None, events: Events | None) -> Cluster | None:
    """The same cluster, caches and all, unless the events change a status in it."""
    if not (cluster and cluster.allocations):
        return cluster
    allocations = with_statuses(cluster.allocations, events)
    return (
        cluster if allocations is cluster.allocations else cluster.replace(allocations=allocations)
    )


def assumed_running(allocations: Allocations | None, events: Events | None) -> list[str]:
    """A sentence on the tasks whose status nothing tells, if there are any."""
    if not allocations or (stated := allocations.frame["status_stated"].to_numpy()).all():
        return []
    count = int((~stated & (_last_statuses(allocations, events) == _NO_EVENT)).sum())
    tasks = plural(count, "task with no status or events is", "tasks with no status or events are")
    return [f"{tasks} taken as running."] * bool(count)


def _last_statuses(allocations: Allocations, events: Events | None) -> Ints:
    if events is None:
        return np.full(len(allocations.frame), _NO_EVENT)
    ids = events.frame["id"]
    latest = np.full(len(ids.cat.categories) + 1, _NO_EVENT)
    np.maximum.at(latest, codes_of(ids), np.arange(len(ids)))
    places = places_among(pd.Index(allocations.frame["id"]), ids.cat.categories)
    return np.append(codes_of(events.frame["status"]), _NO_EVENT).take(latest[places])
