"""How a setting is declared. Controls, `--set`, links, the tuner and the report all read this."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from core.base.durations import format_duration, parse_duration, parse_typed_duration
from core.errors import InputError

UNSET = math.inf
"""An empty setting as a number: no limit."""


class Reach(NamedTuple):
    """How far a recording makes it worth going."""

    level: float
    """The highest value of a check's metric at which the service is still fine."""
    instances: int
    """Beyond this many instances, a higher count or a wider step changes nothing worth having."""
    step_s: int
    """The time between samples."""


class Trials(NamedTuple):
    """The values that the tuner tries. No range of the user's goes past `least` and `most`."""

    values: Iterable[float]
    least: float = -math.inf
    most: float = math.inf


class Setting(NamedTuple):
    key: str
    """As the file spells it, unless there is a `label`."""
    unit: Literal["count", "number", "share", "duration", "seconds", "switch", "text"]
    """A file writes a `duration` as `5m`, and `seconds` as `300`."""
    meaning: str
    """For a reader who knows no autoscaler."""
    help: str
    label: str = ""
    """As the file spells it, where `key` is a name that all controllers share, such as `min`."""
    empty: str = ""
    """What an empty value means. Without this, the setting needs a value."""
    follows: str = ""
    """The setting whose value it has while it is empty."""
    default: str = ""
    """Its value where the file gives none."""
    least: int | None = 0
    """For a count."""
    brake: Literal["higher", "lower", ""] = ""
    """The direction in which a change slows a scale-up. A negative step is never a brake."""
    is_limit: bool = False
    """A value may be there to guard something else, such as a database. Higher is looser."""

    place: Literal["slider", "main", "fold", "query"] = "main"
    """Where its control stands. A `query` one is in the fold, for a check that reads a signal."""
    fold: str = ""
    """The title of a policy's fold that holds it."""
    options: Mapping[str, Mapping[str, str]] | None = None
    """The values to choose from, each with the settings that start out with it."""
    is_open: bool = False
    """Other values than `options` are allowed."""
    defines_check: bool = False
    """Setting it adds a check, and emptying it removes one."""
    one_of: str = ""
    """Labels settings of which exactly one has a value."""
    form: str = ""
    """Labels settings that are valid only together."""
    example: str = ""
    is_per_policy: bool = False
    """Of an autoscaler's config: it may differ between the policies of one file."""

    trials: Callable[[float, Reach], Trials | None] | None = None
    """What the tuner tries, given today's value. None leaves it alone."""
    role: Literal["target", "tolerance", "bound", ""] = ""
    """The tuner keeps target × (1 + tolerance) within capacity, and bounds in their order."""
    field: str = ""
    """Its name in the kernel's record, if that is not `key`."""

    check: str = ""
    text: str = ""
    """Its value in one policy, written as in a file but without quotes. Empty if unset."""

    @property
    def name(self) -> str:
        """As `--set` takes it."""
        return f"check.{self.check}.{self.key}" if self.check else self.key

    @property
    def spelled(self) -> str:
        return self.label or self.key

    @property
    def names(self) -> tuple[str, ...]:
        """All that a user may call it."""
        return self.name, self.key, self.spelled, self._replace(key=self.spelled).name

    @property
    def number(self) -> float:
        if not self.text:
            return UNSET
        return parse_duration(self.text) if self.unit == "duration" else float(self.text)

    def is_braked_by(self, number: float) -> bool:
        """Whether that value in place of this one slows a scale-up."""
        if self.brake == "higher":
            return number > self.number
        return self.brake == "lower" and 0 <= number < self.number

    def written(self, number: float) -> str:
        if number == UNSET:
            return ""
        return format_duration(int(number)) if self.unit == "duration" else f"{number:.15g}"

    def holding(self, value: float | str | None) -> "Setting":
        if self.unit == "switch":
            value = "true" if value else ""
        text = self.written(value) if isinstance(value, int | float) else value
        return self._replace(text=text or "")

    def whole(self, text: str, most: int) -> int | None:
        """Read a count, or seconds, which may be typed as `5m`. An empty text gives None."""
        if not text:
            return None
        least, value = self.least or 0, -1
        with suppress(ValueError):
            is_duration = self.unit == "seconds" and not text.isdigit()
            value = parse_typed_duration(text) if is_duration else int(text)
        if not least <= value <= most:
            raise InputError(f"{self.spelled} must be a whole number from {least} to {most:,}")
        return value


MIN = Setting("min", "count", "Fewest instances kept running", "No action goes below this count.")
MAX = Setting(
    "max",
    "count",
    "Most instances allowed",
    "No action goes above this count.",
    brake="lower",
    is_limit=True,
)
