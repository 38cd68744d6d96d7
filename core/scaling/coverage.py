"""What a series covers: its range, its step and its gaps."""

from dataclasses import dataclass

import numpy as np

from core.base.model import Ints
from core.scaling.holding import usual_steps
from core.scaling.series import Series

# Scrapes jitter, so a gap starts only where a whole sample is missing.
_GAP_STEPS = 1.5


@dataclass(frozen=True, eq=False)
class Coverage:
    start: int
    end: int
    step_s: float
    """The median time between values. Empty samples do not count."""
    filled: int
    empty: int
    gaps: Ints
    """One row a gap, the longest first: the times of the values on either side."""
    lowest: float
    mean: float
    highest: float

    @property
    def longest_gap_s(self) -> int:
        return int(np.diff(self.gaps[0])[0]) if len(self.gaps) else 0


def coverage(series: Series) -> Coverage:
    """The series must have at least one value, as every one that was read does."""
    has_value = ~np.isnan(series.values)
    filled = slice(None) if has_value.all() else has_value  # A mask would copy millions.
    times, values = series.times[filled], series.values[filled]
    steps = np.diff(times)
    step_s = float(np.median(steps)) if len(steps) else 0.0
    before = np.flatnonzero(steps > _GAP_STEPS * step_s)
    # Exports often thin their older data, and a coarser stretch is no run of gaps.
    before = before[steps[before] > _GAP_STEPS * usual_steps(times, before)]
    before = before[np.argsort(-steps[before], kind="stable")]
    return Coverage(
        start=int(series.times[0]),
        end=int(series.times[-1]),
        step_s=step_s,
        filled=len(values),
        empty=len(has_value) - len(values),
        gaps=np.column_stack([times[before], times[before + 1]]),
        lowest=float(values.min()),
        mean=float((values / len(values)).sum()),
        highest=float(values.max()),
    )
