"""Score candidates on the training days, against the current policy."""

from concurrent.futures import Executor

import numpy as np

from core.controllers.nomad.program import assemble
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

_JUDGEMENTS = "flapping", "stated", "strict", "restless", "changes", "rungs"
MARKS = np.dtype(SUMMARY.descr + [(name, "f8") for name in _JUDGEMENTS])
"""Scores; the excess over the limit on flapping, over all stated limits, and over the stricter
ones; whether it reverses far more than today's policy; and how many settings differ from today's,
by how many rungs in all."""


class Judge:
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
        plans, rules, toggles = assemble(current, training.timeline, world)
        strain = heavier(training.timeline, limits.STRAIN_TRAFFIC, limits.STRAIN_CAPACITY)
        strained = Training(prepare(strain, world.hold_s), training.length_s)
        self._course = Course(training, self.space.program.toggles, pool)
        self._strained = Course(strained, self.space.program.toggles, pool)
        today = plans, rules[np.newaxis], toggles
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
        marks = self._mark(*self.space.programs(rows), self.space.program.toggles, waste_to_beat)
        moves = np.abs(rows - self.space.home)
        marks["changes"], marks["rungs"] = (moves > 0).sum(axis=1), moves.sum(axis=1)
        return marks

    def _mark(
        self, plans: Records, rules: Records, toggles: Seconds, waste_to_beat: float
    ) -> Records:
        outcomes = self._course.run(plans, rules, toggles)
        marks = np.zeros(len(plans), MARKS)
        marks[list(SUMMARY.names or ())] = outcomes.summary
        marks["flapping"] = self._limits.flapping_excess(outcomes.summary)
        marks["stated"] = self._limits.excess(outcomes.summary)
        marks["restless"] = marks["reversals"] > self._calm
        marks["strict"] = np.inf
        contending = np.flatnonzero(np.isfinite(marks["waste"]) & (marks["waste"] <= waste_to_beat))
        strict = self._limits.strict_excess(outcomes.of(contending))
        passed = contending[strict <= 0]
        strained = self._strained.run(plans[passed], rules[passed], toggles)
        strict[strict <= 0] = self._strained_limits.excess(strained.summary)
        marks["strict"][contending] = strict
        return marks
