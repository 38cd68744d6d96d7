"""When a replay was overloaded, and what it was waiting for."""

from typing import NamedTuple

import numpy as np

from core.base.model import Ints
from core.scaling.explain import evaluations, last_evaluation
from core.scaling.kernel import layout
from core.scaling.kernel.hindsight import find_overloads
from core.scaling.replay import Replay

# Up to this many overloaded seconds are each looked at; beyond it, an even sample of them.
_MOST_MOMENTS = 20_000


class Overloads(NamedTuple):
    """Unbroken runs of overload."""

    first: Ints
    stop: Ints


def overloads(result: Replay, first: int, stop: int) -> Overloads:
    timeline, history, used = result.timeline, result.history, 0
    runs = np.empty(((len(timeline.grid.edges) + len(history)) // 2 + 1, 2), np.int32)
    if timeline.is_scored:
        used = find_overloads(history, timeline.grid, timeline.need.needed, first, stop, runs)
    return Overloads(*runs[:used].T.astype(np.int64))


class Cause(NamedTuple):
    seconds: float
    needed: int
    """The most instances that were needed in that time."""


def telling_moment(result: Replay, first: int, stop: int) -> int:
    """The middle of the longest overload; without one, the action that set the highest count."""
    runs = overloads(result, first, stop)
    if len(runs.first):
        longest = (runs.stop - runs.first).argmax()
        return int(runs.first[longest] + runs.stop[longest] - 1) // 2
    events = result.events
    events = events[(first <= events[:, 0]) & (events[:, 0] < stop)]
    return int(events[events[:, 2].argmax(), 0]) if len(events) else first


def overload_by_cause(result: Replay) -> dict[str, Cause]:
    """Overload by what stood in the way, longest first."""
    first, stop = overloads(result, 0, result.timeline.length_s)
    if not len(first):
        return {}
    ends = np.cumsum(stop - first)
    positions = np.linspace(0, ends[-1] - 1, min(ends[-1], _MOST_MOMENTS)).round().astype(np.int64)
    run = np.searchsorted(ends, positions, side="right")
    seconds = (stop[run] - (ends[run] - positions)).astype(np.int64)

    evaluated = last_evaluation(result, seconds)
    outcome = evaluations(result, evaluated)[0]["outcome"]
    serving, billed = result.serving_at(seconds), result.billed_at(seconds)
    needed = result.timeline.need.needed[result.timeline.segments_at(seconds)]
    room = result.program.plans["room"][0]
    waiting = np.isin(outcome, (layout.ACTS, layout.COOLING, layout.STARTING))
    causes = {
        "max": serving >= result.policy.max,
        "no room": (serving >= room) | (outcome == layout.NO_ROOM),
        "max_scale_up": waiting & (billed < needed) & _was_clamped(result, seconds),
        # Instances that are too few even once they have started leave the cooldown to blame.
        "start-up": (billed > serving) & ~((billed < needed) & (outcome == layout.COOLING)),
        # The first queries look back to before the recording, which is no fault of theirs.
        "no data": (outcome == layout.NO_DATA) & (evaluated >= result.program.rules["delay"].max()),
        "schedule": outcome == layout.OFF_SCHEDULE,
        "cooldown": outcome == layout.COOLING,
        "not asked for": np.full(len(seconds), True),
    }
    chief = np.argmax(list(causes.values()), axis=0)
    found = {
        name: Cause(float(len(its) * ends[-1] / len(seconds)), int(its.max()))
        for place, name in enumerate(causes)
        if len(its := needed[chief == place])
    }
    return dict(sorted(found.items(), key=lambda pair: -pair[1].seconds))


def _was_clamped(result: Replay, seconds: Ints) -> np.ndarray:
    """Whether `max_scale_up` cut the latest action at each second."""
    acted = result.history["second"].astype(np.int64)
    latest = acted[np.searchsorted(acted, seconds, side="right") - 1]
    verdicts, votes = evaluations(result, np.maximum(latest, 0))
    winning = votes[np.arange(len(seconds)), verdicts["check"]]
    clamped: np.ndarray = (latest > 0) & (winning["clamped"] < winning["raw"])
    return clamped
