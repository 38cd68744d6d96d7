"""A recorded load, made harder."""

import numpy as np

from core.base.model import Bools, Ints
from core.scaling.timeline import Timeline
from core.scaling.world import Signal, Workload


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
