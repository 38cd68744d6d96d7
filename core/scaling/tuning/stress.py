"""How policies fare when the load or the world is harder than the recording."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.base.model import Bools, Ints
from core.base.wording import percent, span
from core.scaling.policy import Policy
from core.scaling.replay import replay
from core.scaling.scores import Scores, score
from core.scaling.timeline import Timeline, prepare
from core.scaling.world import Signal, Workload, World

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


def heavier(timeline: Timeline, traffic: float, capacity: float = 1) -> Workload:
    """Multiply the load, and the capacity of what instances share."""

    def changed(signal: Signal) -> Signal:
        if not _is_load(signal):
            return signal
        recorded = signal.series.values
        values = recorded * traffic
        # A count of work stays whole, or pass-through would drop the fraction and always be short.
        if signal.kind == "independent" and not (recorded % 1 > 0).any():
            values = np.rint(values)
        series = signal.series.replace(values=values)
        if signal.capacity and signal.kind != "independent":
            return signal.replace(series=series, capacity=signal.capacity * capacity)
        return signal.replace(series=series)

    return timeline.workload.replace(signals=tuple(map(changed, _pinned(timeline))))


def with_spells(timeline: Timeline, factor: float, length_s: int, every_s: int) -> Workload:
    """Multiply the load for a spell in the middle of every period. NaN blanks every signal."""

    def in_spell(times: Ints) -> Bools:
        return (times - timeline.start - every_s // 2) % every_s < length_s

    def changed(signal: Signal) -> Signal:
        if not (_is_load(signal) or np.isnan(factor)):
            return signal
        series = signal.series
        values = series.values * np.where(in_spell(series.times), factor, 1)
        return signal.replace(series=series.replace(values=values))

    return timeline.workload.replace(signals=tuple(map(changed, _pinned(timeline))))


def _is_load(signal: Signal) -> bool:
    return signal.kind != "independent" or signal.capacity is not None


def _pinned(timeline: Timeline) -> list[Signal]:
    """A percentage stays capped at 100 although the changed samples pass it."""
    pairs = zip(timeline.workload.signals, timeline.ceilings, strict=True)
    return [signal.replace(ceiling=ceiling) for signal, ceiling in pairs]
