"""A policy, bound to its signals and its world, as the records that the kernel runs."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import (
    FixedValue,
    PassThrough,
    TargetValue,
    Threshold,
    Unusable,
)
from core.errors import InputError
from core.scaling.kernel import layout
from core.scaling.kernel.layout import PLAN, RULE, UNLIMITED, Records, Seconds
from core.scaling.policy import DEFAULT_QUERY_WINDOW_S, NOMAD_APM, PROMETHEUS, Check, Policy
from core.scaling.series import Series
from core.scaling.timeline import Timeline
from core.scaling.world import Workload, World

MOST_CHECKS = 60
_NO_TOGGLES = np.empty(0, np.int32)


class Program(NamedTuple):
    plans: Records
    """One `PLAN`."""
    rules: Records
    toggles: Seconds


def assemble(policy: Policy, timeline: Timeline, world: World) -> Program:
    checks = policy.checks
    if len(checks) > MOST_CHECKS:
        raise InputError(f"the policy has {len(checks)} checks, and the limit is {MOST_CHECKS}")
    toggles = [_toggles(policy.schedule, timeline.start, timeline.length_s)]
    rules = []
    queries: dict[object, int] = {}
    groups: dict[object, int] = {}
    for index, check in enumerate(checks):
        signal = signal_index(check, timeline.workload)
        window_s = DEFAULT_QUERY_WINDOW_S if check.instant else check.query_window_s
        query = (check.source, check.query, window_s, check.query_window_offset_s)
        schedule_first = sum(map(len, toggles))
        toggles.append(_toggles(check.schedule, timeline.start, timeline.length_s))
        whole, real = strategy_fields(check)
        rules.append(
            (
                *whole,
                signal,
                timeline.workload.signals[signal].kind != "independent",
                returns_samples(check),
                world.lag_s + (0 if check.source == NOMAD_APM else check.query_window_offset_s),
                _window_s(check),
                queries.setdefault(query if has_query(check) else index, index),
                1 << groups.setdefault(check.group or index, index),
                schedule_first,
                schedule_first + len(toggles[-1]),
                *real,
                timeline.ceilings[signal],
            )
        )
    scheduled = any(map(len, toggles))
    plan = (
        policy.min,
        policy.max,
        policy.evaluation_interval_s,
        policy.cooldown_s,
        policy.wait_after_up_s,
        initial_count(policy, timeline, world),
        world.startup_s,
        UNLIMITED if world.room is None else world.room,
        world.progress_deadline_s,
        len(toggles[0]),
        scheduled,
    )
    all_toggles = np.concatenate(toggles) if scheduled else _NO_TOGGLES
    return Program(np.array([plan], PLAN), np.array(rules, RULE), all_toggles)


def has_query(check: Check) -> bool:
    return not isinstance(check.strategy, FixedValue)


def returns_samples(check: Check) -> bool:
    """Whether its source gives the points that it holds, where Prometheus gives one a second."""
    return check.source not in (NOMAD_APM, PROMETHEUS)


def most_points(check: Check, workload: Workload | None = None) -> int:
    """The most points that one query returns. Without a workload, as if sampled every second."""
    if not (workload and returns_samples(check)):
        return _window_s(check) + 1
    series = workload.signals[signal_index(check, workload)].series
    times = series.times[np.isfinite(series.values)]
    in_window = np.searchsorted(times, times + _window_s(check), "right") - np.arange(len(times))
    return int(in_window.max(initial=1))


def _window_s(check: Check) -> int:
    return 0 if check.source == NOMAD_APM or check.instant else check.query_window_s


def signal_index(check: Check, workload: Workload) -> int:
    if len(workload.signals) == 1 or not has_query(check):
        return 0
    bound = dict(workload.bindings).get(check.name)
    for index, signal in enumerate(workload.signals):
        if signal.name == bound:
            return index
    raise InputError(f'there are several signals, and the check "{check.name}" is bound to none')


def initial_count(policy: Policy, timeline: Timeline, world: World) -> int:
    initial = world.initial
    if initial is None:
        initial = math.ceil(min(max(_likely_initial(policy, timeline), policy.min), policy.max))
    return initial if world.room is None else min(initial, world.room)


def _likely_initial(policy: Policy, timeline: Timeline) -> float:
    recorded = timeline.workload.recorded_count
    if isinstance(recorded, int):
        return recorded
    if isinstance(recorded, Series) and (first := recorded.value_from(timeline.start)) is not None:
        return first
    check = policy.checks[0]
    if isinstance(check.strategy, TargetValue) and check.strategy.target:
        demand = timeline.first_demand[signal_index(check, timeline.workload)]
        return demand / check.strategy.target
    return policy.min


def strategy_fields(check: Check) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """A `RULE`'s whole fields up to `step_kind`, and its real ones up to `step`."""
    settings = check.strategy
    if isinstance(settings, Unusable):
        raise InputError(*(f'check "{check.name}": {message}' for _, message in settings.faults))
    if isinstance(settings, FixedValue):
        return (layout.FIXED_VALUE, 0, 0, 0, layout.TO_VALUE), (0, 0, 0, 0, settings.value)
    if isinstance(settings, Threshold):
        steps = {
            layout.BY_DELTA: settings.delta,
            layout.BY_PERCENTAGE: settings.percentage,
            layout.TO_VALUE: settings.value,
        }
        step_kind, step = next((kind, step) for kind, step in steps.items() if step is not None)
        lower = -math.inf if settings.lower_bound is None else settings.lower_bound
        upper = math.inf if settings.upper_bound is None else settings.upper_bound
        trigger = settings.within_bounds_trigger
        return (layout.THRESHOLD, 0, 0, trigger, step_kind), (0, 0, lower, upper, step)
    up = UNLIMITED if settings.max_scale_up is None else settings.max_scale_up
    down = UNLIMITED if settings.max_scale_down is None else settings.max_scale_down
    if isinstance(settings, PassThrough):
        return (layout.PASS_THROUGH, up, down, 0, 0), (0, 0, 0, 0, 0)
    return (layout.TARGET_VALUE, up, down, 0, 0), (settings.target, settings.threshold, 0, 0, 0)


@lru_cache(maxsize=64)
def _toggles(schedule: Schedule | None, start: int, length_s: int) -> Seconds:
    if schedule is None:
        return _NO_TOGGLES
    return schedule.toggles(start, start + length_s).astype(np.int32)
