"""After an evaluation that did nothing, find how long the next ones are sure to do nothing too.

Everything here errs towards an earlier second, so skipping never changes a result.
"""

import numpy as np

from core.base.compiled import at, inlined, wide
from core.base.model import Floats
from core.controllers.nomad.kernel.evaluation import schedule_state
from core.controllers.nomad.kernel.layout import (
    FIXED_VALUE,
    MARGIN,
    NO_DATA,
    NONE,
    OFF_SCHEDULE,
    PASS_THROUGH,
    TARGET_VALUE,
    THRESHOLD,
)
from core.controllers.nomad.kernel.votes import stepped
from core.scaling.kernel.layout import UNLIMITED, Grid, Program, Record, Records
from core.scaling.kernel.lookups import segment_at

Band = tuple[float, float]
"""An open range of demand."""
_EMPTY, _ANY = (0.0, 0.0), (-np.inf, np.inf)


@inlined
def idle_until(
    program: Program,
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
    plan, rules, toggles = program.plans[0], program.rules, program.tables
    if outcome == OFF_SCHEDULE:
        return schedule_state(toggles, 0, plan.schedule_stop, now)[1]
    if plan.scheduled:
        for index in range(len(rules)):
            first, stop = rules[index].schedule_first, rules[index].schedule_stop
            until = min(until, schedule_state(toggles, first, stop, now)[1])
    if outcome == NO_DATA:
        reader = rules[votes[cause].reader]
        return min(until, _next_change(reader, votes[cause], grid, history, latest, now))
    quiet = _quiet_until(plan, rules, grid, history, latest, now, votes, cause, until)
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
        if reader.sampled:
            if not vote.is_held:
                return now + 1  # A sample may leave the window in any second.
        elif rules[index].strategy == THRESHOLD:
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
    now: int,
    votes: Records,
    cause: int,
    until: int,
) -> int:
    """While every check's demand stays in its quiet band, nothing acts. 0 if one is outside now."""
    count = wide(history[at(latest)].running)
    if not plan.min <= count <= plan.max:
        return 0
    # While one group votes none, the others may vote down as they please.
    vetoing = rules[cause].group_bit if cause >= 0 and votes[cause].direction == NONE else 0
    for index in range(len(rules)):
        rule, vote = rules[index], votes[index]
        if not vote.active:
            continue
        reader = rules[at(vote.reader)]
        may_fall = count == plan.min or (vetoing != 0 and rule.group_bit != vetoing)
        low, high = _quiet_band(rule, reader, vote, count, count == plan.max, may_fall)
        if low == -np.inf and high == np.inf:
            continue
        # A sample is seen with the count of its own time, for as long as it is in the window.
        oldest = now - reader.delay - reader.window * reader.sampled
        if reader.divided and latest > 0 and oldest < history[latest].serves_from:
            return 0
        last_second = min(max(until - reader.delay, 0), grid.edges[-1] - 1)
        last = segment_at(grid, last_second, vote.segment)
        segment = _first_outside(grid.demand[at(reader.signal)], low, high, vote.segment, last)
        until = min(until, grid.edges[at(segment)] + reader.delay)
    return until


@inlined
def _first_outside(demand: Floats, low: float, high: float, segment: int, last: int) -> int:
    """The first segment from this one whose demand is not within the band; `last` at most."""
    while segment < last and (low < demand[at(segment)]) & (demand[at(segment)] < high):
        segment += 1
    return segment


@inlined
def _target_band(rule: Record, divided: bool, count: int) -> Band:
    """The demand for which `target-value` keeps this count."""
    if not (rule.target > 0 and rule.threshold >= 0 and _can_move(rule, count)):
        return _EMPTY
    # Rounding up holds the count until a whole instance can go.
    scale, one_fewer = (count, count - 1.0) if divided else (1, (count - 1) / count)
    low = rule.target * (1 + MARGIN) * min(max(1 - rule.threshold, 0.0) * scale, one_fewer)
    return low, rule.target * (1 + rule.threshold) * (1 - MARGIN) * scale


@inlined
def _widened(band: Band, ceiling: float, may_rise: bool, may_fall: bool) -> Band:
    """Widen the band to a side on which a vote would change nothing, as upwards at `max`.

    Upwards too if the ceiling lies within it, since no higher demand can show.
    """
    low, high = band
    if low == high or not (may_fall or low < ceiling):
        return _EMPTY
    return -np.inf if may_fall else low, np.inf if may_rise or ceiling < high else high


@inlined
def _can_move(rule: Record, count: int) -> bool:
    return bool(count > 0 and rule.max_scale_up >= 0 and rule.max_scale_down >= 0)


@inlined
def _quiet_band(
    rule: Record, reader: Record, vote: Record, count: int, may_rise: bool, may_fall: bool
) -> Band:
    """The demand for which this check cannot cause an action."""
    scale = count if reader.divided else 1
    if rule.strategy == TARGET_VALUE:
        band = _target_band(rule, reader.divided != 0, count)
    elif rule.strategy == PASS_THROUGH:
        band = _narrowed(float(count), count + 1.0, scale) if _can_move(rule, count) else _EMPTY
    else:
        wanted = stepped(rule, count)
        if wanted == count or (may_rise if wanted > count else may_fall):
            return _ANY
        if rule.strategy == FIXED_VALUE or vote.direction != NONE:
            return _EMPTY
        # Too few points are within the bounds now, and none arrive while the metric stays outside.
        if rule.lower_bound >= rule.upper_bound:
            return _ANY
        low, high = (
            (-np.inf, rule.lower_bound)
            if vote.value < rule.lower_bound
            else (rule.upper_bound, np.inf)
        )
        band, may_rise, may_fall = _narrowed(low, high, scale), False, False
    return _widened(band, reader.ceiling * scale, may_rise, may_fall)


@inlined
def _narrowed(low: float, high: float, scale: int) -> Band:
    return low * scale * (1 + np.sign(low) * MARGIN), high * scale * (1 - np.sign(high) * MARGIN)
