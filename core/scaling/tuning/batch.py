"""Replay many candidates at once, with the replay's own controller and tally."""

from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.base.compiled import kernel
from core.base.model import Bools, Floats, Ints
from core.scaling.kernel.controller import control
from core.scaling.kernel.layout import ACTION, TALLY, VOTE, Grid, Need, Records, Seconds
from core.scaling.kernel.tally import tally
from core.scaling.replay import MOST_ACTIONS
from core.scaling.scores import scored_billed_seconds, unserved_share, wasted_seconds
from core.scaling.tuning.split import Training

BLOCKS = 20
_CANDIDATES_PER_TASK = 25

SUMMARY = np.dtype([(n, "f8") for n in ("hours", "waste", "unserved", "overload_s", "reversals")])
"""A candidate's scores over the training time. `hours` and `waste` are instance-hours, of the
time with a known demand."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    summary: Records
    unserved: Floats
    """Demand lost, by candidate, block and signal."""
    overload_s: Floats
    """By candidate and block."""

    def of(self, places: Ints) -> "Outcomes":
        return Outcomes(self.summary[places], self.unserved[places], self.overload_s[places])


class Course:
    """The training time, cut into equal blocks, on which candidates are run."""

    def __init__(self, training: Training, toggles: Seconds, pool: Executor | None = None) -> None:
        self._timeline, self._toggles = training.timeline, toggles
        self._map = pool.map if pool else map
        self._cuts = np.arange(BLOCKS + 1) * training.length_s // BLOCKS
        totals = [self._timeline.totals(*block) for block in pairwise(self._cuts.tolist())]
        self.demand = np.array([block.demand for block in totals])
        self.scored_s = np.array([block.scored_s for block in totals], float)
        self._whole = self._timeline.totals(0, training.length_s)

    def run(self, plans: Records, rules: Records, toggles: Seconds | None = None) -> Outcomes:
        """Each candidate writes only its own rows, so threads cannot change the result.

        `toggles` are for a policy whose schedules are not the candidates'.
        """
        schedules = self._toggles if toggles is None else toggles
        count, timeline = len(plans), self._timeline
        sums = np.zeros((count, BLOCKS), TALLY)
        unserved = np.zeros((count, *self.demand.shape))
        finished = np.zeros(count, bool)
        waits = np.maximum(np.minimum(plans["cooldown"], plans["cooldown_up"]), plans["interval"])
        most_actions = timeline.length_s // int(waits.min(initial=timeline.length_s)) + 1

        def run_from(first: int) -> None:
            part = slice(first, first + _CANDIDATES_PER_TASK)
            history = np.empty(min(most_actions, MOST_ACTIONS) + 1, ACTION)
            votes = np.empty(rules.shape[1], VOTE)
            _run_each(
                plans[part],
                rules[part],
                schedules,
                timeline.grid,
                timeline.need,
                self._cuts,
                votes,
                history,
                sums[part],
                unserved[part],
                finished[part],
            )

        list(self._map(run_from, range(0, count, _CANDIDATES_PER_TASK)))
        summary = np.empty(count, SUMMARY)
        summary["hours"] = scored_billed_seconds(sums).sum(axis=1) / 3600
        summary["waste"] = (wasted_seconds(sums, 0).sum(axis=1) - self._whole.needed) / 3600
        summary["unserved"] = unserved_share(unserved.sum(axis=1), np.array(self._whole.demand))
        summary["overload_s"] = sums["overload_s"].sum(axis=1)
        summary["reversals"] = sums["reversals"].sum(axis=1)
        summary[~finished] = np.inf
        return Outcomes(summary, unserved, sums["overload_s"].astype(float))


@kernel
def _run_each(
    plans: Records,
    rules: Records,
    toggles: Seconds,
    grid: Grid,
    need: Need,
    cuts: Ints,
    votes: Records,
    history: Records,
    sums: Records,
    unserved: Floats,
    finished: Bools,
) -> None:
    for at in range(len(plans)):
        rows = control(plans[at : at + 1], rules[at], toggles, grid, True, votes, history)
        finished[at] = rows >= 0
        taken, row = history[: max(rows, 1)], 0
        for block in range(len(cuts) - 1):
            first, stop = cuts[block], cuts[block + 1]
            # A block needs only its own actions, and the two before them that a reversal looks at.
            earliest = max(row - 2, 0)
            while row < len(taken) and taken[row].second < stop:
                row += 1
            actions, lost = taken[earliest:row], unserved[at, block]
            tally(actions, grid, need, plans[at].max, first, stop, sums[at, block:], lost)
