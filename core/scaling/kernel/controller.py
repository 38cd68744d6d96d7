"""The autoscaler's loop: evaluate, act, wait."""

import numpy as np

from core.base.compiled import at, inlined, kernel
from core.controllers.nomad.kernel.evaluation import evaluate, reset
from core.controllers.nomad.kernel.queries import point_at, seek
from core.controllers.nomad.kernel.skipping import (
    first_outside,
    idle_until,
    next_change,
    target_band,
    widened,
)
from core.controllers.nomad.kernel.votes import cast_vote
from core.scaling.kernel.layout import ACTS, NONE, TARGET_VALUE, UP, Grid, Record, Records, Seconds

_LEAST_LOOKAHEAD_EVALUATIONS = 64

Pace = tuple[int, int]
"""The wait after the latest action, and that wait in whole intervals."""


@inlined
def waits_after(plan: Record, count: int, decided: int, voted_up: bool) -> tuple[int, int, int]:
    """Seconds after an action until its count serves, the target is free, and the cooldown ends."""
    serves = max(plan.startup, 1) if decided > count else 1
    free = max(serves, plan.deadline) if decided > plan.room else serves
    return serves, free, (plan.cooldown_up if voted_up else plan.cooldown) + 1


@inlined
def round_up(seconds: int, interval: int) -> int:
    return int(np.int64(at(seconds + interval - 1) // at(interval))) * interval


@inlined
def _record(
    action: Record, second: int, decided: int, running: int, serves_from: int, voted_up: bool
) -> None:
    action.second, action.decided, action.running = second, decided, running
    action.serves_from, action.voted_up = serves_from, voted_up


@inlined
def _act(
    plan: Record, vote: Record, count: int, now: int, stop: int, action: Record, pace: Pace
) -> Pace:
    decided, voted_up = vote.capped, vote.direction == UP
    serves, free, cooled = waits_after(plan, count, decided, voted_up)
    _record(action, now, decided, min(decided, plan.room), min(now + serves, stop), voted_up)
    # The wait seldom changes. As a branch, that lets the processor start on the next evaluation
    # before this one's divisions finish.
    if max(free, cooled) == pace[0]:
        return pace
    return max(free, cooled), round_up(max(free, cooled), plan.interval)


@kernel
def _from_action_to_action(
    plan: Record, rule: Record, vote: Record, grid: Grid, history: Records, latest: int, now: int
) -> tuple[int, int]:
    """Skip first and evaluate then. A lone `target-value` check can: its band needs no vote.

    Return the latest row, and the first evaluation that this leaves to the general loop.
    """
    edges, demand = grid.edges, grid.demand[rule.signal]
    stop, count, pace = edges[-1], history[latest].running, (0, 0)
    while rule.delay <= now < stop and latest + 1 < len(history):
        seek(vote, grid, history, latest, now - rule.delay)
        segment, row = vote.segment, vote.row
        if row == latest and plan.min <= count <= plan.max:
            band, ceiling = target_band(rule, True, count), rule.ceiling * count
            low, high = widened(band, ceiling, count == plan.max, count == plan.min)
            vote.segment = segment = first_outside(demand, low, high, segment, len(demand) - 1)
            now += round_up(max(edges[at(segment)] + rule.delay - now, 0), plan.interval)
            if now >= min(edges[at(segment + 1)] + rule.delay, stop):
                continue
        vote.value = point_at(rule, grid, history, segment, row)
        if np.isnan(vote.value):
            break
        cast_vote(rule, count, plan.min, plan.max, vote)
        if vote.capped == count or vote.direction == NONE:
            change = next_change(rule, vote, grid, history, latest, now)
            now += round_up(change - now, plan.interval)
            continue
        latest += 1
        pace = _act(plan, vote, count, now, stop, history[at(latest)], pace)
        count, now = history[at(latest)].running, now + pace[1]
    return latest, now


@kernel
def control(
    plans: Records,
    rules: Records,
    toggles: Seconds,
    grid: Grid,
    skipping: bool,
    votes: Records,
    history: Records,
) -> int:
    """Fill `history` with the actions of `plans[0]`. Return the rows used, or -1 if too few."""
    plan, stop = plans[0], grid.edges[-1]
    reset(rules, votes)
    latest, now, lookahead, pace = 0, plan.interval, 0, (0, 0)
    _record(history[0], -1, plan.initial, plan.initial, 0, False)
    rule, vote = rules[0], votes[0]
    is_lone = len(rules) == 1 and rule.strategy == TARGET_VALUE and rule.divided
    is_lone &= not rule.sampled
    while now < stop:
        if skipping and is_lone and not plan.scheduled:
            latest, now = _from_action_to_action(plan, rule, vote, grid, history, latest, now)
            if now >= stop:
                break
        count = history[at(latest)].running
        outcome, cause = evaluate(plan, rules, toggles, grid, history, latest, count, now, votes)
        if outcome == ACTS:
            latest += 1
            if latest == len(history):
                return -1
            pace = _act(plan, votes[at(cause)], count, now, stop, history[at(latest)], pace)
            now += pace[1]
        elif skipping:
            # Looking only twice as far as the last skip keeps one calm check from being scanned
            # to the end again and again while another acts.
            until = now + max(lookahead, _LEAST_LOOKAHEAD_EVALUATIONS * plan.interval)
            until = idle_until(
                plan, rules, toggles, grid, history, latest, now, votes, outcome, cause, until
            )
            wait = max(until - now, 1)
            now, lookahead = now + round_up(wait, plan.interval), 2 * wait
        else:
            now += plan.interval
    return latest + 1
