"""How policies fare when the load or the world is harder than the recording."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from core.base.wording import percent, span
from core.scaling.policy import Policy
from core.scaling.replay import replay
from core.scaling.scores import Scores, score
from core.scaling.timeline import Timeline, prepare
from core.scaling.tuning.harder_loads import heavier, with_spells
from core.scaling.world import World

MORE_TRAFFIC = 0.3
_SPIKE_S, _OUTAGE_S = 15 * 60, 3600
# An hour more than a day, so that the spells work their way round the clock.
_EVERY_S = 25 * 3600


class Stress(NamedTuple):
    name: str
    detail: str
    scores: tuple[Scores, ...]
    """Over the whole recording, for each policy."""


def stress(policies: Sequence[Policy], timeline: Timeline, world: World) -> list[Stress]:
    def run(seen: Timeline, true: Timeline | None = None, at: World = world) -> tuple[Scores, ...]:
        """The policies act on what is `seen`, and are scored against the `true` demand."""
        true = true or seen
        histories = ((replay(policy, seen, at).history, policy.max) for policy in policies)
        return tuple(score(h, true, most, at.price, 0, true.length_s) for h, most in histories)

    every_s = max(min(_EVERY_S, timeline.length_s), 1)
    step_s = math.ceil(timeline.step_s)
    spike_s, outage_s = (max(min(s, every_s // 4), step_s) for s in (_SPIKE_S, _OUTAGE_S))
    # A spell lasts a sample at least, and must leave most samples alone.
    every_s = max(every_s, 4 * outage_s)
    slower = world.replace(startup_s=max(3 * world.startup_s, 180))
    busier = prepare(heavier(timeline, 1 + MORE_TRAFFIC), world.hold_s)
    spiky = prepare(with_spells(timeline, 2, spike_s, every_s), world.hold_s)
    blind = prepare(with_spells(timeline, math.nan, outage_s, every_s), world.hold_s)
    often = f"every {span(every_s)}"
    return [
        Stress("As recorded", "", run(timeline)),
        Stress("More traffic", f"{percent(MORE_TRAFFIC)} more throughout", run(busier)),
        Stress("Sudden spike", f"double for {span(spike_s)}, {often}", run(spiky)),
        Stress("Slower start-up", span(slower.startup_s), run(timeline, at=slower)),
        Stress("Metrics outage", f"none for {span(outage_s)}, {often}", run(blind, timeline)),
    ]
