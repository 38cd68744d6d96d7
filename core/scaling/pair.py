"""Two policies' scores over the same time. Only this says what is cheaper, and what is riskier."""

from typing import NamedTuple

from core.base.wording import SAME_COST, percent, span
from core.scaling.score_words import bill_change, side_by_side
from core.scaling.scores import Scores

TIED_UNSERVED = 0.0002
TIED_OVERLOAD = 0.0005
"""Shares of demand and of time. Where today's risk is almost nil, an exact comparison would let a
few seconds forbid any saving."""
_TIED_SHARE = 0.1
TIES = (
    f"A difference counts as a tie up to {span(TIED_OVERLOAD * 86400)} of overload a day, or "
    f"{percent(TIED_UNSERVED)} of demand unserved, plus {percent(_TIED_SHARE)} of today’s figure."
)
RISKS = {"unserved_fraction": "of demand unserved", "overload_seconds": "overloaded"}


class Pair(NamedTuple):
    current: Scores
    candidate: Scores

    @property
    def is_scored(self) -> bool:
        return self.current.overload_seconds is not None

    @property
    def bill(self) -> str:
        """Such as `costs 12% less`."""
        return bill_change(*self)

    @property
    def cost(self) -> int:
        """-1 if the candidate is cheaper, 1 if it is dearer, and 0 if nobody would notice."""
        return 0 if self.bill == SAME_COST else self.change_in("compared_hours")

    @property
    def share_saved(self) -> float:
        was, now = (scores.compared_hours for scores in self)
        return 1 - now / was if was else 0

    @property
    def risk(self) -> int:
        """1 if the candidate is worse on either measure, else -1 if it is better on one."""
        changes = [self.change_in(name) for name in RISKS]
        return 1 if 1 in changes else min(changes)

    @property
    def waste_cut(self) -> float | None:
        """The share of today's waste that the candidate saves. None if there is no waste."""
        was, now = self.values("waste_instance_hours")
        return 1 - now / was if was else None

    @property
    def added_risks(self) -> list[str]:
        """Such as `7 min overloaded against 3 min today`."""
        return [self.against(name) for name in RISKS if self.change_in(name) > 0]

    @property
    def tied_risks(self) -> list[str]:
        """Those that rise, but by too little to count."""
        risen = (name for name in RISKS if self.rise_in(name) > 0)
        return [self.against(name) for name in risen if not self.change_in(name)]

    def values(self, name: str) -> list[float]:
        return [round(getattr(scores, name) or 0, 12) for scores in self]

    def rise_in(self, name: str) -> float:
        was, now = self.values(name)
        return now - was

    def tie_in(self, name: str) -> float:
        overload_s = TIED_OVERLOAD * (self.current.scored_seconds or 0)
        least = {"unserved_fraction": TIED_UNSERVED, "overload_seconds": overload_s}
        return least[name] + _TIED_SHARE * self.values(name)[0] if name in least else 0

    def change_in(self, name: str) -> int:
        """1 if the candidate's score is higher, -1 if it is lower, and 0 for a tie."""
        rise, tie = self.rise_in(name), self.tie_in(name)
        return (rise > tie) - (rise < -tie)

    def words(self, name: str) -> list[str]:
        """One score of both, told apart."""
        return side_by_side(name, *self)

    def against(self, risk: str) -> str:
        was, now = self.words(risk)
        return f"{now} {RISKS[risk]} against {was} today"
