"""Which settings the search may turn, and to which values. The rules of safety are here."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from core.base.durations import format_duration
from core.controllers.nomad.program import has_query, signal_index
from core.controllers.nomad.strategies import MOST_INSTANCES, PassThrough, TargetValue, Threshold
from core.errors import InputError
from core.scaling.changes import checks_by_name
from core.scaling.kernel.layout import UNSCORED
from core.scaling.policy import Check, Policy
from core.scaling.timeline import Timeline
from core.scaling.tuning import ladders
from core.scaling.tuning.choices import Range, TuningChoices
from core.scaling.tuning.split import Training

UNSET = math.inf
BOUNDS = ("lower_bound", "upper_bound")
_LONGEST_COOLDOWN_S = 30 * 60
_WHOLE = ("min", "max_scale_up", "max_scale_down", "delta", "value")


@dataclass(frozen=True)
class Knob:
    name: str
    """As `apply_settings` takes it."""
    current: float
    values: tuple[float, ...]
    """Ascending. A locked knob has one."""
    check: int | None = None
    least: float = -math.inf
    most: float = math.inf
    """No range of the user's goes past `least` and `most`."""

    @property
    def setting(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_duration(self) -> bool:
        return self.name.startswith("cooldown")

    @property
    def home(self) -> int:
        """The place of the current value, or of the end of the range that is nearest to it."""
        return min(bisect_left(self.values, self.current), len(self.values) - 1)

    def text(self, value: float) -> str:
        if value == UNSET:
            return ""
        return format_duration(int(value)) if self.is_duration else f"{value:.15g}"


def knobs_of(policy: Policy, training: Training, choices: TuningChoices) -> tuple[Knob, ...]:
    """Every setting that can be tuned, within the user's locks and ranges."""
    timeline = training.timeline
    needed = timeline.need.needed
    peak = max(int(needed[needed != UNSCORED].max(initial=1)), 1)
    # Beyond twice the need, a higher min or a wider step changes nothing worth having.
    reach = min(2 * peak, policy.max)
    knobs = [
        knob
        for index, (name, check) in enumerate(checks_by_name(policy).items())
        if why_locked(check, timeline) is None
        for knob in _of_check(f"check.{name}.", index, check, timeline, reach)
    ]
    knobs += [*_cooldowns(policy, training.step_s), _min(policy, reach, choices.free_min)]
    locked = {knob.name for name in choices.locked for knob in _named(name, knobs)}
    ranges = {knob.name: one for one in choices.ranges for knob in _named(one.name, knobs)}
    return tuple(
        replace(knob, values=(knob.current,))
        if knob.name in locked
        else _narrowed(knob, ranges.get(knob.name))
        for knob in knobs
    )


def why_locked(check: Check, timeline: Timeline) -> str | None:
    if not has_query(check):
        return "it reads no signal"
    signal = timeline.workload.signals[signal_index(check, timeline.workload)]
    if signal.kind == "independent":
        return "its signal is independent, so a replay cannot tell how the metric would answer"
    return None if signal.capacity else "its signal has no capacity, so it is not scored"


def _highest_level(check: Check, timeline: Timeline) -> float:
    """The highest value of the metric at which a check may sit still."""
    index = signal_index(check, timeline.workload)
    capacity = timeline.workload.signals[index].capacity or math.inf
    # A metric that cannot pass its ceiling must still be able to call for more instances.
    return min(capacity, 0.98 * timeline.ceilings[index])


def _of_check(
    prefix: str, index: int, check: Check, timeline: Timeline, reach: int
) -> Iterator[Knob]:
    def knob(setting: str, values: Iterable[float], least: float, most: float = UNSET) -> Knob:
        current = getattr(check.strategy, setting)
        current = UNSET if current is None else current
        usable = {*values, current} if setting != "target" or current <= most else set(values)
        return Knob(prefix + setting, current, tuple(sorted(usable)), index, least, most)

    strategy, top = check.strategy, _highest_level(check, timeline)
    levels, steps = ladders.levels(top), ladders.counts(reach)
    if isinstance(strategy, TargetValue) and strategy.target > 0:
        yield knob("target", levels, top / 1000, top)
        yield knob("threshold", ladders.DEAD_BANDS, 0, 1)
    if isinstance(strategy, TargetValue | PassThrough):
        yield knob("max_scale_up", [*steps, UNSET], 1)
        yield knob("max_scale_down", [*steps, UNSET], 1)
    if not isinstance(strategy, Threshold):
        return
    # A lower bound of zero, or an upper one past capacity, stands for an open end.
    if strategy.lower_bound is not None and strategy.lower_bound > 0:
        yield knob("lower_bound", levels, 0, top)
    if strategy.upper_bound is not None and 0 < strategy.upper_bound < top:
        yield knob("upper_bound", levels, 0, top)
    if (strategy.delta or 0) > 0:
        yield knob("delta", steps, 1)
    elif strategy.delta:
        yield knob("delta", [-step for step in steps], -UNSET, -1)
    elif (strategy.percentage or 0) > 0:
        yield knob("percentage", ladders.PERCENTAGES, 1)
    elif strategy.percentage:
        yield knob("percentage", [-step for step in ladders.PERCENTAGES if step <= 50], -100, -1)
    elif strategy.value:
        yield knob("value", ladders.counts(reach, fine=True), 1)


def _cooldowns(policy: Policy, step_s: float) -> Iterator[Knob]:
    """Coarse samples cannot show the flapping that a cooldown shorter than their step brings."""
    least = max(math.ceil(step_s), 1) if step_s else policy.cooldown_s
    # On calm load a very long wait saves a little, but it would sleep through the first surge.
    longest = max(_LONGEST_COOLDOWN_S, 2 * least)
    waits = {wait for wait in ladders.COOLDOWNS_S if least <= wait <= longest}
    down, up = policy.cooldown_s, policy.cooldown_on_scale_up_s or UNSET
    yield Knob("cooldown", down, tuple(sorted({*waits, down})), least=least)
    ups = {*waits, policy.wait_after_up_s, up}
    yield Knob("cooldown_on_scale_up", up, tuple(sorted(ups)), least=least)


def _min(policy: Policy, reach: int, is_free: bool) -> Knob:
    lowest = 1 if is_free else policy.min
    counts = {count for count in ladders.counts(reach, fine=True) if count >= lowest}
    return Knob("min", policy.min, tuple(sorted({*counts, policy.min})), least=0, most=policy.max)


def _named(name: str, knobs: list[Knob]) -> list[Knob]:
    """`target` stands for every check's, and `check.cpu` for all the settings of one check."""
    found = [k for k in knobs if name in (k.name, k.setting, k.name.rpartition(".")[0])]
    if found:
        return found
    names = [knob.name for knob in knobs]
    near = get_close_matches(name, [*names, *(knob.setting for knob in knobs)], n=1, cutoff=0.8)
    hint = f"Did you mean {near[0]}?" if near else f"It varies {', '.join(names)}."
    raise InputError(f'the search does not vary "{name}". {hint}')


def _narrowed(knob: Knob, wanted: Range | None) -> Knob:
    if wanted is None:
        return knob
    low, high = wanted.low, wanted.high
    more = [end for end in (low, high) if abs(end) <= MOST_INSTANCES]
    if knob.is_duration or knob.setting in _WHOLE:
        more = [rounded(end) for end in more for rounded in (math.ceil, math.floor)]
    if knob.name == "min":
        more += ladders.counts(int(min(max(high, 0), knob.most)), fine=True)
    allowed = {*knob.values, *(value for value in more if knob.least <= value <= knob.most)}
    if values := sorted(value for value in allowed if low <= value <= high):
        return replace(knob, values=tuple(values))
    if high < knob.least:
        why = ": the samples are too coarse to show the flapping" if knob.is_duration else ""
        raise InputError(f"{knob.name} cannot go below {knob.text(knob.least)}{why}")
    if low > knob.most:
        raise InputError(f"{knob.name} cannot go above {knob.text(knob.most)}")
    raise InputError(f"{knob.name} is a whole number, and there is none from {low:g} to {high:g}")
