"""Faults that show only in a replay. Each says what happened, and what to change."""

from collections.abc import Iterator

import numpy as np

from core.base.model import Ints
from core.base.wording import moment, span, with_total
from core.scaling.finding import Finding
from core.scaling.kernel.tally import mark_reversals
from core.scaling.overload import Cause, overload_by_cause
from core.scaling.remedies import Advice, against_flapping, against_overload
from core.scaling.replay import Replay

NOTABLE_SHARE = 0.1
_LEAST_REVERSALS = 3
# For overload that the policy's numbers are not to blame for.
_FIX_OUTSIDE_THE_SETTINGS = {
    "no room": "Add hosts or loosen a spread limit: the count could not be placed.",
    "schedule": "Widen the schedule to cover those times.",
}
_ALWAYS_HAS_DATA = "Make every query return a value at all times, also with no instance running."
_NO_SINGLE_FIX = "No single setting that was tried shortens it. Tune searches several at once."


def findings(result: Replay) -> tuple[Finding, ...]:
    found = (*_overload(result), *_flapping(result), *result.policy.controller.findings(result))
    return tuple(finding.replace(policy=result.policy.name) for finding in found)


def first_times(result: Replay, seconds: Ints) -> str:
    shown = ", ".join(moment(result.timeline.start + second) for second in seconds[:3].tolist())
    return shown if len(seconds) <= 3 else f"first at {shown}"


def _overload(result: Replay) -> Iterator[Finding]:
    if not (causes := overload_by_cause(result)):
        return
    *times, total = with_total(span, *(cause.seconds for cause in causes.values()))
    by_cause = dict(zip(causes, times, strict=True))
    parts = ", ".join(f"{name} {time}" for name, time in by_cause.items())
    yield Finding(
        rule="waiting",
        message=f"Overloaded for {total}. By cause: {parts}.",
        **_fix_for(result, *next(iter(causes.items())))._asdict(),
    )
    if blind := causes.get("no data"):
        yield Finding(
            rule="blind",
            message=f"Overloaded for {by_cause['no data']} while a query had no data. One silent "
            "check stops the whole policy.",
            **_fix_for(result, "no data", blind)._asdict(),
        )


def _fix_for(result: Replay, name: str, cause: Cause) -> Advice:
    if name in _FIX_OUTSIDE_THE_SETTINGS:
        return Advice(_FIX_OUTSIDE_THE_SETTINGS[name])
    advice = against_overload(result, name, cause.needed)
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
        **against_flapping(result)._asdict(),
    )
