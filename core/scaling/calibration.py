"""How closely a replay of the current policy follows the count that was really recorded."""

from itertools import product
from typing import NamedTuple

import numpy as np

from core.base.model import Floats, Ints
from core.scaling.replay import Replay, replay
from core.scaling.series import Series

_STARTUPS_S = (0, 15, 30, 45, 60, 90, 120, 150, 180, 240, 300, 420, 600)
_LAGS_S = (0, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300)
_MOST_SAMPLES = 50_000


class Agreement(NamedTuple):
    mean_error: float
    """The mean distance between the recorded and the serving count, in instances."""
    relative_error: float
    exact_share: float
    startup_s: int
    lag_s: int


def recorded_counts(result: Replay) -> tuple[Ints, Floats] | None:
    """The recorded count's samples at times with demand, by second."""
    timeline = result.timeline
    recorded = timeline.workload.recorded_count
    if not isinstance(recorded, Series):
        return None
    seconds = recorded.times - timeline.start
    usable = (seconds >= 0) & (seconds < timeline.length_s) & np.isfinite(recorded.values)
    # Without demand the replay's count stands still, which says nothing about the model.
    usable[usable] = ~np.isnan(timeline.grid.demand[:, timeline.segments_at(seconds[usable])]).any(
        0
    )
    return (seconds[usable], recorded.values[usable]) if usable.any() else None


def agreement(result: Replay, seconds: Ints, counts: Floats) -> Agreement:
    distance = np.abs(result.serving_at(seconds) - counts)
    error, world = float(distance.mean()), result.world
    relative = error / max(float(counts.mean()), 1e-9)
    return Agreement(error, relative, float((distance < 0.5).mean()), world.startup_s, world.lag_s)


def best_fit(result: Replay, seconds: Ints, counts: Floats) -> Agreement:
    """The start-up time and lag with the least error. A tie goes to the nearest to today's."""
    stride, world = len(seconds) // _MOST_SAMPLES + 1, result.world

    def replayed(startup_s: int, lag_s: int) -> Replay:
        changed = world.replace(startup_s=startup_s, lag_s=lag_s)
        return replay(result.policy, result.timeline, changed)

    def badness(pair: tuple[int, int]) -> tuple[float, int]:
        error = agreement(replayed(*pair), seconds[::stride], counts[::stride]).mean_error
        return error, abs(pair[0] - world.startup_s) + abs(pair[1] - world.lag_s)

    best = min(product((world.startup_s, *_STARTUPS_S), (world.lag_s, *_LAGS_S)), key=badness)
    return agreement(replayed(*best), seconds, counts)
