"""Nomad Autoscaler in the shared loop, and the rule by which its instances start."""

from core.base.compiled import at, inlined, kernel
from core.controllers.nomad.kernel.evaluation import evaluate, reset
from core.controllers.nomad.kernel.layout import UP
from core.controllers.nomad.kernel.skipping import idle_until
from core.scaling.kernel.layout import UNLIMITED, Batch, Grid, Need, Program, Record, Records
from core.scaling.kernel.loop import run, run_each


@inlined
def waits_after(plan: Record, count: int, decided: int, voted_up: bool) -> tuple[int, int, int]:
    """Seconds after an action until its count serves, the target is free, and the cooldown ends."""
    serves = max(plan.startup, 1) if decided > count else 1
    free = max(serves, plan.deadline) if decided > plan.room else serves
    has_own_cooldown = voted_up and plan.cooldown_on_scale_up != UNLIMITED
    return serves, free, (plan.cooldown_on_scale_up if has_own_cooldown else plan.cooldown) + 1


@inlined
def _act(
    program: Program, history: Records, row: int, now: int, stop: int, votes: Records, winner: int
) -> int:
    """A deployment starts all new instances at once, and nothing is decided until it ends."""
    plan, action, vote = program.plans[0], history[at(row)], votes[at(winner)]
    decided, voted_up = vote.capped, vote.direction == UP
    serves, free, cooled = waits_after(plan, history[at(row - 1)].running, decided, voted_up)
    action.decided, action.serves_from, action.note = decided, min(now + serves, stop), voted_up
    action.running = action.serving = min(decided, plan.room)
    return max(free, cooled)


@kernel
def control(program: Program, grid: Grid, skipping: bool, votes: Records, history: Records) -> int:
    reset(program.rules, votes)
    return run(evaluate, _act, idle_until, program, grid, skipping, votes, history)


@kernel
def control_each(batch: Batch, grid: Grid, need: Need) -> None:
    run_each(control, batch, grid, need)
