"""The autoscaler's loop: evaluate, act, wait."""

from core.compiled import inlined, kernel
from core.scaling.kernel.evaluation import evaluate, reset
from core.scaling.kernel.layout import ACTS, UP, Grid, Record, Records, Seconds
from core.scaling.kernel.skipping import idle_until

_LEAST_LOOKAHEAD_EVALUATIONS = 64


@inlined
def waits_after(plan: Record, count: int, decided: int, voted_up: bool) -> tuple[int, int, int]:
    """Seconds after an action until its count serves, the target is free, and the cooldown ends."""
    serves = max(plan.startup, 1) if decided > count else 1
    free = max(serves, plan.deadline) if decided > plan.room else serves
    return serves, free, (plan.cooldown_up if voted_up else plan.cooldown) + 1


@inlined
def _round_up(seconds: int, interval: int) -> int:
    return (seconds + interval - 1) // interval * interval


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
    latest, count, now, lookahead = 0, plan.initial, plan.interval, 0
    last_wait = last_stride = 0
    _record(history[0], -1, count, count, 0, False)
    while now < stop:
        outcome, cause = evaluate(plan, rules, toggles, grid, history, latest, count, now, votes)
        if outcome == ACTS:
            decided, voted_up = votes[cause].capped, votes[cause].direction == UP
            serves, free, cooled = waits_after(plan, count, decided, voted_up)
            latest, count = latest + 1, min(decided, plan.room)
            if latest == len(history):
                return -1
            _record(history[latest], now, decided, count, min(now + serves, stop), voted_up)
            # The wait seldom changes. As a branch, that lets the processor start on the next
            # evaluation before this one's divisions finish.
            if max(free, cooled) != last_wait:
                last_wait = max(free, cooled)
                last_stride = _round_up(last_wait, plan.interval)
            now += last_stride
        elif skipping:
            # Looking only twice as far as the last skip keeps one calm check from being scanned
            # to the end again and again while another acts.
            until = now + max(lookahead, _LEAST_LOOKAHEAD_EVALUATIONS * plan.interval)
            until = idle_until(
                plan, rules, toggles, grid, history, latest, now, votes, outcome, cause, until
            )
            wait = max(until - now, 1)
            now, lookahead = now + _round_up(wait, plan.interval), 2 * wait
        else:
            now += plan.interval
    return latest + 1


@inlined
def _record(
    action: Record, second: int, decided: int, running: int, serves_from: int, voted_up: bool
) -> None:
    action.second, action.decided, action.running = second, decided, running
    action.serves_from, action.voted_up = serves_from, voted_up
