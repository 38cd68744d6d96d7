"""The history in Nomad's allocations and Mesos's tasks, in Aurora's statuses."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate

from core.formats.cluster.entries import Fields, dig, reading
from core.formats.cluster.files import Document
from core.formats.cluster.mesos import MESOS_STATUSES, mesos_tasks
from core.formats.cluster.nomad import NOMAD_STATUSES, nomad_entries

Row = tuple[str, str, int]
"""A task's id, a status, and epoch milliseconds."""
_LATEST_MS = 2**43


def nomad_events(documents: Sequence[Document]) -> Iterator[Row]:
    for source, content in documents:
        for kind, entry in nomad_entries(content, source):
            with reading(entry) as allocation:
                if kind != "allocation" or not allocation.get("CreateTime"):
                    continue
                statuses, times_ms = zip(*_life(allocation), strict=True)
                # Servers and clients stamp with different clocks, and a wait cannot be negative.
                for status, ms in zip(statuses, accumulate(times_ms, max), strict=True):
                    yield str(allocation["ID"]), status, _checked(ms)


def mesos_events(state: Document) -> Iterator[Row]:
    for task_id, _, entry in mesos_tasks(state.content, state.source):
        with reading(entry) as task:
            for update in sorted(
                task.get("statuses") or (), key=lambda status: status["timestamp"]
            ):
                if update["state"] not in MESOS_STATUSES:
                    raise entry.refusal(f"unknown state {update['state']!r}")
                ms = _checked(round(float(update["timestamp"]) * 1000))
                yield task_id, MESOS_STATUSES[update["state"]], ms


def _life(allocation: Fields) -> Iterator[tuple[str, int]]:
    """An allocation runs while all of its main tasks do."""
    lifecycles = dig(allocation, "AllocatedResources", "TaskLifecycles") or {}
    states = allocation.get("TaskStates") or {}
    main = {name: state for name, state in states.items() if not lifecycles.get(name)}
    events = sorted(
        (int(event["Time"]) // 10**6, name, event["Type"])
        for name, state in main.items()
        for event in state.get("Events") or ()
    )
    created_ms = int(allocation["CreateTime"]) // 10**6
    received = [ms for ms, _, kind in events if kind == "Received"]
    # Nomad keeps a task's last ten events. Once the first start is gone, there is no wait to tell.
    if len(received) >= len(main) or not any(state.get("Restarts") for state in main.values()):
        yield "PENDING", created_ms
    yield "ASSIGNED", created_ms
    yield "STARTING", min(received, default=created_ms)

    started = {name for _, name, kind in events if kind == "Started"}
    events += [
        (ms, name, "Started")
        for name, state in main.items()
        if name not in started and (ms := _moment_ms(state.get("StartedAt")))
    ]
    running: set[str] = set()
    for ms, name, kind in sorted(events):
        if kind == "Started":
            running.add(name)
            if len(running) == len(main):
                yield "RUNNING", ms
        elif kind == "Restarting":
            running.discard(name)
            yield "RESTARTING", ms

    status = NOMAD_STATUSES[allocation["ClientStatus"]]
    if status not in ("STARTING", "RUNNING"):
        finished = max((_moment_ms(state.get("FinishedAt")) for state in main.values()), default=0)
        yield status, finished or int(allocation.get("ModifyTime") or 0) // 10**6


def _moment_ms(text: str | None) -> int:
    """Read RFC 3339. Null, and Go's zero time, give 0."""
    if not text or text.startswith("0001"):
        return 0
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def _checked(ms: int) -> int:
    if not 0 <= ms < _LATEST_MS:
        raise ValueError("a time is out of range")
    return ms
