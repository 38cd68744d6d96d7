"""Each task's waits and uptime within one window."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.codes import codes_of
from core.base.model import Bools, Floats, Ints
from core.base.wording import plural
from core.resources.allocations import ACTIVE, STATUSES, WAITING
from core.sla.history import History, Window, among, incomplete, name_tasks
from core.sla.inputs import Target

WAIT_METRICS: dict[Target, str] = {"ASSIGNED": "mtta", "STARTING": "mtts", "RUNNING": "mttr"}
_SHORT_OF: dict[Target, tuple[str, ...]] = {
    "ASSIGNED": WAITING,
    "STARTING": (*WAITING, "ASSIGNED"),
    "RUNNING": (*WAITING, "ASSIGNED", "STARTING"),
}


class Samples(NamedTuple):
    """At most one length of time a task, ascending, so that any grouping finds them sorted."""

    task: Ints
    ms: Ints

    def by_task(self, tasks: int) -> Floats:
        spread = np.full(tasks, np.nan)
        spread[self.task] = self.ms
        return spread


@dataclass(frozen=True, eq=False)
class Timings:
    history: History
    window: Window
    waits: dict[Target, Samples]
    """Nomad's events give none to ASSIGNED."""
    waiting: dict[Target, Bools]
    """Tasks that are short of the status when the window ends. Aurora's waits leave them out."""
    waited: Samples
    """How long those tasks have waited by then, where their PENDING is known."""
    running_for: Samples
    up_ms: Floats
    down_ms: Floats
    down_at_end: Bools
    notes: tuple[str, ...]

    def target(self, chosen: Target | None) -> Target:
        """The chosen status if these events have it, or else the last that any wait ends at."""
        if chosen and chosen in self.waits:
            return chosen
        measured = [target for target, samples in self.waits.items() if len(samples.ms)]
        return measured[-1] if measured else "RUNNING"


def measure(history: History, window: Window) -> Timings:
    tasks = history.allocations.frame
    status = codes_of(tasks["status"])
    start_ms, end_ms = window
    before_end = history.time_ms < end_ms
    counts = np.diff(history.starts)
    sampled = before_end & (history.time_ms >= start_ms) & among(status, ACTIVE).repeat(counts)
    targets = [t for t in WAIT_METRICS if not (history.events.from_nomad and t == "ASSIGNED")]
    waits, unmeasured = _waits(history, sampled, targets)

    running = np.flatnonzero((status == STATUSES.index("RUNNING")) & (counts > 0))
    running_for = _samples(running, end_ms - history.time_ms[history.starts[running + 1] - 1])

    # A task with later events was, at the window's end, whatever its last event until then says.
    seen = counts - np.bincount(history.task[~before_end], minlength=len(tasks))
    latest = history.starts[:-1] + seen - 1
    moved_on = np.flatnonzero((seen > 0) & (seen < counts))
    status_at_end = status.copy()
    status_at_end[moved_on] = history.status[latest[moved_on]]
    existed = tasks["service"].to_numpy() & ((seen > 0) | (counts == 0))
    waiting = {target: existed & among(status_at_end, _SHORT_OF[target]) for target in targets}
    late = np.flatnonzero(waiting["RUNNING"] & (seen > 0))
    since_ms, known = _pending_since(history, latest[late], late)

    spans = history.spans
    ms = (np.minimum(spans.end_ms, end_ms) - np.maximum(spans.start_ms, start_ms)).clip(min=0)
    down_at_end = np.zeros(len(tasks), np.bool_)
    down_at_end[spans.task[~spans.up & (spans.start_ms < end_ms) & (spans.end_ms >= end_ms)]] = True

    note = f"Waits leave out {plural(unmeasured, 'task')} with no PENDING event."
    return Timings(
        history=history,
        window=window,
        waits=waits,
        waiting=waiting,
        waited=_samples(late[known], end_ms - since_ms[known]),
        running_for=running_for,
        up_ms=np.bincount(spans.task, ms * spans.up, len(tasks)).astype(np.float64),
        down_ms=np.bincount(spans.task, ms * ~spans.up, len(tasks)).astype(np.float64),
        down_at_end=down_at_end,
        notes=history.events.notes + history.notes + ((note,) if unmeasured else ()),
    )


def task_table(timings: Timings, rows: Ints) -> pd.DataFrame:
    """Show some tasks with their own timings, in seconds. NaN is no data."""
    tasks = timings.history.allocations.frame
    lengths_ms = {
        f"wait_to_{target.lower()}_s": samples.by_task(len(tasks))
        for target, samples in timings.waits.items()
    } | {
        "still_waiting_s": timings.waited.by_task(len(tasks)),
        "running_for_s": timings.running_for.by_task(len(tasks)),
        "down_s": np.where(timings.up_ms + timings.down_ms > 0, timings.down_ms, np.nan),
    }
    return tasks.iloc[rows].assign(**{name: ms[rows] / 1000 for name, ms in lengths_ms.items()})


def _waits(
    history: History, sampled: Bools, targets: list[Target]
) -> tuple[dict[Target, Samples], int]:
    """Time each task's first sampled event of each target, and count those with no PENDING."""
    waits = {}
    unmeasured = np.zeros(len(history.starts) - 1, np.bool_)
    for target in targets:
        events = np.flatnonzero(sampled & (history.status == STATUSES.index(target)))
        task = history.task[events]
        if (again := np.flatnonzero(task[1:] == task[:-1]) + 1).size:
            events, task = np.delete(events, again), np.delete(task, again)
        since_ms, known = _pending_since(history, events, task)
        if not known.all() and not history.events.partial:
            named = name_tasks(history.allocations.frame["id"].iloc[task[~known]])
            stamp = "" if history.events.relative else " A PENDING stamped 0 counts as none."
            message = (
                f"No PENDING comes before the {target} event of {named}, "
                f"so the wait cannot be measured.{stamp}"
            )
            raise incomplete(history.events, message, "missing-pending")
        ms = history.time_ms[events] - since_ms
        unmeasured[task[~known]] = True
        waits[target] = _samples(task, ms) if known.all() else _samples(task[known], ms[known])
    return waits, int(unmeasured.sum())


def _pending_since(history: History, events: Ints, task: Ints) -> tuple[Ints, Bools]:
    pending = history.last_pending[events]
    since_ms, own = history.time_ms[pending], pending >= history.starts[task]
    return since_ms, own & (history.events.relative | (since_ms != 0))


def _samples(task: Ints, ms: Ints) -> Samples:
    bits = int(task.max(initial=0)).bit_length()
    if int(np.abs(ms).max(initial=0)).bit_length() + bits > 62:
        order = np.argsort(ms)
        return Samples(task[order], ms[order])
    # Sorting the two packed into one number is several times faster than sorting by a key.
    packed = np.sort(ms << bits | task)
    return Samples(packed & ((1 << bits) - 1), packed >> bits)
