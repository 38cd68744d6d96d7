"""Every setting of a Nomad Autoscaler policy, declared once."""

from functools import partial

from core.base.durations import format_duration
from core.scaling import ladders
from core.scaling.settings import MAX, MIN, UNSET, Reach, Setting, Trials

NOMAD_APM = "nomad-apm"
PROMETHEUS = "prometheus"
INSTANT = "instant"
DEFAULT_COOLDOWN_S = 300
DEFAULT_EVALUATION_INTERVAL_S = 10
DEFAULT_QUERY_WINDOW_S = 60

_LONGEST_COOLDOWN_S = 30 * 60


def _cooldowns(today: float, reach: Reach) -> Trials:
    # Coarse samples cannot show the flapping that a cooldown shorter than their step brings.
    # On calm load a very long wait saves a little, but it would sleep through the first surge.
    longest = max(_LONGEST_COOLDOWN_S, 2 * reach.step_s)
    return Trials((s for s in ladders.WAITS_S if reach.step_s <= s <= longest), reach.step_s)


def _targets(today: float, reach: Reach) -> Trials:
    top = reach.level
    return Trials(ladders.levels(top), top / 1000, top)


def _clamps(today: float, reach: Reach) -> Trials:
    return Trials([*ladders.counts(reach.instances), UNSET], 1)


def _lower_bounds(today: float, reach: Reach) -> Trials | None:
    """A lower bound of zero stands for an open end."""
    return Trials(ladders.levels(reach.level), 0, reach.level) if 0 < today < UNSET else None


def _upper_bounds(today: float, reach: Reach) -> Trials | None:
    """An upper bound past capacity stands for an open end."""
    return _lower_bounds(today, reach) if today < reach.level else None


def _deltas(today: float, reach: Reach) -> Trials | None:
    if today < 0:
        return Trials([-step for step in ladders.counts(reach.instances)], -UNSET, -1)
    return Trials(ladders.counts(reach.instances), 1) if 0 < today < UNSET else None


def _percentages(today: float, reach: Reach) -> Trials | None:
    if today < 0:
        return Trials([-step for step in ladders.PERCENTAGES if step <= 50], -100, -1)
    return Trials(ladders.PERCENTAGES, 1) if 0 < today < UNSET else None


def _values(today: float, reach: Reach) -> Trials | None:
    return Trials(ladders.counts(reach.instances, fine=True), 1) if 0 < today < UNSET else None


_ON_ERROR: dict[str, dict[str, str]] = {"": {}, "fail": {}, "ignore": {}}
_IN_SCHEDULE = partial(Setting, empty="none", place="fold", form="schedule")
_SCHEDULE = (
    _IN_SCHEDULE(
        "schedule.start",
        "text",
        "When the schedule starts",
        "When the window opens: five-field cron, in UTC.",
        example="0 8 * * MON-FRI",
    ),
    _IN_SCHEDULE(
        "schedule.end",
        "text",
        "When the schedule ends",
        "When it closes, in cron too.",
        example="0 18 * * MON-FRI",
    ),
    _IN_SCHEDULE(
        "schedule.duration",
        "duration",
        "How long the schedule lasts",
        "How long it stays open.",
        example="10h",
    ),
)

OF_POLICY = (
    Setting(
        "enabled",
        "text",
        "Whether scaling is switched on",
        "A disabled policy never acts, but is replayed as if it did.",
        place="fold",
        options={"true": {}, "false": {}},
    ),
    MIN,
    MAX,
    Setting(
        "cooldown",
        "duration",
        "Pause after resizing, before resizing again",
        "The wait after an action, before any other.",
        brake="higher",
        trials=_cooldowns,
    ),
    Setting(
        "cooldown_on_scale_up",
        "duration",
        "Pause after adding instances",
        "The wait after a scale-up. If unset, it equals cooldown.",
        empty="as cooldown",
        follows="cooldown",
        brake="higher",
        trials=_cooldowns,
    ),
    Setting(
        "evaluation_interval",
        "duration",
        "Time between looks at the load",
        "How often the checks run.",
        brake="higher",
        place="fold",
    ),
    Setting(
        "on_check_error",
        "text",
        "What happens when a measurement fails",
        "The default for each check's on_error.",
        empty="none",
        place="fold",
        options=_ON_ERROR,
    ),
    *_SCHEDULE,
)

STRATEGY = Setting(
    "strategy",
    "text",
    "Kind of rule",
    "target-value holds a metric at a target, threshold steps when it is within bounds, "
    "pass-through takes it as the count, and fixed-value needs no metric.",
    empty="none",
    place="fold",
    options={
        "target-value": {"target": "70"},
        "threshold": {"lower_bound": "80", "delta": "1", "value": "", "within_bounds_trigger": "1"},
        "pass-through": {},
        "fixed-value": {"value": "1"},
    },
    defines_check=True,
)

_CLAMPS = (
    Setting(
        "max_scale_up",
        "count",
        "Most instances added in one step",
        "The most instances one action may add.",
        empty="no limit",
        brake="lower",
        is_limit=True,
        trials=_clamps,
    ),
    Setting(
        "max_scale_down",
        "count",
        "Most instances removed in one step",
        "The most instances one action may remove.",
        empty="no limit",
        is_limit=True,
        trials=_clamps,
    ),
)
_VALUE = Setting("value", "count", "Number of instances to go to", "The count to go to.")

OF_STRATEGY = {
    "target-value": (
        Setting(
            "target",
            "number",
            "Load that each instance is meant to carry",
            "The value that the check tries to hold the metric at.",
            place="slider",
            trials=_targets,
            role="target",
        ),
        Setting(
            "threshold",
            "share",
            "How far the load may drift before anything is done",
            "The dead band: how far the metric may stray from the target, as a fraction of it, "
            "before the check acts.",
            place="slider",
            trials=lambda today, reach: Trials(ladders.TOLERANCES, 0, 1),
            role="tolerance",
        ),
        *_CLAMPS,
    ),
    "pass-through": _CLAMPS,
    "threshold": (
        Setting(
            "lower_bound",
            "number",
            "Load from which the rule applies",
            "Points at or above this are within the bounds.",
            empty="none",
            trials=_lower_bounds,
            role="bound",
        ),
        Setting(
            "upper_bound",
            "number",
            "Load below which the rule applies",
            "Points below this are within the bounds.",
            empty="none",
            trials=_upper_bounds,
            role="bound",
        ),
        Setting(
            "delta",
            "count",
            "Instances added, or removed, when the rule applies",
            "Instances to add, or remove if negative.",
            least=None,
            one_of="Step by",
            example="1",
            brake="lower",
            trials=_deltas,
            field="step",
        ),
        Setting(
            "percentage",
            "number",
            "Percent added, or removed, when the rule applies",
            "Percent of the count to add, or remove if negative.",
            one_of="Step by",
            example="10",
            brake="lower",
            trials=_percentages,
            field="step",
        ),
        _VALUE._replace(one_of="Step by", example="1", brake="lower", trials=_values, field="step"),
        Setting(
            "within_bounds_trigger",
            "count",
            "Readings needed before the rule applies",
            "How many of the query's points must be within the bounds. Prometheus gives one a "
            "second of the window; the Nomad APM gives one in all.",
            empty="5",
        ),
    ),
    "fixed-value": (_VALUE,),
}

OF_CHECK = (
    Setting(
        "source",
        "text",
        "Where the load is measured",
        "Where the query runs. The Nomad APM gives one point and ignores the window and offset; "
        "Prometheus gives a point for every second; any other source, its own points.",
        default=NOMAD_APM,
        place="query",
        options={PROMETHEUS: {}, NOMAD_APM: {}},
        is_open=True,
    ),
    Setting(
        "query",
        "text",
        "What is measured",
        "What the autoscaler asks the source.",
        empty="none",
        place="query",
    ),
    Setting(
        "query_window",
        "duration",
        "How far back each measurement looks",
        f"How far back the query looks, or {INSTANT} for one point.",
        empty=format_duration(DEFAULT_QUERY_WINDOW_S),
        default=format_duration(DEFAULT_QUERY_WINDOW_S),
        place="query",
    ),
    Setting(
        "query_window_offset",
        "duration",
        "How old each measurement is",
        "How far the whole window is moved into the past.",
        empty="0s",
        brake="higher",
        place="query",
    ),
    Setting(
        "group",
        "text",
        "Set of rules that this one belongs to",
        "Within a group, an idle check does not block a scale-down.",
        empty="none",
        place="fold",
    ),
    Setting(
        "on_error",
        "text",
        "What happens when the measurement fails",
        "What a failed query does. It has no effect on a replay.",
        empty="none",
        place="fold",
        options=_ON_ERROR,
    ),
    *_SCHEDULE,
)

OF_AGENT = tuple(
    Setting(
        f"default_{key}",
        "duration",
        f"The agent's default_{key}",
        "From the policy block of the autoscaler agent's own config. It applies where the file "
        "sets none.",
        default=format_duration(seconds),
    )
    for key, seconds in (
        ("cooldown", DEFAULT_COOLDOWN_S),
        ("evaluation_interval", DEFAULT_EVALUATION_INTERVAL_S),
    )
)
