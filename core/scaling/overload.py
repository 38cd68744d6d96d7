"""When a replay was overloaded, and what it was waiting for."""

from typing import NamedTuple

import numpy as np

from core.model import Ints
from core.scaling.explain import evaluations, last_evaluation
from core.scaling.kernel import layout
from core.scaling.replay import Pieces, Replay
from core.scaling.timeline import Timeline

# Up to this many overloaded seconds are each looked at; beyond it, an even sample of them.
_MOST_MOMENTS = 20_000


class Overloads(NamedTuple):
    """Unbroken runs of overload."""

    first: Ints
    stop: Ints


def overloads(timeline: Timeline, pieces: Pieces) -> Overloads:
    if not timeline.is_scored:
        return Overloads(np.empty(0, np.int64), np.empty(0, np.int64))
    needed = timeline.need.needed.take(pieces.segment)
    is_short = (needed > pieces.serving) & (needed != layout.UNSCORED)
    changes = np.flatnonzero(np.diff(is_short, prepend=False, append=False))
    bounds = np.append(pieces.first, np.int32(pieces.stop))[changes].astype(np.int64)
    return Overloads(bounds[::2], bounds[1::2])


def telling_moment(result: Replay, first: int, stop: int) -> int:
    """The middle of the longest overload; without one, the action that set the highest count."""
    runs = overloads(result.timeline, result.pieces(first, stop))
    if len(runs.first):
        longest = (runs.stop - runs.first).argmax()
        return int(runs.first[longest] + runs.stop[longest] - 1) // 2
    events = result.events
    events = events[(first <= events[:, 0]) & (events[:, 0] < stop)]
    return int(events[events[:, 2].argmax(), 0]) if len(events) else first


def overload_by_cause(result: Replay) -> dict[str, float]:
    """Overloaded seconds by what stood in the way, largest first."""
    first, stop = overloads(result.timeline, result.pieces(0, result.timeline.length_s))
    if not len(first):
        return {}
    ends = np.cumsum(stop - first)
    positions = np.linspace(0, ends[-1] - 1, min(ends[-1], _MOST_MOMENTS)).round().astype(np.int64)
    run = np.searchsorted(ends, positions, side="right")
    seconds = (stop[run] - (ends[run] - positions)).astype(np.int64)

    outcome = evaluations(result, last_evaluation(result, seconds))[0]["outcome"]
    serving, billed = result.serving_at(seconds), result.billed_at(seconds)
    needed = result.timeline.need.needed[
        np.searchsorted(result.timeline.grid.edges, seconds, side="right") - 1
    ]
    room = result.program.plans["room"][0]
    waiting = np.isin(outcome, (layout.ACTS, layout.COOLING, layout.STARTING))
    causes = {
        "max": serving >= result.policy.max,
        "no room": (serving >= room) | (outcome == layout.NO_ROOM),
        "max_scale_up": waiting & (billed < needed) & _was_clamped(result, seconds),
        "start-up": billed > serving,
        "no data": outcome == layout.NO_DATA,
        "schedule": outcome == layout.OFF_SCHEDULE,
        "cooldown": outcome == layout.COOLING,
        "not asked for": np.full(len(seconds), True),
    }
    counts = np.bincount(np.argmax(list(causes.values()), axis=0), minlength=len(causes))
    shares = zip(causes, (counts * ends[-1] / len(seconds)).tolist(), strict=True)
    return {cause: time for cause, time in sorted(shares, key=lambda pair: -pair[1]) if time}


def _was_clamped(result: Replay, seconds: Ints) -> np.ndarray:
    """Whether `max_scale_up` cut the latest action at each second."""
    acted = result.history["second"].astype(np.int64)
    latest = acted[np.searchsorted(acted, seconds, side="right") - 1]
    verdicts, votes = evaluations(result, np.maximum(latest, 0))
    winning = votes[np.arange(len(seconds)), verdicts["check"]]
    clamped: np.ndarray = (latest > 0) & (winning["clamped"] < winning["raw"])
    return clamped
