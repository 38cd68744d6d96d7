"""Settings that might end a finding. Each is replayed before it is advised, with its result."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from core.base.durations import format_duration
from core.base.wording import SAME_COST, plural
from core.controllers.nomad.strategies import MOST_INSTANCES, PassThrough, TargetValue, Threshold
from core.scaling.changes import apply_settings, checks_by_name
from core.scaling.policy import Policy
from core.scaling.replay import Replay, replay
from core.scaling.score_words import bill_change, side_by_side
from core.scaling.scores import Scores

# An overload must shrink by more than chance would shrink it.
_HELPFUL = 0.9
_LOWER_LEVELS = (0.9, 0.75)


class Remedy(NamedTuple):
    setting: str
    value: str
    check: str = ""

    def applied(self, policy: Policy) -> Policy:
        name = f"check.{self.check}.{self.setting}" if self.check else self.setting
        return apply_settings(policy, {name: self.value})

    def words(self, policy: Policy) -> str:
        where = f" in {self.check}" if self.check and len(policy.checks) > 1 else ""
        return f"{self.setting} = {self.value}{where}"


class Advice(NamedTuple):
    fix: str
    setting: str = ""
    check: str = ""


def tried(result: Replay, remedies: Iterable[Remedy]) -> dict[Remedy, Scores]:
    return {
        remedy: replay(remedy.applied(result.policy), result.timeline, result.world).scores
        for remedy in remedies
    }


def against_flapping(result: Replay) -> Advice:
    policy, reversals = result.policy, result.scores.reversals
    outcomes = tried(result, _calmer(policy))
    # A longer cooldown always helps, at the price of overload; prefer a remedy that costs less.
    if halving := [one for one, scores in outcomes.items() if scores.reversals <= reversals / 2]:
        best = min(
            halving, key=lambda r: (outcomes[r].overload_seconds or 0, outcomes[r].reversals)
        )
    else:
        best = min(outcomes, key=lambda remedy: outcomes[remedy].reversals)
    if outcomes[best].reversals >= reversals:
        return Advice("No wider threshold or longer cooldown alone stops it. Smooth the query.")
    left = plural(outcomes[best].reversals, "reversal")
    return Advice(f"{best.words(policy)} leaves {left}.", best.setting, best.check)


def against_overload(result: Replay, cause: str, needed: int) -> Advice | None:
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


def _calmer(policy: Policy) -> Iterator[Remedy]:
    for name, check in checks_by_name(policy).items():
        if isinstance(check.strategy, TargetValue):
            wider = (band for band in (0.1, 0.2, 0.3) if band > check.strategy.threshold)
            yield from (Remedy("threshold", str(band), name) for band in wider)
    waits = {"cooldown": policy.cooldown_s, "cooldown_on_scale_up": policy.cooldown_on_scale_up_s}
    for setting, wait_s in waits.items():
        if wait_s:
            longer = max(min(2 * wait_s, 3600), 300), max(min(3 * wait_s, 3600), 900)
            yield from (Remedy(setting, format_duration(seconds)) for seconds in longer)


def _for_cause(result: Replay, cause: str, needed: int) -> Iterator[Remedy]:
    policy, world = result.policy, result.world
    if cause == "max":
        higher = (needed, min(math.ceil(1.5 * needed), MOST_INSTANCES))
        yield from (Remedy("max", str(count)) for count in higher if count > policy.max)
    if cause == "cooldown":
        # Any shorter, and the next action would rest on a metric from before this one.
        settled_s = max(world.startup_s, 1) + int(result.program.rules["delay"].max())
        waits = {"cooldown_on_scale_up": policy.wait_after_up_s, "cooldown": policy.cooldown_s}
        for setting, wait_s in waits.items():
            shorter = sorted({max(wait_s // 2, settled_s), settled_s}, reverse=True)
            yield from (Remedy(setting, format_duration(s)) for s in shorter if s < wait_s)
    if cause == "max_scale_up":
        for name, check in checks_by_name(policy).items():
            if isinstance(step := check.strategy, TargetValue | PassThrough):
                today = needed if step.max_scale_up is None else max(step.max_scale_up, 0)
                wider = sorted({min(2 * today + 2, needed), needed})
                yield from (Remedy("max_scale_up", str(n), name) for n in wider if n > today)
    if cause == "no data" and policy.min < needed <= policy.max:
        yield Remedy("min", str(needed))


def _more_reserve(policy: Policy, needed: int) -> Iterator[Remedy]:
    for share in _LOWER_LEVELS:
        for name, check in checks_by_name(policy).items():
            strategy = check.strategy
            if isinstance(strategy, TargetValue) and strategy.target > 0:
                yield Remedy("target", _rounded(share * strategy.target), name)
            elif isinstance(strategy, Threshold) and (strategy.lower_bound or 0) > 0:
                yield Remedy("lower_bound", _rounded(share * (strategy.lower_bound or 0)), name)
    if policy.min < (count := min(needed, policy.max)):
        yield Remedy("min", str(count))


def _rounded(level: float) -> str:
    return f"{float(f'{level:.2g}'):.15g}"
