"""Settings in words that need no knowledge of an autoscaler."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from core.base.durations import parse_duration
from core.base.wording import percent
from core.errors import InputError
from core.scaling.changes import Change, all_settings, differences, settings_of
from core.scaling.policy import Policy, named_checks
from core.scaling.settings import Setting


class Row(NamedTuple):
    what: str
    setting: str
    old: str
    new: str


class Table(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[object]]


def policy_rows(current: Policy, candidate: Policy) -> list[Row]:
    has_several = len(named_checks(current.checks) | named_checks(candidate.checks)) > 1

    known = all_settings(current) | all_settings(candidate)

    def row(change: Change) -> Row:
        setting = known[change.name]
        what = setting.meaning + f" (rule “{setting.check}”)" * bool(has_several and setting.check)
        old, new = _value(setting, change.old, current), _value(setting, change.new, candidate)
        return Row(what, setting.key, old, new)

    return [row(change) for change in differences(current.harmless(), candidate.harmless())]


def _value(setting: Setting, text: str, policy: Policy) -> str:
    if setting.follows:
        text = text or settings_of(policy)[setting.follows]
    if not text:
        return "no limit" if setting.empty == "no limit" else "none"
    with suppress(InputError):  # A duration may have words for a value, such as instant.
        if setting.unit == "duration":
            seconds = parse_duration(text)
            return f"{seconds:,} s" if seconds % 60 else f"{seconds // 60:,} min"
    return percent(float(text), 6) if setting.unit == "share" else text
