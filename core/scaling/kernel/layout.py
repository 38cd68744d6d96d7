"""The records and arrays that the kernel works on. Times are seconds from the replay's start."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Record = Any
Records = NDArray[np.void]
Seconds = NDArray[np.int32]

DOWN, NONE, UP = -1, 0, 1
TARGET_VALUE, PASS_THROUGH, THRESHOLD, FIXED_VALUE = range(4)
BY_DELTA, BY_PERCENTAGE, TO_VALUE = range(3)
# What an evaluation came to.
ACTS, STAYS, NO_DATA, OFF_SCHEDULE = range(4)
# What kept a replay from acting, beyond those.
COOLING, STARTING, NO_ROOM, AT_BOUND, VETOED = range(4, 9)

UNLIMITED = 2**60
UNSCORED = 2**31 - 1
"""Stands for `needed` where no scored signal has a sample; above any count, so never skipped."""


def _record(whole: str, real: str = "", whole_type: str = "i8") -> np.dtype[np.void]:
    fields = [(name, whole_type) for name in whole.split()]
    return np.dtype(fields + [(name, "f8") for name in real.split()], align=True)


PLAN = _record(
    "min max interval cooldown cooldown_up initial startup room deadline schedule_stop scheduled"
)
"""A policy and its world. The policy's schedule is `toggles[:schedule_stop]`."""

RULE = _record(
    "strategy max_up max_down trigger step_kind "
    "signal divided sampled delay window query group_bit schedule_first schedule_stop",
    "target threshold lower upper step ceiling",
)
"""A check. It reads `signal` from `delay + window` to `delay` seconds ago, `divided` by the
serving count or not. It gets a point for every second, or if `sampled` one for each recorded
sample. `query` is the first check that sends the same query."""

VOTE = _record(
    "active reader direction raw clamped capped hits counted_through counted_reader segment row "
    "searched_through searched_reader found_second is_held",
    "value factor found",
)
"""A check's working at one evaluation, and the cursors that make the next one cheap. The last
search through a gap `found` its point at `found_second`, and none up to `searched_through`.
`is_held` says that a `sampled` window had no sample, so its one point is the sample that holds."""

ACTION = _record("second decided running serves_from voted_up", whole_type="i4")
"""A row of the history. Row 0 holds the initial count."""

VERDICT = _record("outcome check count until")
"""What came of an evaluation, because of which check, and when a wait that held it ends."""

TALLY = _record(
    "serving billed unscored_serving unscored_billed tight_s overload_s longest_overload_s "
    "serving_short billed_short actions reversals peak at_max_s"
)
"""Sums over seconds, from which the scores follow. `tight_s` counts needed >= serving."""


class Grid(NamedTuple):
    """Time cut into segments within which no signal changes."""

    edges: Seconds
    """Each segment's first second, then one past the last second."""
    demand: NDArray[np.float64]
    """Signal by segment; NaN where there is none."""
    sampled: NDArray[np.bool_]
    """Signal by segment: whether the segment begins with a sample of that signal."""
    per_second: int
    """Segments in a second, usually, times 2**32: enough to guess where a second lies."""


class Need(NamedTuple):
    """What the scored signals ask of the service."""

    needed: Seconds
    """Instances, by segment."""
    capacity: NDArray[np.float64]
    """By signal; NaN where it is not scored."""
    block_peak: Seconds
    """The highest `needed` in each block of 2**block_shift seconds."""
    block_shift: int
