"""A replay in sentences: its outcome, and what the reader should know before trusting it."""

import numpy as np

from core.scaling.replay import Replay
from core.scaling.scores import Scores
from core.scaling.timeline import Timeline
from core.wording import cost_change, number, percent, plural, span


def headline(current: Replay, candidate: Replay) -> str:
    before, after = current.scores, candidate.scores
    if candidate.policy == current.policy:
        return f"{current.policy.name} {_outcome(before, current.timeline)}."
    cost = cost_change(before.instance_hours, after.instance_hours)
    if after.overload_seconds is None or before.overload_seconds is None:
        return (
            f"The candidate {cost}, with {plural(after.actions, 'action')}, not {before.actions:,}."
        )
    was = span(before.overload_seconds) if before.overload_seconds else "no overload"
    same = after.overload_seconds == before.overload_seconds
    comparison = "as today" if same else f"against {was} today"
    return f"The candidate {cost} and is {_overloaded(after.overload_seconds)}, {comparison}."


def _overloaded(seconds: int) -> str:
    return f"overloaded for {span(seconds)}" if seconds else "never overloaded"


def _outcome(scores: Scores, timeline: Timeline) -> str:
    length = span(timeline.length_s)
    if scores.overload_seconds is None or scores.waste_instance_hours is None:
        scaled = plural(scores.actions, "time")
        return f"scales {scaled} in {length}, and peaks at {plural(scores.peak_count, 'instance')}"
    idle = percent(
        scores.waste_instance_hours / scores.instance_hours if scores.instance_hours else 0
    )
    return f"is {_overloaded(scores.overload_seconds)} in {length}, and {idle} of its bill is waste"


def caveats(timeline: Timeline) -> list[str]:
    workload, notes = timeline.workload, []
    for signal, ceiling in zip(workload.signals, timeline.ceilings, strict=True):
        values = signal.series.values
        if signal.kind == "per-instance" and (at_ceiling := np.count_nonzero(values >= ceiling)):
            notes.append(
                f"{signal.name} sits at its ceiling of {number(ceiling)} in "
                f"{plural(int(at_ceiling), 'sample')}. True demand was higher there, so "
                "overload is understated."
            )
        if signal.capacity and (negative := np.count_nonzero(values < 0)):
            notes.append(
                f"{signal.name} is below zero in {plural(int(negative), 'sample')}. Load cannot "
                "be, so waste is overstated there. Does the export mark gaps that way?"
            )
        if signal.kind == "independent":
            notes.append(
                f"{signal.name} is independent: the replay shows how its checks would have voted, "
                "and cannot tell how the metric would have answered to other counts."
            )
    if isinstance(workload.recorded_count, int):
        notes.append(
            f"The recording is taken to have run on {plural(workload.recorded_count, 'instance')} "
            "throughout. If the service scaled in that time, these results are wrong."
        )
    if not timeline.is_scored:
        notes.append("No signal has a capacity, so overload and waste are not scored.")
    return notes
