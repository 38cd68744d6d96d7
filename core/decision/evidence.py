"""Two policies replayed on one load: the facts that a saving, a risk and a verdict rest on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.base.wording import number, percent, told_apart
from core.impact.assess import Impact, Memory
from core.scaling.drills import Drill, drills, surge
from core.scaling.finding import errors_in
from core.scaling.kernel.layout import UNSCORED
from core.scaling.pair import Pair
from core.scaling.policy import Policy
from core.scaling.replay import Replay
from core.scaling.scores import Scores
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.split import holdout_start

FAILING_UNSERVED = 0.01
_SHORTEST_TEST_S = 3600
_BUSY = 0.9


class Period(NamedTuple):
    where: str
    """To end a sentence, such as ` on the held-out days`. Empty for the whole recording."""
    pair: Pair
    length_s: int


@dataclass(frozen=True, eq=False)
class Evidence:
    current: Replay
    candidate: Replay
    limits: TuningChoices
    search: Tuning | None
    """A search from this current policy, on this load and world."""
    impact: Impact | None
    remembered: Memory

    @property
    def differs(self) -> bool:
        return self.candidate.policy != self.current.policy

    @property
    def length_s(self) -> int:
        return self.current.timeline.length_s

    @property
    def whole(self) -> Pair:
        return Pair(self.current.scores, self.candidate.scores)

    @cached_property
    def cut(self) -> int | None:
        """The second at which the later days begin, if the recording is long enough for any."""
        start = holdout_start(self.current.timeline.workload)
        return None if start is None else start - self.current.timeline.start

    @cached_property
    def parts(self) -> tuple[Pair, ...]:
        """The earlier days and the later ones, or neither."""
        spans = () if self.cut is None else ((0, self.cut), (self.cut, self.length_s))
        return tuple(
            Pair(self.current.scores_between(*span), self.candidate.scores_between(*span))
            for span in spans
        )

    @property
    def later(self) -> Pair | None:
        """The days that a search holds out, if they have demand. Every candidate faces them."""
        return self.parts[1] if self.parts and self.parts[1].is_scored else None

    @property
    def tested(self) -> Pair:
        """The later days if they have demand, and otherwise those that a search trains on."""
        return self.later or (self.parts[0] if self.parts else self.whole)

    @property
    def is_recommended(self) -> bool:
        return self.search is not None and self.search.recommended.policy == self.candidate.policy

    @property
    def held_out(self) -> Pair | None:
        """The later days, if they had no say in the choice, and have enough demand to test it."""
        known_s = (self.later and self.later.current.scored_seconds) or 0
        is_a_test = self.is_recommended and self.differs and known_s >= _SHORTEST_TEST_S
        return self.later if is_a_test else None

    @property
    def later_days(self) -> str:
        return "the held-out days" if self.is_recommended else "the later days"

    @property
    def periods(self) -> list[Period]:
        """A limit must hold in each part too, or good days would hide bad ones."""
        periods = [Period("", self.whole, self.length_s)]
        if self.later and self.cut is not None:
            earlier = "training" if self.is_recommended else "earlier"
            periods.append(Period(f" on {self.later_days}", self.later, self.length_s - self.cut))
            periods.append(Period(f" on the {earlier} days", self.parts[0], self.cut))
        return periods

    @cached_property
    def breaches(self) -> list[str]:
        """Each of the user's limits that the candidate breaks."""
        return self._breaches("candidate")

    @property
    def mends_a_breach(self) -> bool:
        return not self.breaches and bool(self._breaches("current"))

    @cached_property
    def setbacks(self) -> list[str]:
        """Each way in which the candidate fails on the later days."""
        if not (self.later and self.differs):
            return []
        found = [] if self.limits.has_risk_limit else self.later.added_risks
        found += _over_limits(self.later.candidate, self.periods[1].length_s, self.limits).values()
        earlier, later = (pair.change_in("waste_instance_hours") for pair in self.parts)
        return found + ["more waste than today"] * (earlier < 0 < later)

    def failing(self, side: str) -> Period | None:
        """When "current" or "candidate" loses more demand than anyone would accept."""
        most = max(FAILING_UNSERVED, self.limits.max_unserved or 0)
        lost = ((p, getattr(p.pair, side).unserved_fraction or 0) for p in self.periods)
        return next((period for period, share in lost if share > most), None)

    @cached_property
    def faults(self) -> dict[str, bool]:
        """The candidate's lint errors, and whether each is new. An old one decides nothing."""
        current, candidate = self.current.policy, self.candidate.policy
        known = _errors(current)
        found = {message: key not in known for key, message in _errors(candidate).items()}
        if current.enabled and not candidate.enabled:
            found["It is switched off, so it would do none of what the figures show."] = True
        return found

    @cached_property
    def drills(self) -> list[Drill]:
        """None without a capacity."""
        if not self.whole.is_scored:
            return []
        return self.remembered(drills)(self.current, self.candidate)

    @cached_property
    def slower_in_a_surge(self) -> str:
        """A sentence, if it is. This alone of the drills bears on the verdict."""
        return self.remembered(surge)(self.current, self.candidate).setback

    @cached_property
    def headroom(self) -> list[float]:
        """For each policy: the jump in load that its instances can take, in a usual busy moment."""
        timeline = self.current.timeline
        need, grid = timeline.need, timeline.grid
        with np.errstate(invalid="ignore"):
            used = np.fmax.reduce(grid.demand / need.capacity[:, np.newaxis])
        loaded = np.flatnonzero((need.needed != UNSCORED) & (used > 0))
        if not len(loaded):
            return [0, 0]
        busy = loaded[used[loaded] >= np.quantile(used[loaded], _BUSY)]
        ends = grid.edges[busy + 1] - 1
        both = self.current, self.candidate
        return [max(float(np.median(one.serving_at(ends) / used[busy])) - 1, 0) for one in both]

    def _breaches(self, side: str) -> list[str]:
        found: dict[str, str] = {}
        for where, pair, length_s in self.periods:
            for limit, said in _over_limits(getattr(pair, side), length_s, self.limits).items():
                found.setdefault(limit, said + where)
        return list(found.values())


def is_held_back(result: Replay) -> bool:
    """Whether the policy asked for more instances than can run."""
    room = result.world.room
    return room is not None and bool(result.history["decided"].max() > room)


def _over_limits(scores: Scores, length_s: int, limits: TuningChoices) -> dict[str, str]:
    daily = scores.reversals * 86400 / scores.compared_s(length_s)
    measures = (
        ("max_unserved", scores.unserved_fraction, percent, "of demand unserved"),
        ("max_overload", scores.under_timeshare, percent, "of the time overloaded"),
        ("max_reversals", daily, number, "reversals a day"),
    )
    found = {}
    for name, value, say, what in measures:
        if (limit := getattr(limits, name)) is not None and value and value > limit:
            now, most = told_apart(say, value, limit, digits=3)
            found[name] = f"{now} {what} against a limit of {most}"
    return found


def _errors(policy: Policy) -> dict[tuple[str, str], str]:
    return {(error.rule, error.check): error.message for error in errors_in(policy.lint())}
