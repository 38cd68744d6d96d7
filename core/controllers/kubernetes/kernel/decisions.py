"""A sync of the HPA, and a poll of KEDA. Each gives the new count, and writes its working down."""

from core.base.compiled import at, inlined
from core.controllers.kubernetes.kernel.layout import (
    DOWN,
    FAILED,
    NEVER,
    POLL,
    STAYS,
    SYNC,
    UNDECIDED,
    UP,
    Memory,
)
from core.controllers.kubernetes.kernel.pods import View, look
from core.controllers.kubernetes.kernel.proposals import propose, read
from core.controllers.kubernetes.kernel.windows import (
    highest_with,
    last_wished,
    note_wish,
    rate_limit,
)
from core.scaling.kernel.layout import ACTS, Grid, Program, Record, Records


@inlined
def limited(
    plan: Record,
    state: Record,
    sides: Records,
    notes: Records,
    rates: Records,
    now: int,
    count: int,
    stable: int,
    verdict: Record,
) -> int:
    """Hold the stabilized wish within the bounds and the speed limits."""
    limit, rate = max(2 * count, 4) if stable > count else 0, -1
    if state.has_behavior and stable != count:
        limit, rate = rate_limit(sides, notes, rates, UP if stable > count else DOWN, now, count)
    verdict.stable, verdict.limit, verdict.rate = stable, limit, rate
    return int(min(stable, plan.max, limit) if stable > count else max(stable, state.least, limit))


@inlined
def _sync(program: Program, grid: Grid, view: View, now: int, memory: Memory) -> int:
    plan, state, count = program.plans[0], memory.state[0], view.count
    verdict, notes = memory.verdicts[at(state.traced)], memory.notes
    up, down = memory.sides[UP], memory.sides[DOWN]
    if state.synced == NEVER:
        note_wish(up, notes, UP, now, -count)
        note_wish(down, notes, DOWN, now, count)
    state.synced, verdict.wish = now, FAILED
    if not state.least <= count <= plan.max:
        return count and int(min(max(count, state.least), plan.max))

    wish, has_failed = FAILED, False
    for index in range(len(program.rules)):
        rule, gauge = program.rules[index], memory.gauges[index]
        proposal = memory.proposals[at(state.traced), index]
        value = read(plan, rule, gauge, program.tables, grid, view, now, proposal)
        proposal.count = proposed = propose(plan, rule, gauge.target, value, view, proposal)
        has_failed |= proposed == FAILED
        verdict.winner = index if proposed > wish else verdict.winner
        wish = max(wish, proposed)
    if has_failed and wish < count:
        return count

    verdict.wish = wish
    stable = highest_with(down, notes, DOWN, now, wish)
    if state.has_behavior:
        lowest = -highest_with(up, notes, UP, now, -wish) if up.window else wish
        stable = min(max(count, lowest), stable)
    if verdict.key == 2 * now + SYNC:
        way, least = (UP, -stable) if stable < wish else (DOWN, stable)
        verdict.held, wished = last_wished(memory.sides[way], notes, way, least)
        verdict.held_wish = abs(wished)
    return limited(plan, state, memory.sides, notes, memory.rates, now, count, stable, verdict)


@inlined
def _poll(program: Program, grid: Grid, view: View, now: int, memory: Memory) -> int:
    plan, state, count = program.plans[0], memory.state[0], view.count
    verdict = memory.verdicts[at(state.traced)]
    active, is_any_polled, has_failed = -1, False, False
    for index in range(len(program.rules)):
        rule, proposal = program.rules[index], memory.proposals[at(state.traced), index]
        if rule.polled:
            gauge, is_any_polled = memory.gauges[index], True
            proposal.value = read(plan, rule, gauge, program.tables, grid, view, now, proposal)
            has_failed |= proposal.value < 0
            active = index if proposal.is_active and active < 0 else active
    state.polled, state.is_quiet = now, is_any_polled and active < 0 and not has_failed
    verdict.winner, verdict.held, has_idle = active, state.last_active, plan.idle >= 0

    if active >= 0 or not is_any_polled:
        wakes = count == 0 or (has_idle and count < plan.min)
        if wakes or not has_failed:
            state.last_active = now
        return int(state.least) if wakes else count
    if has_failed and plan.fallback != 0:
        return count
    if (has_idle and plan.idle < count) or (count > 0 and plan.min == 0):
        was_active = state.last_active != NEVER
        cooled = state.last_active + plan.cooldown if was_active else plan.initial_cooldown
        return int(max(plan.idle, 0)) if now >= cooled else count
    return count if has_idle else int(max(count, plan.min))


@inlined
def _keep(memory: Memory, key: int, view: View, decided: int) -> None:
    """Move on to the next verdict, if this one was asked for."""
    state = memory.state[0]
    verdict = memory.verdicts[at(state.traced)]
    if verdict.key == key:
        verdict.count, verdict.ready, verdict.measured = view.count, view.ready, view.measured
        verdict.decided = decided
        state.traced += 1


@inlined
def decide(
    program: Program, grid: Grid, history: Records, latest: int, now: int, memory: Memory
) -> tuple[int, int]:
    """After a poll that acts, this is called again for the sync of the same second."""
    plan, state = program.plans[0], memory.state[0]
    view = look(plan.lag, state, grid, history, latest, now)
    if plan.poll:
        if now % plan.poll == 0 and state.polled != now:
            decided = _poll(program, grid, view, now, memory)
            _keep(memory, 2 * now + POLL, view, decided)
            if decided != view.count:
                return ACTS, decided
        if now % plan.sync:
            return UNDECIDED, view.count
    decided = _sync(program, grid, view, now, memory)
    has_wish = memory.verdicts[at(state.traced)].wish != FAILED
    _keep(memory, 2 * now + SYNC, view, decided)
    return (ACTS if decided != view.count else STAYS if has_wish else UNDECIDED), decided
