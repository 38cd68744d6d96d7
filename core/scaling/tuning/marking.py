"""Score candidates on the training days, against the current policy."""

from concurrent.futures import Executor

import numpy as np

from core.scaling.kernel.layout import Records, Seconds
from core.scaling.policy import Policy
from core.scaling.timeline import prepare
from core.scaling.tuning import limits
from core.scaling.tuning.batch import SUMMARY, Course
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.harder_loads import heavier
from core.scaling.tuning.limits import Limits
from core.scaling.tuning.space import Rows, Space
from core.scaling.tuning.split import Training
from core.scaling.world import World

_MARKS = (
    # An excess above zero breaks a limit. See `Limits`.
    "excess_reversals",
    "excess_over_limits",
    "excess_with_margin",
    # 1 if it reverses far more often than today's policy.
    "flaps_more",
    "settings_changed",
    # Steps along each setting's list of values, summed.
    "steps_from_today",
)
MARKS = np.dtype(SUMMARY.descr + [(name, "f8") for name in _MARKS])
"""A candidate's training scores, and all else that the search ranks it by."""


class Marker:
    """Gives the search its marks. The verdict on what it picks is `core.decision`'s."""

    def __init__(
        self,
        current: Policy,
        training: Training,
        world: World,
        choices: TuningChoices,
        pool: Executor | None = None,
        start: Policy | None = None,
    ) -> None:
        """Candidates vary `start`, where that is not the current policy."""
        self.space = Space(start or current, training, world, choices)
        plans, rules, tables = current.controller.assemble(current, training.timeline, world)
        strain = heavier(training.timeline, limits.STRAIN_TRAFFIC, limits.STRAIN_CAPACITY)
        strained = Training(prepare(strain, world.hold_s), training.length_s)
        self._course = Course(current, training, pool)
        self._strained = Course(current, strained, pool)
        today = plans, rules[np.newaxis], tables
        outcome = self._course.run(*today)
        self._limits = Limits(self._course, outcome, choices)
        self._calm = limits.calm_reversals(outcome.summary["reversals"][0], training.scored_s)
        if choices.max_reversals is not None:
            self._calm = np.inf  # The user has said how much flapping is fine.
        strained_today = self._strained.run(*today)
        risk_alone = choices.replace(max_reversals=None)
        self._strained_limits = Limits(self._strained, strained_today, risk_alone)
        # Strain can put a limit of the user's out of every policy's reach.
        self._strained_limits.allow(strained_today.summary)
        self.current = self._mark(*today, -np.inf)[0]

    def mark(self, rows: Rows, waste_to_beat: float = np.inf) -> Records:
        """Candidates that waste more than `waste_to_beat` cannot win, and are spared the strain."""
        marks = self._mark(*self.space.programs(rows), waste_to_beat)
        moves = np.abs(rows - self.space.home)
        marks["settings_changed"] = (moves > 0).sum(axis=1)
        marks["steps_from_today"] = moves.sum(axis=1)
        return marks

    def _mark(
        self, plans: Records, rules: Records, tables: Seconds, waste_to_beat: float
    ) -> Records:
        outcomes = self._course.run(plans, rules, tables)
        marks = np.zeros(len(plans), MARKS)
        marks[list(SUMMARY.names or ())] = outcomes.summary
        marks["excess_reversals"] = self._limits.excess_reversals(outcomes.summary)
        marks["excess_over_limits"] = self._limits.excess(outcomes.summary)
        marks["flaps_more"] = marks["reversals"] > self._calm
        marks["excess_with_margin"] = np.inf
        contending = np.flatnonzero(np.isfinite(marks["waste"]) & (marks["waste"] <= waste_to_beat))
        excess = self._limits.excess_with_margin(outcomes.of(contending))
        passed = contending[excess <= 0]
        strained = self._strained.run(plans[passed], rules[passed], tables)
        excess[excess <= 0] = self._strained_limits.excess(strained.summary)
        marks["excess_with_margin"][contending] = excess
        return marks
