"""One evaluation: every check queries and votes, and one vote wins."""

import numpy as np

from core.base.compiled import at, inlined, wide
from core.controllers.nomad.kernel.layout import (
    DOWN,
    FIXED_VALUE,
    NO_DATA,
    NONE,
    OFF_SCHEDULE,
    STAYS,
    THRESHOLD,
    UP,
)
from core.controllers.nomad.kernel.queries import count_hits, newest_point
from core.controllers.nomad.kernel.votes import cast_vote
from core.scaling.kernel.layout import ACTS, UNLIMITED, Grid, Program, Records, Seconds


@inlined
def schedule_state(toggles: Seconds, first: int, stop: int, now: int) -> tuple[bool, int]:
    """Whether a schedule is open, and when that next changes. No toggles means no schedule."""
    low, high = first, stop
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if toggles[middle] <= now else (low, middle)
    is_open = first == stop or (low - first) % 2 == 1
    return is_open, toggles[low] if low < stop else UNLIMITED


@inlined
def evaluate(
    program: Program, grid: Grid, history: Records, latest: int, now: int, votes: Records
) -> tuple[int, int]:
    """Return the outcome and the check that caused it, or -1. `votes` gets the working."""
    plan, rules, toggles = program.plans[0], program.rules, program.tables
    count = wide(history[at(latest)].running)
    if plan.scheduled:
        if not schedule_state(toggles, 0, plan.schedule_stop, now)[0]:
            return OFF_SCHEDULE, -1
        _choose_readers(rules, toggles, now, votes)
    # Each ungrouped check is a group of its own, so one rule serves both: a scale-down needs a
    # down vote from every group.
    groups = falling = 0
    winner, best_rank = -1, -UNLIMITED
    for index in range(len(rules)):
        rule, vote = rules[index], votes[index]
        if not vote.active:
            continue
        if rule.strategy != FIXED_VALUE:
            reader = rules[at(vote.reader)]
            vote.value = newest_point(reader, vote, grid, history, latest, now)
            if np.isnan(vote.value):
                return NO_DATA, index
            if rule.strategy == THRESHOLD:
                count_hits(rule, reader, vote, grid, history, now)
        cast_vote(rule, count, plan.min, plan.max, vote)
        if len(rules) == 1:  # Nothing to weigh it against.
            return (ACTS if (vote.direction != NONE) & (vote.capped != count) else STAYS), index
        groups |= rule.group_bit
        falling |= rule.group_bit * (vote.direction == DOWN)
        rank = (vote.direction << 32) + vote.capped
        if vote.direction != NONE and rank > best_rank:
            winner, best_rank = index, rank
    if winner < 0 or (votes[at(winner)].direction != UP and falling != groups):
        return STAYS, _first_of(rules, votes, groups & ~falling)
    return (ACTS if votes[at(winner)].capped != count else STAYS), winner


@inlined
def reset(rules: Records, votes: Records) -> None:
    for index in range(len(rules)):
        vote = votes[index]
        vote.active, vote.reader = True, rules[index].query
        vote.counted_reader = vote.searched_reader = -1
        vote.segment = vote.row = 0


@inlined
def _choose_readers(rules: Records, toggles: Seconds, now: int, votes: Records) -> None:
    """Checks that send the same query all get the points of the first active one."""
    for index in range(len(rules)):
        rule, vote = rules[index], votes[index]
        vote.active = schedule_state(toggles, rule.schedule_first, rule.schedule_stop, now)[0]
        vote.reader = index
        for earlier in range(index - 1, -1, -1):
            if votes[earlier].active and rules[earlier].query == rule.query:
                vote.reader = earlier


@inlined
def _first_of(rules: Records, votes: Records, group_bits: int) -> int:
    for index in range(len(rules)):
        if votes[index].active and rules[index].group_bit & group_bits:
            return index
    return -1
