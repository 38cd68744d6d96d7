"""Nomad Autoscaler's strategies. Arithmetic is in upstream's order, which decides the last bit."""

import numpy as np

from core.base.compiled import inlined
from core.controllers.nomad.kernel.layout import (
    BY_DELTA,
    BY_PERCENTAGE,
    DOWN,
    NONE,
    PASS_THROUGH,
    TARGET_VALUE,
    THRESHOLD,
    UP,
)
from core.scaling.kernel.layout import UNLIMITED, Record


@inlined
def cast_vote(rule: Record, count: int, least: int, most: int, vote: Record) -> None:
    """Fill in `vote` from its newest `value` and its `hits` within the bounds."""
    if rule.strategy == TARGET_VALUE:
        _target_value(rule, count, vote)
    elif rule.strategy == PASS_THROUGH:
        _pass_through(rule, count, vote)
    else:
        fires = rule.strategy != THRESHOLD or vote.hits >= rule.trigger
        vote.raw = vote.clamped = stepped(rule, count) if fires else count
        vote.direction = _compare(vote.raw, count)
    vote.capped = min(max(vote.clamped, least), most)


@inlined
def within_bounds(rule: Record, value: float) -> bool:
    return bool((rule.lower_bound <= value) & (value < rule.upper_bound))


@inlined
def stepped(rule: Record, count: int) -> int:
    """The count that `fixed-value`, or a `threshold` that fires, asks for."""
    if rule.step_kind == BY_DELTA:
        return max(count + int(rule.step), 0)
    if rule.step_kind == BY_PERCENTAGE:
        return max(_whole(np.ceil(count * (1 + rule.step / 100))), 0)
    return int(rule.step)


@inlined
def _target_value(rule: Record, count: int, vote: Record) -> None:
    factor = vote.value / rule.target if rule.target != 0 else vote.value
    if count == 0:
        direction = UP if factor > 0 else NONE
    else:
        # Without branches: which way a noisy metric leaves its band cannot be predicted.
        falls, rises = factor < 1 - rule.threshold, factor > 1 + rule.threshold
        direction = int(rises > falls) - int(falls)
    raw = _whole(np.ceil(max(count, 1) * factor))
    clamped = min(max(raw, count - rule.max_scale_down), count + rule.max_scale_up)
    vote.factor, vote.raw = factor, raw
    vote.clamped = clamped if direction != NONE else count
    vote.direction = direction if clamped != count else NONE


@inlined
def _pass_through(rule: Record, count: int, vote: Record) -> None:
    vote.direction = _compare(vote.value, count)
    vote.raw = vote.clamped = _whole(vote.value)
    if vote.direction == UP:
        vote.clamped = min(vote.raw, count + rule.max_scale_up)
    elif vote.direction == DOWN:
        vote.clamped = max(vote.raw, count - rule.max_scale_down)


@inlined
def _compare(wanted: float, count: int) -> int:
    return int(wanted > count) - int(wanted < count)


@inlined
def _whole(value: float) -> int:
    """Truncate toward zero, without overflow."""
    return int(value) if abs(value) < UNLIMITED else UNLIMITED if value > 0 else -UNLIMITED
