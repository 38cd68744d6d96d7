"""What if traffic is N times as high, as in a sale?"""

import math

from core.errors import InputError
from core.impact import words
from core.impact.assess import Impact
from core.impact.outcome import Outcome
from core.scaling.kernel.layout import UNSCORED
from core.scaling.program import initial_count
from core.scaling.timeline import prepare
from core.scaling.tuning.scenarios import heavier
from core.wording import number, percent, plural, span
from core.workspace import Service

LEAST_TRAFFIC, MOST_TRAFFIC = 0.1, 1000.0


def with_traffic(service: Service, factor: float) -> Service:
    """The service with its load multiplied throughout, and a fleet to match at the start."""
    if factor == 1 or service.workload is None:
        return service
    timeline = prepare(service.workload, service.world.hold_s)
    workload, world = heavier(timeline, factor), service.world
    if [s.series for s in workload.signals] == [s.series for s in service.workload.signals]:
        raise InputError(
            "No signal grows with traffic. An independent one, such as a queue's depth, "
            "does so only if it has a capacity."
        )
    if world.initial is not None or workload.recorded_count is not None:
        # The recorded fleet would open the replay with an overload that no policy caused.
        before = initial_count(service.current, timeline, world.replace(room=None))
        bounds = service.candidate
        world = world.replace(initial=min(max(math.ceil(before * factor), bounds.min), bounds.max))
    return service.replace(workload=workload, world=world)


def peak_need(side: Outcome) -> int | None:
    """The fewest instances that serve the highest load. None without a capacity."""
    needed = side.unconstrained.timeline.need.needed
    return int(needed[needed != UNSCORED].max(initial=0)) if len(needed) else None


def max_to_raise(side: Outcome) -> int | None:
    """What the peak needs, if the policy's own max is below that."""
    need = peak_need(side)
    return need if need is not None and need > side.unconstrained.policy.max else None


def headline(impact: Impact, factor: float) -> str:
    """A policy that stops at its max fits any cluster, so there the need is the answer."""
    side, sentence = impact.candidate, words.headline(impact)
    if side is None:
        return sentence
    if need := max_to_raise(side):
        limits = f"its max is {side.unconstrained.policy.max:,}"
        if side.ceiling is not None:
            limits += (
                f"{' and only' if side.ceiling < need else ', though'} {side.ceiling:,} can run"
            )
        sentence = f"{impact.service.name} needs {plural(need, 'instance')}, but {limits}."
    if factor == 1:
        return sentence
    sentence = sentence.replace("The candidate", "the candidate", 1)
    return f"At {number(factor)}× the traffic, {sentence}"


def load_sentence(side: Outcome) -> str:
    """Whether the policy would keep up, which room alone does not say."""
    need, scores = peak_need(side), side.unconstrained.scores
    if need is None:
        capped = side.asked.peak >= side.unconstrained.policy.max
        return "It reaches its max, so the load may need more: a capacity would tell." * capped
    needs = f"The highest load needs {plural(need, 'instance')}."
    if side.binds:
        return needs
    if not scores.overload_seconds:
        return f"{needs} The policy keeps up throughout."
    lost = percent(scores.unserved_fraction or 0)
    overloaded = f"overloaded for {span(scores.overload_seconds)}"
    return f"{needs} The policy leaves it {overloaded}, with {lost} of demand unserved."
