"""Look again at a finished replay, with the same code that ran it."""

from core.base.compiled import at, inlined, kernel
from core.base.model import Bools, Floats, Ints
from core.controllers.nomad.kernel.evaluation import evaluate, reset
from core.controllers.nomad.kernel.queries import seen_value, segment_at
from core.controllers.nomad.kernel.votes import cast_vote, within_bounds
from core.scaling.kernel.controller import round_up, waits_after
from core.scaling.kernel.layout import (
    ACTS,
    AT_BOUND,
    COOLING,
    DOWN,
    NO_ROOM,
    NONE,
    STARTING,
    STAYS,
    UNSCORED,
    VETOED,
    Grid,
    Record,
    Records,
    Seconds,
)
from core.scaling.kernel.tally import is_reversal


@inlined
def _note_wait(plan: Record, history: Records, row: int, now: int, verdict: Record) -> None:
    action = history[row]
    count = history[row - 1].running
    serves, free, cooled = waits_after(plan, count, action.decided, action.voted_up != 0)
    waited = now - action.second
    # The waits overlap, and only the one that ends last holds the next action back.
    wait = round_up(max(free, cooled), plan.interval)
    if waited < wait and wait == round_up(cooled, plan.interval):
        verdict.outcome = COOLING
    elif waited < wait:
        verdict.outcome = STARTING if free == serves and action.running > count else NO_ROOM
    verdict.until = action.second + wait


@inlined
def _note_hold(votes: Records, verdict: Record) -> None:
    cause = votes[verdict.check]
    if cause.direction != NONE:
        verdict.outcome = AT_BOUND if cause.clamped != cause.capped else STAYS
        return
    for index in range(len(votes)):
        vote = votes[index]
        if vote.active and vote.direction == DOWN and vote.capped != verdict.count:
            verdict.outcome = VETOED


@kernel
def evaluate_again(
    plans: Records,
    rules: Records,
    toggles: Seconds,
    grid: Grid,
    history: Records,
    seconds: Ints,
    verdicts: Records,
    votes: Records,
) -> None:
    """Evaluate at each of the ascending `seconds`, also where the replay was waiting.

    `votes` has a row for each second, and a last one to work in.
    """
    plan, working, row = plans[0], votes[len(seconds)], 0
    reset(rules, working)
    for place in range(len(seconds)):
        now, verdict = seconds[place], verdicts[place]
        while row + 1 < len(history) and history[row + 1].second < now:
            row += 1
        verdict.count = count = history[row].running
        outcome, check = evaluate(plan, rules, toggles, grid, history, row, count, now, working)
        verdict.outcome, verdict.check = outcome, check
        if outcome == ACTS and row > 0:
            _note_wait(plan, history, row, now, verdict)
        elif outcome == STAYS and check >= 0:
            _note_hold(working, verdict)
        for index in range(len(rules)):
            votes[place, index] = working[index]


@kernel
def find_overloads(
    history: Records, grid: Grid, needed: Seconds, first: int, stop: int, runs: Seconds
) -> int:
    """Give each unbroken overload a row of `runs`, its first second and its stop. Count them."""
    segment = used = 0
    for row in range(len(history)):
        second, serving = max(history[row].serves_from, first), history[row].running
        until = min(history[row + 1].serves_from, stop) if row + 1 < len(history) else stop
        if second < until:
            segment = segment_at(grid, second, segment) - 1
        while second < until:
            segment += 1
            begin, second = second, min(grid.edges[at(segment + 1)], until)
            if serving < needed[at(segment)] < UNSCORED:
                if not used or runs[used - 1, 1] != begin:
                    runs[used, 0] = begin
                    used += 1
                runs[used - 1, 1] = second
    return used


@kernel
def mark_reversals(history: Records, marks: Bools) -> None:
    for row in range(len(history)):
        marks[row] = is_reversal(history, row)


@kernel
def see(rules: Records, check: int, demand: Floats, serving: Ints) -> None:
    """Turn each demand into the metric that a check reads for it, at its count."""
    for place in range(len(demand)):
        demand[place] = seen_value(rules[check], demand[place], serving[place])


@kernel
def vote_on(rules: Records, count: int, least: int, most: int, points: int, votes: Records) -> None:
    """Cast the first rule's vote for each of `votes`, as if all `points` had that vote's value."""
    for place in range(len(votes)):
        vote = votes[place]
        vote.hits = points * within_bounds(rules[0], vote.value)
        cast_vote(rules[0], count, least, most, vote)
