"""Faults that show only in a replay. Each says what happened, and what to change."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.durations import format_duration
from core.model import Bools, Ints
from core.scaling.explain import evaluations
from core.scaling.finding import Finding
from core.scaling.kernel import layout
from core.scaling.kernel.hindsight import mark_reversals
from core.scaling.kernel.layout import Records
from core.scaling.overload import overload_by_cause
from core.scaling.policy import NOMAD_APM, Policy
from core.scaling.program import has_query
from core.scaling.replay import Replay, replay
from core.scaling.settings import TargetValue
from core.wording import moment, number, percent, plural, span

_MOST_EVALUATIONS = 20_000
_MOST_VOTES = 500_000
_NOTABLE_SHARE = 0.1
_LEAST_REVERSALS = 3
# A sample stands alone when it is this far from both of its neighbours, which agree.
_OUTLIER_JUMP = 0.5
_FIX_FOR_WAITING = {
    "max": "Raise max.",
    "no room": "Add hosts or loosen a spread limit: the count could not be placed.",
    "max_scale_up": "Raise or remove max_scale_up.",
    "start-up": "Lower the target to keep more in reserve, or start instances faster.",
    "no data": "Make sure that every query always has data.",
    "schedule": "Widen the schedule.",
    "cooldown": "Shorten cooldown_on_scale_up; a scale-down's cooldown delays a scale-up too.",
    "not asked for": "Lower the target or threshold, or cut the lag: no check had asked for more.",
}


class _Looked(NamedTuple):
    """Evaluations repeated in hindsight."""

    seconds: Ints
    verdicts: Records
    votes: Records


def findings(result: Replay) -> tuple[Finding, ...]:
    interval, length_s = result.policy.evaluation_interval_s, result.timeline.length_s
    stride = interval * (length_s // interval // _MOST_EVALUATIONS + 1)
    overall = _look(result, np.arange(interval, length_s, stride))
    acted = _look(result, result.events[: _MOST_VOTES // len(result.policy.checks), 0].copy())
    found = [*_overload(result), *_flapping(result), *_outside_the_bounds(result)]
    for index in range(len(result.policy.checks)):
        found += _runaway(result, index, acted)
        found += _one_outlier(result, index, acted)
        found += _never_voted(result, index, acted, overall)
        found += _held_up_by_rounding(result, index, overall)
    return tuple(finding.replace(policy=result.policy.name) for finding in found)


def _look(result: Replay, seconds: Ints) -> _Looked:
    return _Looked(seconds, *evaluations(result, seconds))


def _times(result: Replay, seconds: Ints) -> str:
    shown = ", ".join(moment(result.timeline.start + second) for second in seconds[:3].tolist())
    return shown if len(seconds) <= 3 else f"first at {shown}"


def _overload(result: Replay) -> Iterator[Finding]:
    causes = overload_by_cause(result)
    if causes:
        parts = ", ".join(f"{cause} {span(seconds)}" for cause, seconds in causes.items())
        chief = next(iter(causes))
        yield Finding(
            rule="waiting",
            message=f"Overloaded for {span(sum(causes.values()))}. By cause: {parts}.",
            fix=_FIX_FOR_WAITING[chief],
            setting=chief if chief in ("max", "cooldown") else "",
        )
    if blind_s := causes.get("no data"):
        yield Finding(
            rule="blind",
            message=f"Overloaded for {span(blind_s)} while a query had no data. One silent check "
            "stops the whole policy.",
            fix="Give the query a fallback, lengthen its query_window, or raise min.",
        )


def _flapping(result: Replay) -> Iterator[Finding]:
    reversals = result.scores.reversals
    if reversals < max(_LEAST_REVERSALS, _NOTABLE_SHARE * result.scores.actions):
        return
    reversed_here = np.empty(len(result.history), np.bool_)
    mark_reversals(result.history, reversed_here)
    remedies = [
        (replay(policy, result.timeline, result.world).scores, check, setting, value)
        for check, setting, value, policy in _remedies(result.policy)
    ]
    # A longer cooldown always helps, at the price of overload; prefer a remedy that costs less.
    halving = [remedy for remedy in remedies if remedy[0].reversals <= reversals / 2]
    scores, check, setting, value = (
        min(halving, key=lambda remedy: (remedy[0].overload_seconds or 0, remedy[0].reversals))
        if halving
        else min(remedies, key=lambda remedy: remedy[0].reversals)
    )
    yield Finding(
        rule="flapping",
        message=f"{reversals:,} of {result.scores.actions:,} actions undo the one before within 15 "
        f"minutes ({_times(result, result.history['second'][reversed_here])}).",
        fix=f"{setting} = {value} leaves {plural(scores.reversals, 'reversal')}.",
        check=check,
        setting=setting,
    )


def _remedies(policy: Policy) -> Iterator[tuple[str, str, str, Policy]]:
    for index, check in enumerate(policy.checks):
        if isinstance(check.strategy, TargetValue):
            for threshold in (t for t in (0.1, 0.2, 0.3) if t > check.strategy.threshold):
                wider = check.replace(strategy=check.strategy.replace(threshold=threshold))
                yield check.name, "threshold", str(threshold), policy.with_check(index, wider)
    for cooldown_s in (max(2 * policy.cooldown_s, 300), max(3 * policy.cooldown_s, 900)):
        yield "", "cooldown", format_duration(cooldown_s), policy.replace(cooldown_s=cooldown_s)


def _outside_the_bounds(result: Replay) -> Iterator[Finding]:
    policy, history = result.policy, result.history
    initial = int(history["running"][0])
    until = int(history["second"][1]) if len(history) > 1 else result.timeline.length_s
    if not policy.min <= initial <= policy.max and until > 2 * policy.evaluation_interval_s:
        yield Finding(
            rule="outside-the-bounds",
            message=f"The count stays at {initial}, outside min and max, for {span(until)}: the "
            "bounds apply only when a check votes to scale.",
            fix="Scale the group into its bounds when you ship the policy.",
            setting="min" if initial < policy.min else "max",
        )


def _runaway(result: Replay, index: int, acted: _Looked) -> Iterator[Finding]:
    check, votes = result.policy.checks[index], acted.votes[:, index]
    if not isinstance(check.strategy, TargetValue) or result.program.rules["divided"][index]:
        return
    rose = (acted.verdicts["check"] == index) & (votes["direction"] == layout.UP)
    ran_to_max = rose[:-1] & rose[1:] & (votes["capped"][1:] == result.policy.max)
    if ran_to_max.any():
        yield Finding(
            rule="runaway",
            message=f"{check.name} multiplies the count again and again up to max "
            f"({_times(result, acted.seconds[1:][ran_to_max])}): more instances do not lower an "
            "independent signal.",
            fix="If the metric counts work, such as a queue, use pass-through on the instances "
            "that it needs. For memory or latency, scale on a metric of load instead.",
            check=check.name,
        )


def _one_outlier(result: Replay, index: int, acted: _Looked) -> Iterator[Finding]:
    check, rule, timeline = (
        result.policy.checks[index],
        result.program.rules[index],
        result.timeline,
    )
    if not has_query(check):
        return
    won = acted.verdicts["check"] == index
    times = timeline.workload.signals[rule["signal"]].series.times
    seen = np.searchsorted(times, timeline.start + acted.seconds[won] - rule["delay"], "right") - 1
    around = times[np.clip(seen[:, None] + [-1, 0, 1], 0, len(times) - 1)]
    segments = timeline.segments_at(around - timeline.start)
    before, value, after = timeline.grid.demand[rule["signal"], segments].T
    jump = (value - (before + after) / 2) * acted.votes["direction"][won, index]
    alone: Bools = (jump > _OUTLIER_JUMP * abs(before + after) / 2) & (
        jump > 3 * abs(before - after)
    )
    if alone.any():
        smoother = (
            "Use Prometheus, where a query can" if check.source == NOMAD_APM else "Let the query"
        )
        yield Finding(
            rule="one-outlier",
            message=f"{check.name} caused {plural(int(alone.sum()), 'action')} on a single stray "
            f"sample ({_times(result, acted.seconds[won][alone])}).",
            fix=f"{smoother} average over a few samples. If only the newest point is unreliable, "
            "set query_window_offset.",
            check=check.name,
        )


def _never_voted(result: Replay, index: int, acted: _Looked, overall: _Looked) -> Iterator[Finding]:
    name, verdicts = result.policy.checks[index].name, overall.verdicts
    vetoes = (verdicts["outcome"] == layout.VETOED) & (verdicts["check"] == index)
    # The check that the count follows blocks the others too, as it should.
    ever_falls = (acted.votes["direction"][:, index] == layout.DOWN).any()
    if len(acted.seconds) < result.scores.actions:
        return  # Only some of the actions were looked at, so "never" cannot be said.
    if len(vetoes) and vetoes.mean() >= _NOTABLE_SHARE and not ever_falls:
        yield Finding(
            rule="never-voted",
            message=f"{name} votes none and so blocks a scale-down {percent(vetoes.mean())} of "
            "the time.",
            fix="Put it in one group with the checks that should be free to scale down.",
            check=name,
        )
    elif len(result.policy.checks) > 1 and not (acted.verdicts["check"] == index).any():
        yield Finding(
            rule="never-voted",
            severity="info",
            message=f"{name} never caused an action in this recording.",
            fix="Check its settings against the metric's range, or remove it.",
            check=name,
        )


def _held_up_by_rounding(result: Replay, index: int, overall: _Looked) -> Iterator[Finding]:
    check, votes, counts = (
        result.policy.checks[index],
        overall.votes[:, index],
        overall.verdicts["count"],
    )
    if not isinstance(check.strategy, TargetValue) or not len(counts):
        return
    held = (overall.verdicts["outcome"] == layout.STAYS) & (votes["active"] != 0)
    held &= (votes["factor"] < 1 - check.strategy.threshold) & (votes["raw"] == counts)
    held &= counts > result.policy.min
    if held.mean() >= _NOTABLE_SHARE:
        usual = int(np.median(counts[held]))
        yield Finding(
            rule="held-up-by-rounding",
            severity="info",
            message=f"{percent(held.mean())} of the time, {check.name} is below its dead band and "
            f"rounding up keeps the count. With {plural(usual, 'instance')} it scales in only "
            f"at or below {number(check.strategy.target * (usual - 1) / usual)}, "
            "whatever threshold is.",
            fix="Raise the target, or run more and smaller instances.",
            check=check.name,
            setting="target",
        )
