"""After an evaluation that did nothing, find how long the next ones are sure to do nothing too.

Everything here errs towards an earlier second, so skipping never changes a result.
"""

import numpy as np

from core.compiled import inlined
from core.scaling.kernel.evaluation import schedule_state
from core.scaling.kernel.layout import (
    FIXED_VALUE,
    NO_DATA,
    NONE,
    OFF_SCHEDULE,
    PASS_THROUGH,
    TARGET_VALUE,
    THRESHOLD,
    UNLIMITED,
    Grid,
    Record,
    Records,
    Seconds,
)
from core.scaling.kernel.strategies import stepped

# Bands are narrowed by far more than rounding error, so that their edges need no thought.
_MARGIN = 1e-9


@inlined
def idle_until(
    plan: Record,
    rules: Records,
    toggles: Seconds,
    grid: Grid,
    history: Records,
    latest: int,
    now: int,
    votes: Records,
    outcome: int,
    cause: int,
    until: int,
) -> int:
    """The first second at which an evaluation might act, looking no further than `until`."""
    if outcome == OFF_SCHEDULE:
        return schedule_state(toggles, 0, plan.schedule_stop, now)[1]
    if plan.scheduled:
        for index in range(len(rules)):
            first, stop = rules[index].schedule_first, rules[index].schedule_stop
            until = min(until, schedule_state(toggles, first, stop, now)[1])
    if outcome == NO_DATA:
        reader = rules[votes[cause].reader]
        return min(until, _next_change(reader, votes[cause], grid, history, latest, now))
    quiet = _quiet_until(plan, rules, grid, history, latest, votes, cause, until)
    if quiet > now:
        return quiet
    return _same_votes_until(rules, grid, history, latest, now, votes, until)


@inlined
def _next_change(
    reader: Record, vote: Record, grid: Grid, history: Records, latest: int, now: int
) -> int:
    """When the newest second of a query next shows other demand or another count."""
    if now < reader.delay:
        return int(reader.delay)
    recount = history[vote.row + 1].serves_from if vote.row < latest else UNLIMITED
    return int(min(grid.edges[vote.segment + 1], recount) + reader.delay)


@inlined
def _same_votes_until(
    rules: Records, grid: Grid, history: Records, latest: int, now: int, votes: Records, until: int
) -> int:
    """No vote changes until its query's points do, and enough of them."""
    for index in range(len(rules)):
        vote, reader = votes[index], rules[votes[index].reader]
        if not vote.active or rules[index].strategy == FIXED_VALUE:
            continue
        if rules[index].strategy == THRESHOLD:
            even_since = max(grid.edges[vote.segment], history[vote.row].serves_from)
            if now - reader.delay - reader.window < even_since:
                # The points within the bounds change by one a second at most.
                spare = vote.hits - rules[index].trigger
                until = min(until, now + max(spare + 1, -spare))
                continue
        until = min(until, _next_change(reader, vote, grid, history, latest, now))
    return until


@inlined
def _quiet_until(
    plan: Record,
    rules: Records,
    grid: Grid,
    history: Records,
    latest: int,
    votes: Records,
    cause: int,
    until: int,
) -> int:
    """While every check's demand stays in its quiet band, nothing acts. 0 if one is outside now."""
    count = history[latest].running
    if not plan.min <= count <= plan.max:
        return 0
    # While one group votes none, the others may vote down as they please.
    vetoing = rules[cause].group_bit if cause >= 0 and votes[cause].direction == NONE else 0
    for index in range(len(rules)):
        rule, vote = rules[index], votes[index]
        if not vote.active:
            continue
        may_fall = count == plan.min or (vetoing != 0 and rule.group_bit != vetoing)
        low, high = _quiet_band(rule, vote, count, count == plan.max, may_fall)
        if low == -np.inf and high == np.inf:
            continue
        reader = rules[vote.reader]
        if not low < min(high, reader.ceiling) or (reader.divided and vote.row != latest):
            return 0
        scale = count if reader.divided else 1
        low *= scale * (1 + np.sign(low) * _MARGIN)
        high = np.inf if reader.ceiling < high else high * scale * (1 - np.sign(high) * _MARGIN)
        # Unsigned, or each index would be tested for counting from the end.
        segment, last = np.uint64(vote.segment), min(until - reader.delay, grid.edges[-1])
        demand = grid.demand[reader.signal]
        while grid.edges[segment] < last and (low < demand[segment]) & (demand[segment] < high):
            segment += np.uint64(1)
        until = min(until, grid.edges[segment] + reader.delay)
    return until


@inlined
def _quiet_band(
    rule: Record, vote: Record, count: int, may_rise: bool, may_fall: bool
) -> tuple[float, float]:
    """The open range of the metric in which this check cannot cause an action; may be empty."""
    if rule.strategy == TARGET_VALUE or rule.strategy == PASS_THROUGH:
        if count == 0 or rule.max_up < 0 or rule.max_down < 0:
            return 0.0, 0.0
        if rule.strategy == PASS_THROUGH:
            low, high = float(count), count + 1.0
        elif rule.target > 0 and rule.threshold >= 0:
            # Rounding up holds the count until a whole instance can go.
            low = rule.target * min(1 - rule.threshold, (count - 1) / count)
            high = rule.target * (1 + rule.threshold)
        else:
            return 0.0, 0.0
        return -np.inf if may_fall else low, np.inf if may_rise else high
    wanted = stepped(rule, count)
    if wanted == count or (may_rise if wanted > count else may_fall):
        return -np.inf, np.inf
    if rule.strategy == FIXED_VALUE or vote.direction != NONE:
        return 0.0, 0.0
    # Too few points are within the bounds now, and no more arrive while the metric stays outside.
    if rule.lower >= rule.upper:
        return -np.inf, np.inf
    return (-np.inf, rule.lower) if vote.value < rule.lower else (rule.upper, np.inf)
