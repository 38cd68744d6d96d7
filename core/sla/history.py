"""Events joined to their tasks: the part of Aurora's metrics that no window changes."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.codes import codes_of, places_among
from core.base.model import Bools, Ints
from core.base.wording import first_few, plural
from core.errors import Choice, InputError, Problem, Question
from core.resources.allocations import STATUS_TYPE, STATUSES, Allocations
from core.resources.cluster import Cluster
from core.sla.inputs import Events

FOREVER_MS = np.iinfo(np.int64).max
PARTIAL = "partial"
"""The option that answers for gaps in the events."""
_IDS_NAMED = 5
_SPARSEST = 8
"""Up to this many slots a key, a table is quicker than hashing."""


class Window(NamedTuple):
    start_ms: int
    end_ms: int
    """Excluded."""

    def narrowed(self, start_ms: int | None, end_ms: int | None) -> "Window":
        """Move the ends that are given."""
        start_ms = self.start_ms if start_ms is None else start_ms
        end_ms = self.end_ms if end_ms is None else end_ms
        if start_ms >= end_ms:
            raise InputError("The window is empty: its start must come before its end.")
        return Window(start_ms, end_ms)


class Spans(NamedTuple):
    """Stretches in which an instance was up or down, each with the task whose event began it."""

    task: Ints
    start_ms: Ints
    end_ms: Ints
    up: Bools


@dataclass(frozen=True, eq=False)
class History:
    """The events of service tasks, in task order. Aurora discards the other tasks."""

    allocations: Allocations
    events: Events
    task: Ints
    status: Ints
    time_ms: Ints
    starts: Ints
    """Task n's events are those from starts[n] up to starts[n + 1]."""
    last_pending: Ints
    """For each event, the place of the latest PENDING up to it, which may be an earlier task's."""
    spans: Spans
    whole: Window
    notes: tuple[str, ...]

    def window(self, start_ms: int | None = None, end_ms: int | None = None) -> Window:
        """Fill in a window. By default it holds all of the events, the last included."""
        return self.whole.narrowed(start_ms, end_ms)

    @cached_property
    def sides(self) -> tuple[bool, ...]:
        """Which of production (True) and non-production (False) has tasks with events."""
        production = self.allocations.frame["production"].to_numpy()[np.diff(self.starts) > 0]
        return (True,) * bool(production.any()) + (False,) * (not production.all())

    def side(self, production: bool) -> bool:
        """The chosen side, unless only the other has events."""
        return self.sides[0] if len(self.sides) == 1 else production


def among(status: Ints, names: Collection[str]) -> Bools:
    """Test status codes against names."""
    return np.array([name in names for name in STATUSES]).take(status)


def join(allocations: Allocations, events: Events) -> History:
    allocations = with_statuses(allocations, events)
    tasks, frame = allocations.frame, events.frame
    rows, unknown = _find_tasks(allocations, events)
    time_ms = frame["time_ms"].to_numpy()
    whole = Window(int(time_ms.min()), int(time_ms.max()) + 1) if len(frame) else Window(0, 1)

    service = tasks["service"].to_numpy()
    kept, counts = _in_task_order(np.asarray(frame["id"].cat.codes), rows, service)
    task = np.repeat(np.arange(len(tasks)), counts)
    status, time_ms = np.asarray(frame["status"].cat.codes).take(kept), time_ms.take(kept)
    starts = np.append(0, np.cumsum(counts))

    pending = np.flatnonzero(status == STATUSES.index("PENDING"))
    last_pending = np.append(-1, pending).repeat(np.diff(pending, prepend=0, append=len(task)))

    left_out = {
        "with events but no allocation": unknown,
        "outside any service, as Aurora does": int((~service).sum()),
        "with no events": int((service & (counts == 0)).sum()),
    }
    notes = tuple(
        f"Waits and uptime leave out {plural(count, 'task')} {why}."
        for why, count in left_out.items()
        if count
    )
    spans = _spans(tasks, task, status, time_ms)
    return History(
        allocations, events, task, status, time_ms, starts, last_pending, spans, whole, notes
    )


def incomplete(events: Events, message: str, cause: str) -> InputError:
    """Refuse events with a gap in them, and say how to go on regardless."""
    question = Question(
        message=message,
        source=events.source,
        cause=cause,
        option=PARTIAL,
        flag="--partial to leave such tasks out",
        choices=(Choice(value="yes", explanation="The history is partial: leave such tasks out"),),
    )
    return InputError(question)


def name_tasks(ids: "pd.Series[str] | pd.Index[str]") -> str:
    return ("task " if len(ids) == 1 else "tasks ") + first_few(ids, _IDS_NAMED, '"{}"')


def _find_tasks(allocations: Allocations, events: Events) -> tuple[Ints, int]:
    """Give each distinct id its task's row, or -1, and count the unknown tasks."""
    ids = events.frame["id"]
    rows = places_among(ids.cat.categories, allocations.frame["id"])
    unknown = ids.cat.categories[rows < 0]
    where = allocations.source or "the allocations"
    if len(unknown) == len(rows) > 0:
        message = f"No event is for a task in {where}: they are for {name_tasks(unknown)}."
        raise InputError(Problem(message=message, source=events.source))
    if len(unknown) and not events.partial:
        message = f"There are events for unknown {name_tasks(unknown)}: no such id is in {where}."
        raise incomplete(events, message, "unknown-task")
    return rows, len(unknown)


def _in_task_order(ids: Ints, rows: Ints, wanted: Bools) -> tuple[Ints, Ints]:
    """Give the places of the wanted tasks' events, task by task, and each task's count."""
    lengths = np.bincount(ids, minlength=len(rows))
    known = np.flatnonzero(np.append(wanted, False)[rows])
    counts, firsts = np.zeros((2, len(wanted)), np.int64)
    counts[rows[known]], firsts[rows[known]] = lengths[known], (lengths.cumsum() - lengths)[known]
    places = np.repeat(firsts - (counts.cumsum() - counts), counts)
    places += np.arange(len(places))
    # Readers keep each id's events together, so that whole runs move and nothing is sorted.
    if (ids[1:] < ids[:-1]).any():
        places = np.argsort(ids, kind="stable")[places]
    return places, counts


def _spans(tasks: pd.DataFrame, task: Ints, status: Ints, time_ms: Ints) -> Spans:
    """Follow each instance through Aurora's states: up, down, and excluded from the sum."""
    numbers, distinct = pd.factorize(tasks["instance"].to_numpy())
    keys = (codes_of(tasks["job"]) * len(distinct) + numbers) * 2 + tasks["production"].to_numpy()
    order = np.flatnonzero(status != STATUSES.index("INIT"))
    instance = _first_alike(keys)[task[order]]
    by_instance = _order_in_time(instance, time_ms[order])
    if by_instance is not None:
        order, instance = order[by_instance], instance[by_instance]
    status = status[order]

    first = np.ones(len(instance), np.bool_)
    first[1:] = instance[1:] != instance[:-1]
    up = among(status, ("RUNNING", "PARTITIONED"))
    was_up = np.roll(up, 1) & ~first
    down = among(status, ("LOST", "DRAINING", "PREEMPTING"))
    down |= was_up & (status == STATUSES.index("KILLED"))
    # These four end an up span, but leave a down or an excluded one running.
    carries_on = among(status, ("PENDING", "ASSIGNED", "STARTING", "KILLED")) & ~was_up & ~first

    changes = np.flatnonzero(~carries_on)
    start_ms = time_ms[order[changes]]
    end_ms = np.where(np.roll(first[changes], -1), FOREVER_MS, np.roll(start_ms, -1))
    counted = np.flatnonzero((up | down)[changes])
    changes = changes[counted]
    return Spans(task[order[changes]], start_ms[counted], end_ms[counted], up[changes])


def _first_alike(keys: Ints) -> Ints:
    """Number the keys so that they rise in order of first appearance."""
    if keys.max(initial=0) > _SPARSEST * len(keys):
        return pd.factorize(keys)[0]
    firsts = np.full(keys.max(initial=0) + 1, len(keys))
    np.minimum.at(firsts, keys, np.arange(len(keys)))
    return firsts[keys]


def _order_in_time(instance: Ints, time_ms: Ints) -> Ints | None:
    """Sort stably by instance, then time, or give None if the events are in that order already."""
    before, after = instance[:-1], instance[1:]
    if ((before < after) | ((before == after) & (time_ms[:-1] <= time_ms[1:]))).all():
        return None
    elapsed = time_ms - time_ms.min()
    length = int(elapsed.max()) + 1
    if length * (int(instance.max()) + 1) > FOREVER_MS:
        return np.lexsort((time_ms, instance))
    return np.argsort(instance * length + elapsed, kind="stable")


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
