"""The user's answers to what a file leaves open."""

import re
from collections.abc import Mapping
from datetime import timedelta, timezone, tzinfo
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import field_validator

from core.base.durations import parse_duration
from core.base.model import Frozen
from core.errors import Choice, Problem, Question
from core.scaling.policy import PositiveSeconds

Duplicates = Literal["first", "last", "mean", "max"]
LetterM = Literal["thousandths", "minutes", "millions"]

EVERY_SHEET = "*"  # No sheet may have it in its name.

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)


class ReadOptions(Frozen):
    """Each field answers one `Question`, and also takes its answer as text."""

    timezone: str | None = None
    """The zone of times that carry none."""
    day_first: bool | None = None
    time_column: str | None = None
    step_s: PositiveSeconds | None = None
    """The time between rows, for a file with no time column."""
    bin_s: PositiveSeconds | None = None
    """The interval to count rows over, for a file with one row per request."""
    duplicates: Duplicates | None = None
    decimal_comma: bool | None = None
    day_numbers: bool | None = None
    """Whether times such as 46083 are a spreadsheet's days, rather than seconds."""
    m_means: LetterM | None = None
    """What `2m` is, where its column does not tell."""
    sheets: tuple[str, ...] = ()
    """Each is a sheet's name or, for a table other than metrics, such as `hosts=Inventory`."""
    skip_totals: bool | None = None
    """Whether a row that may be a total is one."""

    @field_validator("sheets", mode="before")
    @classmethod
    def _takes_one_sheet(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("step_s", "bin_s", mode="before")
    @classmethod
    def _takes_durations(cls, value: object) -> object:
        return parse_duration(value.strip()) if isinstance(value, str) else value

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is None or _OFFSET.fullmatch(name):
            return name
        if known := zone_names().get(name.strip().replace(" ", "_").casefold()):
            return known
        raise ValueError(f'"{name}" is not a time zone such as UTC, Europe/Berlin or +05:30')


NO_ANSWERS = ReadOptions()
_FLAGS = {
    "timezone": "--timezone ZONE",
    "day_first": "--day-first or --month-first",
    "time_column": "--time-column NAME",
    "step_s": "--step DURATION, such as --step 5m, or with --time-column NAME",
    "bin_s": "--bin DURATION, such as --bin 1m",
    "duplicates": "--duplicates first|last|mean|max",
    "decimal_comma": "--decimal-comma or --decimal-point",
    "day_numbers": "--day-numbers or --elapsed-seconds",
    "m_means": "--m-means thousandths|minutes|millions",
    "sheets": "--sheet NAME",
    "skip_totals": "--skip-totals or --keep-totals",
}


def ask(option: str, cause: str, problem: Problem, choices: Mapping[str, str]) -> Question:
    """A question that a field of `ReadOptions` answers. Each choice comes with what it means."""
    given = tuple(Choice(value=value, explanation=meaning) for value, meaning in choices.items())
    return Question(**dict(problem), cause=cause, option=option, flag=_FLAGS[option], choices=given)


@cache
def zone_names() -> dict[str, str]:
    """Every zone's name, by its lower-case spelling."""
    return {name.casefold(): name for name in sorted(available_timezones() | {"UTC"})}


def zone_named(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups("0")
        return timezone(int(sign + "1") * timedelta(hours=int(hours), minutes=int(minutes)))
    return ZoneInfo(name)
