"""A recorded metric."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from core.base.model import Columnar, Floats, Ints

MAY_BE_PARTIAL = "The data may be partial."

IN_QUANTITIES = "Took suffixes as Kubernetes writes them: 250m is 0.25, and 1Ki is 1,024."
"""A note. It tells cores and bytes, which then have no unit, from percent."""


class Series(Columnar):
    name: str
    times: Ints
    """Epoch seconds, or seconds from the start of a trace; strictly increasing."""
    values: Floats
    """NaN where a sample is empty."""
    unit: str = ""
    source: str = ""
    """The file or server that it came from."""
    notes: tuple[str, ...] = ()
    """How the source was read, in sentences for the user."""
    zone_assumed: bool = False
    """The times carried no zone and were read as UTC."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not len(self.times) or len(self.times) != len(self.values):
            raise ValueError(f'"{self.name}" needs one value for each time, and at least one')
        if (self.times[1:] <= self.times[:-1]).any():
            raise ValueError(f'the times of "{self.name}" must increase')
        return self

    @cached_property
    def step_s(self) -> float:
        """The median time between samples; 0 for a single sample."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that belong beside every result: the source said that it left data out."""
        return tuple(note for note in self.notes if note.endswith(MAY_BE_PARTIAL))

    def value_from(self, time: int) -> float | None:
        """The first value that is not empty, from the sample that holds at `time` on."""
        later = self.values[max(int(np.searchsorted(self.times, time, side="right")) - 1, 0) :]
        return next((float(value) for value in later if np.isfinite(value)), None)
