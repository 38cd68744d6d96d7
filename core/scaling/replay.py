"""What a policy would have done on a recorded load."""

from dataclasses import dataclass

import numpy as np

from core.base.model import Ints
from core.controllers.nomad.program import Program, assemble
from core.errors import InputError
from core.scaling.kernel.controller import control
from core.scaling.kernel.layout import ACTION, VOTE, Records
from core.scaling.policy import Policy
from core.scaling.scores import Scores, score
from core.scaling.timeline import Timeline
from core.scaling.world import World

MOST_ACTIONS = 3_000_000


@dataclass(frozen=True, eq=False)
class Replay:
    policy: Policy
    timeline: Timeline
    world: World
    program: Program
    history: Records
    scores: Scores

    @property
    def events(self) -> Ints:
        """One row an action: its second, the running count, and the decided one."""
        history = self.history
        columns = [history["second"][1:], history["running"][:-1], history["decided"][1:]]
        return np.stack(columns, axis=1, dtype=np.int64)

    def serving_at(self, seconds: Ints) -> Ints:
        rows = np.searchsorted(self.history["serves_from"], seconds, side="right") - 1
        return self.history["running"][rows].astype(np.int64)

    def billed_at(self, seconds: Ints) -> Ints:
        rows = np.searchsorted(self.history["second"], seconds) - 1
        return self.history["running"][rows].astype(np.int64)

    def scores_between(self, first: int, stop: int) -> Scores:
        return score(self.history, self.timeline, self.policy.max, self.world.price, first, stop)


def replay(policy: Policy, timeline: Timeline, world: World, *, skipping: bool = True) -> Replay:
    """Run the autoscaler over a timeline. `skipping` changes the speed and nothing else."""
    program = assemble(policy, timeline, world)
    shortest_wait = min(policy.cooldown_s, policy.wait_after_up_s) + 1
    most_actions = timeline.length_s // max(shortest_wait, policy.evaluation_interval_s) + 1
    history = np.empty(min(most_actions, MOST_ACTIONS) + 1, ACTION)
    votes = np.empty(len(policy.checks), VOTE)
    rows = control(*program, timeline.grid, skipping, votes, history)
    if rows < 0:
        raise InputError(
            f"the policy acts more than {MOST_ACTIONS:,} times, which is the limit. "
            "Replay a shorter time, or lengthen the cooldown."
        )
    history = history[:rows]
    scores = score(history, timeline, policy.max, world.price, 0, timeline.length_s)
    return Replay(policy, timeline, world, program, history, scores)
