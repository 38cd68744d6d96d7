"""Pass over the decisions that cannot change the count, and leave the memory as they would.

While every pod is ready and measured, a metric's proposal rises with its demand. Above a gauge's
`high` it may ask for more pods, and from its `low` it asks for no fewer. A wish for no fewer holds
the count for a whole window, so one such sync in each window is enough. Only the wishes after the
last of those need working out, and of these only the ones that no later one equals.
"""

import numpy as np

from core.base.compiled import at, inlined, wide
from core.controllers.kubernetes.kernel.layout import (
    DISABLED,
    DIVISOR,
    DOWN,
    NEVER,
    SCRATCH,
    STAYS,
    UP,
    Memory,
)
from core.controllers.kubernetes.kernel.pods import View
from core.controllers.kubernetes.kernel.proposals import propose, shown, thousandths
from core.controllers.kubernetes.kernel.windows import forget, last_wished, note_wish
from core.scaling.kernel.layout import Grid, Program, Record, Records
from core.scaling.kernel.lookups import segment_at

_ABOVE, _BELOW = 1 + 1e-12, 1 - 1e-12
"""Far wider than any rounding error, so that a threshold errs on the side of deciding."""
_HALF_A_THOUSANDTH = 0.0005


@inlined
def find_tolerated(plan: Record, rule: Record, gauge: Record) -> None:
    """The values of the metric, for one pod, that are sure to be tolerated."""
    least, most = 1 - plan.scaleDown_tolerance, 1 + plan.scaleUp_tolerance
    first, last = gauge.target * least, gauge.target * most
    if rule.total:
        first, last = first / 1000 + _HALF_A_THOUSANDTH, last / 1000 - _HALF_A_THOUSANDTH
    else:
        first, last = np.rint(first), np.rint(last)
        first += first / gauge.target < least
        last -= last / gauge.target > most
        first = first * rule.unit / 1000 - _HALF_A_THOUSANDTH
        last = (last + 1) * rule.unit / 1000 - _HALF_A_THOUSANDTH
    gauge.tolerated_from, gauge.tolerated_to = first * _ABOVE, last * _BELOW


@inlined
def _set_thresholds(rule: Record, gauge: Record, count: int, can_rise: bool) -> None:
    """Outside `floor` and `high`, the next decision must be taken."""
    rounds_to_count = (gauge.target * (count - 1) / count + 1) * (rule.unit / 1000) * _ABOVE
    low, high = min(gauge.tolerated_from, rounds_to_count), gauge.tolerated_to
    sharers = count if rule.divided else 1
    gauge.low = low * sharers if low <= rule.ceiling else np.inf
    gauge.high = high * sharers if can_rise and high < rule.ceiling else np.inf
    if rule.cap:
        uncapped = rule.partitions * gauge.target / 1000
        gauge.high = min(gauge.high, uncapped) if rule.cap != DIVISOR else -np.inf
    gauge.floor, gauge.peak = -np.inf, -np.inf


@inlined
def _calm_until(rules: Records, gauges: Records, grid: Grid, first: int, last: int) -> int:
    """The first segment, from `first` to `last`, that is outside some thresholds or has no data."""
    stop = last + 1
    for index in range(len(rules)):
        if not rules[index].desired:
            signal, segment = at(rules[index].signal), first
            floor, high = gauges[index].floor, gauges[index].high
            while segment < stop and floor < grid.demand[signal, at(segment)] <= high:
                segment += 1
            stop = segment
    return stop


@inlined
def _holds(rules: Records, gauges: Records, grid: Grid, segment: int) -> bool:
    holds = False
    for index in range(len(rules)):
        holds |= grid.demand[at(rules[index].signal), at(segment)] >= gauges[index].low
    return holds


@inlined
def _note_lower_wishes(
    program: Program, grid: Grid, memory: Memory, view: View, after: int, last: int, least: int
) -> None:
    """Those of the syncs after `after`, up to `last`. The schedules ask for `least` throughout."""
    plan, notes, segment = program.plans[0], memory.notes, view.segment
    proposal = memory.proposals[len(memory.verdicts) - 1, 0]
    found, highest, wish, second = 0, -1, least, last
    while second > after:
        segment = segment_at(grid, second - plan.lag, segment)
        for index in range(len(program.rules)):
            rule, gauge = program.rules[index], memory.gauges[index]
            demand = grid.demand[at(rule.signal), at(segment)]
            if demand > gauge.peak:
                gauge.peak, value = demand, thousandths(shown(rule, demand, view.count))
                wish = max(wish, propose(plan, rule, gauge.target, value, view, proposal))
        if wish > highest:
            note, highest, found = notes[SCRATCH, at(found)], wish, found + 1
            note.second, note.count = second, wish
        second -= plan.sync
    for place in range(found - 1, -1, -1):
        note = notes[SCRATCH, at(place)]
        note_wish(memory.sides[DOWN], notes, DOWN, note.second, note.count)


@inlined
def _asleep_until(program: Program, grid: Grid, memory: Memory, until: int) -> int:
    """At zero, nothing happens until a trigger is active or fails."""
    plan, state = program.plans[0], memory.state[0]
    last = segment_at(grid, until - plan.lag, state.segment)
    for index in range(len(program.rules)):
        rule, gauge = program.rules[index], memory.gauges[index]
        is_readable = (rule.total or not rule.divided) and gauge.activation >= 0
        gauge.floor, gauge.high = -np.inf, np.inf
        if rule.polled:
            inactive = np.floor(gauge.activation * 1000 * _BELOW) / 1000
            gauge.high = inactive if is_readable else -np.inf
    stop = _calm_until(program.rules, memory.gauges, grid, state.segment, last)
    return min(until, grid.edges[at(stop)] + plan.lag)


@inlined
def idle_until(
    program: Program,
    grid: Grid,
    history: Records,
    latest: int,
    now: int,
    memory: Memory,
    outcome: int,
    count: int,
    until: int,
) -> int:
    plan, state, rules, gauges = program.plans[0], memory.state[0], program.rules, memory.gauges
    up, down, notes = memory.sides[UP], memory.sides[DOWN], memory.notes
    action, lag, sync = history[at(latest)], plan.lag, plan.sync
    if action.serves_from > now - lag or action.serving != count:
        return now
    # A decision that is to be explained needs every wish in its windows as it really was.
    asked = (memory.verdicts[at(state.traced)].key >> 1) - max(up.window, down.window)
    limit = min(wide(grid.edges[-1]), asked) - 1
    view = View(count, count, count, count, state.segment)
    scheduled, is_active = 0, not state.sleeps
    for index in range(len(rules)):
        rule, gauge = rules[index], gauges[index]
        _set_thresholds(rule, gauge, count, count < plan.max)
        if rule.desired:
            is_open = (gauge.toggle - rule.table_first) & 1
            proposal = memory.proposals[len(memory.verdicts) - 1, 0]
            value = 1000.0 * rule.desired * is_open
            scheduled = max(scheduled, propose(plan, rule, gauge.target, value, view, proposal))
            gauge.low, gauge.peak, is_active = np.inf, np.inf, is_active or is_open == 1
            if gauge.toggle < rule.table_stop:
                limit = min(limit, program.tables[at(gauge.toggle)] - 1)
    if limit <= now:
        return now
    if count == 0 and state.is_quiet and state.polled == now and state.synced != NEVER:
        return _asleep_until(program, grid, memory, min(limit + 1, until))
    # After KEDA has cut the count, the scaleUp window would need the wishes that were passed over.
    if outcome != STAYS or (state.sleeps and up.window) or count < min(scheduled, plan.max):
        return now
    for index in range(len(rules)):
        rule, gauge = rules[index], gauges[index]
        if not is_active and rule.polled and not rule.desired:
            # One trigger that stays active keeps every poll from acting.
            active = max(gauge.activation * _ABOVE + 2 * _HALF_A_THOUSANDTH, 0.0)
            floor = active * (count if rule.divided and not rule.total else 1)
            is_active = (
                active < rule.ceiling and grid.demand[at(rule.signal), at(view.segment)] > floor
            )
            gauge.floor = floor if is_active else -np.inf
    always_holds = count == state.least or down.select == DISABLED or scheduled >= count
    held = now if always_holds else last_wished(down, notes, DOWN, count)[0]
    if held == NEVER or not is_active:
        return now

    done, scanned, segment = now, state.segment, state.segment
    while True:
        last = limit if always_holds else min(held + state.hold, limit)
        segment = segment_at(grid, last - lag, segment)
        scanned = _calm_until(rules, gauges, grid, scanned, segment)
        is_cut = scanned <= segment or last == limit
        if is_cut:
            last = max(min(last, grid.edges[at(scanned)] + lag - 1), done)
            last -= (last - now) % sync
        second = last
        while second > done and not always_holds:
            segment = segment_at(grid, second - lag, segment)
            if _holds(rules, gauges, grid, segment):
                break
            second -= sync
        if second > done:
            held = second
        elif last == held + state.hold:
            last -= sync
        if is_cut or second <= done:
            break
        done = last

    if last > now:
        forget(down, notes, DOWN, last)
        if held > now:
            note_wish(down, notes, DOWN, held, count)
        _note_lower_wishes(program, grid, memory, view, max(held, now), last, scheduled)
        if up.window:
            forget(up, notes, UP, last)
            note_wish(up, notes, UP, last, -count)
        if state.sleeps and last - last % plan.poll > now:
            state.last_active = last - last % plan.poll
    return int(last + 1)
