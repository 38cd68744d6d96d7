"""Faults that show only in a replay. Each says what happened, and what to change.

A setting is replayed before it is advised, and the advice gives its result.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from core.base.model import Bools, Ints
from core.base.wording import SAME_COST, moment, plural, span, with_total
from core.errors import InputError
from core.scaling.changes import all_settings, apply_settings
from core.scaling.finding import Finding
from core.scaling.kernel.tally import mark_reversals
from core.scaling.overload import Cause, overload_by_cause
from core.scaling.policy import MOST_INSTANCES, Policy, named_checks
from core.scaling.replay import Replay, replay
from core.scaling.score_words import bill_change, side_by_side
from core.scaling.scores import Scores

NOTABLE_SHARE = 0.1
_LEAST_REVERSALS = 3
_OUTLIER_JUMP = 0.5
# For overload that the policy's numbers are not to blame for.
_FIX_OUTSIDE_THE_SETTINGS = {
    "no room": "Add hosts or loosen a spread limit: the count could not be placed.",
    "the partitions": "Add partitions: KEDA asks for no more consumers than there are of them.",
    "an HPA at zero": "An HPA leaves a count of zero alone. Start with a pod, or use KEDA.",
    "schedule": "Widen the schedule to cover those times.",
}
_ALWAYS_HAS_DATA = "Make every query return a value at all times, also at a count of zero."
_NO_SINGLE_FIX = "No single setting that was tried shortens it. Tune searches several at once."
# An overload must shrink by more than chance would shrink it.
_HELPFUL = 0.9
_LOWER_LEVELS = (0.9, 0.75)


class Remedy(NamedTuple):
    setting: str
    value: str
    check: str = ""

    @property
    def name(self) -> str:
        return f"check.{self.check}.{self.setting}" if self.check else self.setting

    def applied(self, policy: Policy) -> Policy:
        return apply_settings(policy, {self.name: self.value})

    def words(self, policy: Policy) -> str:
        where = f" in {self.check}" if self.check and len(policy.checks) > 1 else ""
        spelled = all_settings(policy)[self.name].spelled
        return f"{spelled} = {self.value}{where}" if self.value else f"Removing {spelled}{where}"


class Advice(NamedTuple):
    fix: str
    setting: str = ""
    check: str = ""


def findings(result: Replay) -> tuple[Finding, ...]:
    finders = result.policy.controller.misread, _overload, _flapping
    found = (one for find in (*finders, result.policy.controller.findings) for one in find(result))
    return tuple(finding.replace(policy=result.policy.name) for finding in found)


def first_times(result: Replay, seconds: Ints) -> str:
    shown = ", ".join(moment(result.timeline.start + second) for second in seconds[:3].tolist())
    return shown if len(seconds) <= 3 else f"first at {shown}"


def on_stray_samples(result: Replay, index: int, seconds: Ints, directions: Ints | int) -> Bools:
    """Which of a check's actions rest on a sample far from both its neighbours, which agree."""
    rule, timeline = result.program.rules[index], result.timeline
    times = timeline.workload.signals[rule["signal"]].series.times
    seen = np.searchsorted(times, timeline.start + seconds - rule["delay"], "right") - 1
    around = times[np.clip(seen[:, None] + [-1, 0, 1], 0, len(times) - 1)]
    segments = timeline.segments_at(around - timeline.start)
    before, value, after = timeline.grid.demand[rule["signal"], segments].T
    jump = (value - (before + after) / 2) * directions
    far = np.maximum(_OUTLIER_JUMP * abs(before + after) / 2, 3 * abs(before - after))
    alone: Bools = jump > far
    return alone


def _overload(result: Replay) -> Iterator[Finding]:
    if not (causes := overload_by_cause(result)):
        return
    *times, total = with_total(span, *(cause.seconds for cause in causes.values()))
    by_cause = dict(zip(causes, times, strict=True))
    labels = {setting.key: setting.spelled for setting in result.policy.settings()}
    parts = ", ".join(f"{labels.get(name, name)} {time}" for name, time in by_cause.items())
    yield Finding(
        rule="waiting",
        message=f"Overloaded for {total}. By cause: {parts}.",
        **_fix_for(result, *next(iter(causes.items())))._asdict(),
    )
    if blind := causes.get("no data"):
        yield Finding(
            rule="blind",
            message=f"Overloaded for {by_cause['no data']} while a query had no data. "
            + result.policy.terms.when_blind,
            **_fix_for(result, "no data", blind)._asdict(),
        )


def _fix_for(result: Replay, name: str, cause: Cause) -> Advice:
    if name in _FIX_OUTSIDE_THE_SETTINGS:
        return Advice(_FIX_OUTSIDE_THE_SETTINGS[name])
    advice = _against_overload(result, name, cause.needed)
    if name != "no data":
        return advice or Advice(_NO_SINGLE_FIX)
    if not advice:
        return Advice(_ALWAYS_HAS_DATA)
    return advice._replace(fix=f"{_ALWAYS_HAS_DATA} Until then, {advice.fix}")


def _flapping(result: Replay) -> Iterator[Finding]:
    reversals = result.scores.reversals
    if reversals < max(_LEAST_REVERSALS, NOTABLE_SHARE * result.scores.actions):
        return
    reversed_here = np.empty(len(result.history), np.bool_)
    mark_reversals(result.history, reversed_here)
    yield Finding(
        rule="flapping",
        message=f"{reversals:,} of {result.scores.actions:,} actions undo the one before within 15 "
        f"minutes ({first_times(result, result.history['second'][reversed_here])}).",
        **_against_flapping(result)._asdict(),
    )


def tried(result: Replay, remedies: Iterable[Remedy]) -> dict[Remedy, Scores]:
    """Leave out what the policy refuses, such as a fraction where it takes whole numbers."""
    changed = {}
    for remedy in remedies:
        with suppress(InputError):
            changed[remedy] = remedy.applied(result.policy)
    return {
        r: replay(policy, result.timeline, result.world).scores for r, policy in changed.items()
    }


def _against_flapping(result: Replay) -> Advice:
    policy, reversals = result.policy, result.scores.reversals
    outcomes = tried(result, policy.controller.calmer(policy))
    # A longer wait always helps, at the price of overload; prefer a remedy that costs less.
    halving = [one for one, scores in outcomes.items() if scores.reversals <= reversals / 2]
    calmer = [one for one, scores in outcomes.items() if scores.reversals < reversals]
    if halving:
        best = min(
            halving, key=lambda r: (outcomes[r].overload_seconds or 0, outcomes[r].reversals)
        )
    elif calmer:
        best = min(calmer, key=lambda remedy: outcomes[remedy].reversals)
    else:
        return Advice("No wider dead band or longer wait alone stops it. Smooth the query.")
    left = plural(outcomes[best].reversals, "reversal")
    return Advice(f"{best.words(policy)} leaves {left}.", best.setting, best.check)


def _against_overload(result: Replay, cause: str, needed: int) -> Advice | None:
    """`needed` is the most instances that were needed while `cause` stood in the way."""
    today = result.scores
    for remedies in (_for_cause(result, cause, needed), _more_reserve(result.policy, needed)):
        outcomes = tried(result, remedies)
        left = {remedy: scores.overload_seconds or 0 for remedy, scores in outcomes.items()}
        # Remedies come mildest first, so the first that halves the overload is enough.
        for share in (0.5, _HELPFUL):
            for remedy, scores in outcomes.items():
                if left[remedy] <= share * (today.overload_seconds or 0):
                    return _promise(result, remedy, scores)
    return None


def _promise(result: Replay, remedy: Remedy, scores: Scores) -> Advice:
    left = side_by_side("overload_seconds", scores, result.scores)[0]
    bill = bill_change(result.scores, scores)
    fix = (
        f"{remedy.words(result.policy)} leaves {f'{left} of' if scores.overload_seconds else 'no'}"
    )
    fix += " overload." if bill == SAME_COST else f" overload, and {bill}."
    return Advice(fix, remedy.setting, remedy.check)


def _for_cause(result: Replay, cause: str, needed: int) -> Iterator[Remedy]:
    policy = result.policy
    if cause == "max":
        higher = (needed, min(math.ceil(1.5 * needed), MOST_INSTANCES))
        yield from (Remedy("max", str(count)) for count in higher if count > policy.max)
    if cause == "no data" and policy.min < needed <= policy.max:
        yield Remedy("min", str(needed))
    yield from policy.controller.quicker(result, cause, needed)


def _more_reserve(policy: Policy, needed: int) -> Iterator[Remedy]:
    for share in _LOWER_LEVELS:
        for name, check in named_checks(policy.checks).items():
            for key, level in check.levels.items():
                if key != "upper_bound" and level > 0:
                    yield Remedy(key, _rounded(share * level), name)
    if policy.min < (count := min(needed, policy.max)):
        yield Remedy("min", str(count))


def _rounded(level: float) -> str:
    return f"{float(f'{level:.2g}'):.15g}"
