"""Events joined to their tasks: the part of Aurora's metrics that no window changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.codes import codes_of, first_alike, places_among
from core.base.compiled import kernel
from core.base.model import Bools, Ints
from core.base.wording import first_few, plural
from core.errors import Choice, InputError, Question
from core.resources.allocations import STATUS_TYPE, STATUSES, Allocations
from core.resources.cluster import Cluster
from core.sla.inputs import Events

FOREVER_MS = np.iinfo(np.int64).max
PARTIAL = "partial"
"""The option that answers for gaps in the events."""
_IDS_NAMED = 5
_INIT, _PENDING, _STARTING, _RUNNING, _KILLED = map(
    STATUSES.index, ("INIT", "PENDING", "STARTING", "RUNNING", "KILLED")
)
_UP = np.isin(STATUSES, ("RUNNING", "PARTITIONED"))
_DOWN = np.isin(STATUSES, ("LOST", "DRAINING", "PREEMPTING"))
_ENDS_ONLY_UP = np.isin(STATUSES, ("PENDING", "ASSIGNED", "STARTING", "KILLED"))
"""These end a span in which the instance is up, but leave any other running."""
_NO_EVENT = -1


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
    status: Ints
    time_ms: Ints
    starts: Ints
    """Task n's events are those from starts[n] up to starts[n + 1]."""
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


def join(allocations: Allocations, events: Events) -> History:
    allocations = with_statuses(allocations, events)
    tasks, frame = allocations.frame, events.frame
    rows, unknown = _find_tasks(allocations, events)
    time_ms = frame["time_ms"].to_numpy()
    whole = Window(int(time_ms.min()), int(time_ms.max()) + 1) if len(frame) else Window(0, 1)

    service = tasks["service"].to_numpy()
    kept, counts = _in_task_order(np.asarray(frame["id"].cat.codes), rows, service)
    status, time_ms = np.asarray(frame["status"].cat.codes).take(kept), time_ms.take(kept)
    starts = np.append(0, np.cumsum(counts))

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
    spans = _spans(tasks, counts, status, time_ms)
    return History(allocations, events, status, time_ms, starts, spans, whole, notes)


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
        raise InputError(message, source=events.source)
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


def _spans(tasks: pd.DataFrame, counts: Ints, status: Ints, time_ms: Ints) -> Spans:
    """An instance is a job's tasks with one number, so its events can be of several tasks."""
    numbers, distinct = pd.factorize(tasks["instance"].to_numpy())
    keys = (codes_of(tasks["job"]) * len(distinct) + numbers) * 2 + tasks["production"].to_numpy()
    instances, task = first_alike(keys), np.arange(len(tasks)).repeat(counts)
    if not _is_in_order(instances, task, time_ms):
        order = _order_in_time(instances[task], time_ms)
        task, status, time_ms = task[order], status[order], time_ms[order]
    spans = Spans(
        np.empty_like(task), np.empty_like(task), np.empty_like(task), np.empty(len(task), bool)
    )
    count = _follow(instances, task, status, time_ms, spans)
    return Spans._make(column[:count].copy() for column in spans)


@kernel
def _is_in_order(instances: Ints, task: Ints, time_ms: Ints) -> bool:
    for at in range(1, len(task)):
        if (instances[task[at]], time_ms[at]) < (instances[task[at - 1]], time_ms[at - 1]):
            return False
    return True


@kernel
def _follow(instances: Ints, task: Ints, status: Ints, time_ms: Ints, spans: Spans) -> int:
    """Follow each instance through Aurora's states: up, down, and left out. Count the spans."""
    count, instance, is_up, is_down = 0, -1, False, False
    for at in range(len(task)):
        if instances[task[at]] != instance:
            instance, is_up, is_down = instances[task[at]], False, False
        if status[at] == _INIT or (_ENDS_ONLY_UP[status[at]] and not is_up):
            continue
        if is_up or is_down:
            spans.end_ms[count - 1] = time_ms[at]
        is_up, is_down = _UP[status[at]], _DOWN[status[at]] or status[at] == _KILLED
        if is_up or is_down:
            spans.task[count], spans.up[count] = task[at], is_up
            spans.start_ms[count], spans.end_ms[count] = time_ms[at], FOREVER_MS
            count += 1
    return count


def _order_in_time(instance: Ints, time_ms: Ints) -> Ints:
    """Sort stably by instance, then time. One key is quicker than two, if both fit in it."""
    elapsed = time_ms - time_ms.min()
    length = int(elapsed.max()) + 1
    if length * (int(instance.max()) + 1) > FOREVER_MS:
        return np.lexsort((time_ms, instance))
    return np.argsort(instance * length + elapsed, kind="stable")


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
