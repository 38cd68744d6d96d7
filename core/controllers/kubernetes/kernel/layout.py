"""The records of the Kubernetes kernel."""

from typing import NamedTuple

from core.scaling.kernel.layout import Records, record

UP, DOWN = 0, 1
POLL, SYNC = 0, 1
"""The two kinds of decision, in their order within one second."""
STAYS, UNDECIDED = 1, 2
"""Outcomes: a sync noted a wish and kept the count, or this second noted none."""
NEVER = -(2**40)
FAILED = -1
"""In place of a metric's value, a proposal or a wish."""

MAX, MIN, DISABLED = range(3)
STATIC, CURRENT, IF_HIGHER, IF_LOWER = range(4)
UNCAPPED, PARTITIONS, DIVISOR = range(3)

PLAN = record(
    "min max interval initial startup room lag sync "
    "declares_behavior usual_window scaleUp_window scaleDown_window scaleUp_select "
    "scaleDown_select scaleUp_Pods scaleUp_Pods_period scaleUp_Percent scaleUp_Percent_period "
    "scaleDown_Pods scaleDown_Pods_period scaleDown_Percent scaleDown_Percent_period rates "
    "poll cooldown initial_cooldown idle fallback failure_threshold fallback_behavior",
    "usual_tolerance scaleUp_tolerance scaleDown_tolerance",
)
"""`poll` is 0 without KEDA, and `idle` and `fallback` are -1 where unset. The first policy of each
type and direction has its numbers here, for the tuner. All `rates` of them start the tables."""

RATE = record("side is_percent is_first value period")
"""A rate policy. The tables hold these fields in this order."""

RULE = record(
    "signal divided delay per_pod total polled desired cap table_first table_stop",
    "ceiling target unit activation activation_per_target when_empty partitions",
)
"""`unit` is 1000 for Utilization, and otherwise 1. A `total` is read undivided, though charts
divide it. A cron trigger has `desired`, and in the tables its toggles; Kafka has its divisors."""

STATE = record(
    "least has_behavior sleeps hold segment row traced polled synced last_active is_quiet"
)
"""`least` is the HPA's minimum, and `hold` the time from a wish to the first sync that it does not
hold up. `is_quiet`: at the last poll, no trigger was active or failed."""

SIDE = record("window longest_period select head tail actions")
"""A direction's rules, the ends of its ring of wishes, and the length of its list of actions."""

GAUGE = record(
    "failures toggle", "target activation tolerated_from tolerated_to floor low high peak"
)
"""What is kept for each metric. Skipping says what the last six are."""

NOTE = record("second count")
ACTIONS, SCRATCH, NOTE_ROWS = 2, 4, 5
"""Rows of the notes: wishes at UP and DOWN, actions at `ACTIONS` plus those, and one to work in."""

VERDICT = record("key count ready measured wish winner stable held held_wish limit rate decided")
"""The working of the decision at `key`, which is twice its second plus POLL or SYNC. `stable` is
the wish after the windows, which `held_wish`, of the second `held`, made so. `rate` is the policy
that gave `limit`. A poll has only `count`, `decided`, its last active second as `held`, and its
first active trigger as `winner`."""

PROPOSAL = record("count fell_back is_active is_tolerated pods", "value ratio cautious_ratio")
"""`pods` is what the ratio is multiplied by. `cautious_ratio` is NaN if all pods are measured."""


class Memory(NamedTuple):
    state: Records
    sides: Records
    gauges: Records
    notes: Records
    rates: Records
    verdicts: Records
    """One for each decision to keep, by ascending `key`, and a last one that no key reaches."""
    proposals: Records
    """By verdict and metric."""
