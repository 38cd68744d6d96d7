"""Settings and scores in words that need no knowledge of an autoscaler."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from core.base.durations import parse_duration
from core.base.wording import percent
from core.errors import InputError
from core.formats.policies.nomad.harmless import harmless
from core.scaling.changes import Change, checks_by_name, differences, settings_of
from core.scaling.policy import Policy
from core.scaling.score_words import written
from core.scaling.scores import Scores
from dashboard.report.case import Pair


class Row(NamedTuple):
    what: str
    setting: str
    old: str
    new: str


class Table(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[object]]


_MEANINGS = {
    "enabled": "Whether scaling is switched on",
    "min": "Fewest instances kept running",
    "max": "Most instances allowed",
    "cooldown": "Pause after resizing, before resizing again",
    "cooldown_on_scale_up": "Pause after adding instances",
    "evaluation_interval": "Time between looks at the load",
    "on_check_error": "What happens when a measurement fails",
    "on_error": "What happens when the measurement fails",
    "strategy": "Kind of rule",
    "target": "Load that each instance is meant to carry",
    "threshold": "How far the load may drift before anything is done",
    "max_scale_up": "Most instances added in one step",
    "max_scale_down": "Most instances removed in one step",
    "lower_bound": "Load from which the rule applies",
    "upper_bound": "Load below which the rule applies",
    "delta": "Instances added, or removed, when the rule applies",
    "percentage": "Percent added, or removed, when the rule applies",
    "value": "Number of instances to go to",
    "within_bounds_trigger": "Readings needed before the rule applies",
    "source": "Where the load is measured",
    "query": "What is measured",
    "query_window": "How far back each measurement looks",
    "query_window_offset": "How old each measurement is",
    "group": "Set of rules that this one belongs to",
    "start": "When the schedule starts",
    "end": "When the schedule ends",
    "duration": "How long the schedule lasts",
}
_DURATIONS = ("cooldown", "evaluation_interval", "query_window", "duration")


def policy_rows(current: Policy, candidate: Policy) -> list[Row]:
    has_several = len(checks_by_name(current) | checks_by_name(candidate)) > 1

    def row(change: Change) -> Row:
        owner, _, setting = change.name.rpartition(".")
        check = owner.removeprefix("check.").removesuffix(".schedule")
        where = f" (rule “{check}”)" if has_several and owner.startswith("check.") else ""
        old, new = _value(setting, change.old, current), _value(setting, change.new, candidate)
        return Row(_MEANINGS.get(setting, setting) + where, setting, old, new)

    return [row(change) for change in differences(harmless(current), harmless(candidate))]


def _value(setting: str, text: str, policy: Policy) -> str:
    if setting == "cooldown_on_scale_up":
        text = text or settings_of(policy)["cooldown"]
    if not text:
        return "no limit" if setting.startswith("max_scale") else "none"
    with suppress(InputError, ValueError):
        if setting.startswith(_DURATIONS):
            seconds = parse_duration(text)
            return f"{seconds:,} s" if seconds % 60 else f"{seconds // 60:,} min"
        if setting == "threshold":
            return percent(float(text), 6)
    return text


def overload(scores: Scores) -> str:
    return written(scores, "overload_seconds")


def unserved(scores: Scores) -> str:
    return written(scores, "unserved_fraction")


def against_today(pair: Pair, name: str) -> str:
    """Such as `7 min (today: 63 min)`."""
    was, now = pair.words(name)
    return f"{now} (today: {was})"


def harm(pair: Pair) -> str:
    """Such as `is overloaded for 7 min (today: 63 min), and leaves…`."""
    was, now = pair
    if not now.overload_seconds:
        return f"is never overloaded (today: {overload(was) if was.overload_seconds else 'never'})"
    lost_today, lost = pair.words("unserved_fraction")
    return (
        f"is overloaded for {against_today(pair, 'overload_seconds')} and leaves {lost} of demand "
        f"unserved (today: {lost_today})"
    )
