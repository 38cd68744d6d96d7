"""The records that the step works on. Fields that are settings have the settings' names."""

from core.scaling.kernel.layout import record

DOWN, NONE, UP = -1, 0, 1
TARGET_VALUE, PASS_THROUGH, THRESHOLD, FIXED_VALUE = range(4)
BY_DELTA, BY_PERCENTAGE, TO_VALUE = range(3)
# What an evaluation came to, if it did not act.
STAYS, NO_DATA, OFF_SCHEDULE = range(1, 4)
# What kept a replay from acting, beyond those.
COOLING, STARTING, NO_ROOM, AT_BOUND, VETOED = range(4, 9)

MARGIN = 1e-9
"""A shortcut keeps this far from any edge, in proportion: far more than rounding error."""

PLAN = record(
    "min max interval initial startup room "
    "cooldown cooldown_on_scale_up deadline schedule_stop scheduled"
)
"""A policy and its world. The policy's schedule is `toggles[:schedule_stop]`."""

RULE = record(
    "signal divided delay strategy max_scale_up max_scale_down trigger step_kind "
    "sampled window query group_bit schedule_first schedule_stop",
    "ceiling target threshold lower_bound upper_bound step",
)
"""A check. It reads `signal` from `delay + window` to `delay` seconds ago, `divided` by the
serving count or not. It gets a point for every second, or if `sampled` one for each recorded
sample. `query` is the first check that sends the same query."""

VOTE = record(
    "active reader direction raw clamped capped hits counted_through counted_reader segment row "
    "searched_through searched_reader found_second is_held",
    "value factor found",
)
"""A check's working at one evaluation, and the cursors that make the next one cheap. The last
search through a gap `found` its point at `found_second`, and none up to `searched_through`.
`is_held` says that a `sampled` window had no sample, so its one point is the sample that holds."""

VERDICT = record("outcome check count until")
"""What came of an evaluation, because of which check, and when a wait that held it ends."""
