"""Score candidates on the training days, against the current policy.

The cheapest policy that only just passes on the training days usually fails on the next ones. So
a candidate must also pass on most mixes of the training blocks, and once more under strain.
"""

from concurrent.futures import Executor

import numpy as np

from core.base.model import Floats
from core.scaling.kernel.layout import Records, Seconds
from core.scaling.made_up import heavier
from core.scaling.policy import Policy
from core.scaling.scores import unserved_share
from core.scaling.timeline import prepare
from core.scaling.tuning.batch import BLOCKS, SUMMARY, Course, Outcomes
from core.scaling.tuning.choices import TuningChoices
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
MARGIN = 0.9
"""The part of a limit that a candidate may use."""
CONFIDENCE = 0.85
"""The share of the mixes in which it must pass."""
_STRAIN_TRAFFIC = 1.05
_STRAIN_CAPACITY = 0.97

_FEW_REVERSALS_A_DAY = 5
_MIXES = 120
# A mix of 30% of the blocks varies as much as the held-out part differs from the training part.
_BLOCKS_PER_MIX = 6
# Below these, a difference in unserved or overloaded share is too small to steer by.
_SCALES = np.array([[1e-5], [1e-4]])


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
        strain = heavier(training.timeline, _STRAIN_TRAFFIC, _STRAIN_CAPACITY)
        strained = Training(prepare(strain, world.hold_s), training.length_s)
        self._course = Course(current, training, pool)
        self._strained = Course(current, strained, pool)
        today = plans, rules[np.newaxis], tables
        outcome = self._course.run(*today)
        self._limits = Limits(self._course, outcome, choices)
        self._calm = calm_reversals(outcome.summary["reversals"][0], training.scored_s)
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


def calm_reversals(today: float, length_s: int) -> float:
    """The most reversals that an operator would not notice as new flapping."""
    return max(1.5 * today, _FEW_REVERSALS_A_DAY * length_s / 86400)


class Limits:
    """The limits on one load. An excess above zero breaks them, and says by how much."""

    def __init__(self, course: Course, current: Outcomes, choices: TuningChoices) -> None:
        draws = np.random.default_rng(0).multinomial(_BLOCKS_PER_MIX, [1 / BLOCKS] * BLOCKS, _MIXES)
        self._mixes = draws.astype(float)
        self._demand = self._mixed(course.demand[np.newaxis])
        self._scored_s = np.maximum(self._mixed(course.scored_s[np.newaxis]), 1)
        self._all_scored_s = max(course.scored_s.sum(), 1)
        self._most_reversals = np.inf
        if choices.max_reversals is not None:
            self._most_reversals = choices.max_reversals * self._all_scored_s / 86400
        self._allowed = self._risks(current.summary)
        self._allowed_in_mixes = self._risks_in_mixes(current)
        if choices.has_risk_limit:
            given = [
                np.inf if v is None else v for v in (choices.max_unserved, choices.max_overload)
            ]
            self._allowed = np.array(given, float)[:, np.newaxis]
            self._allowed_in_mixes = self._allowed[..., np.newaxis]
        self._unit = np.minimum(self._allowed, 1) + _SCALES

    def allow(self, summary: Records) -> None:
        """Loosen the limits on the whole time, where needed for this policy to keep to them."""
        self._allowed = np.maximum(self._allowed, self._risks(summary))

    def excess_reversals(self, summary: Records) -> Floats:
        if self._most_reversals == np.inf:
            return np.where(np.isfinite(summary["reversals"]), 0, np.inf)
        over: Floats = (summary["reversals"] - self._most_reversals) / (self._most_reversals + 1)
        return np.maximum(over, 0)

    def excess(self, summary: Records) -> Floats:
        """Over the user's limits, or over today's risk where the user gave none."""
        over = (self._risks(summary) - self._allowed) / self._unit
        excess: Floats = np.maximum(over.max(axis=0), self.excess_reversals(summary))
        return excess

    def excess_with_margin(self, outcomes: Outcomes) -> Floats:
        """Over the limits less a margin, and over them in all but the worst mixes of blocks."""
        over = np.sort(self._risks_in_mixes(outcomes) - self._allowed_in_mixes)
        usually, always = over[..., int(CONFIDENCE * _MIXES)], over[..., -1]
        # No policy can get a margin under some risks, such as demand beyond max. So keeping to the
        # limit in every mix counts instead.
        marginal = np.minimum(self._risks(outcomes.summary) - MARGIN * self._allowed, always)
        with_margin = (np.maximum(usually, marginal) / self._unit).max(axis=0)
        excess: Floats = np.maximum(with_margin, self.excess(outcomes.summary))
        return excess

    def _risks(self, summary: Records) -> Floats:
        """The unserved share and the overloaded share, by candidate."""
        return np.stack([summary["unserved"], summary["overload_s"] / self._all_scored_s])

    def _risks_in_mixes(self, outcomes: Outcomes) -> Floats:
        unserved = unserved_share(self._mixed(outcomes.unserved), self._demand)
        return np.stack([unserved, self._mixed(outcomes.overload_s) / self._scored_s])

    def _mixed(self, by_block: Floats) -> Floats:
        # Not a matrix product: BLAS rounds differently with the batch's size and the threads.
        mixed: Floats = np.einsum("mb,cb...->cm...", self._mixes, by_block)
        return mixed
