"""A replay's billed count as steps: what it holds of a cluster, second by second."""

from typing import NamedTuple, Self

import numpy as np

from core.model import Ints
from core.scaling.curves import Curve, thinned
from core.scaling.replay import Replay


class Counts(NamedTuple):
    """Starting instances hold their place too, so these are billed counts, not serving ones."""

    first: Ints
    """The second from which each count holds."""
    values: Ints
    stop: int

    @classmethod
    def of(cls, result: Replay) -> Self:
        first, stop = result.history["second"].astype(np.int64) + 1, result.timeline.length_s
        within = first < stop
        return cls(first[within], result.history["running"][within].astype(np.int64), stop)

    @property
    def peak(self) -> int:
        return int(self.values.max())

    @property
    def peak_second(self) -> int:
        return int(self.first[self.values.argmax()])

    def at(self, seconds: Ints) -> Ints:
        return self.values[np.searchsorted(self.first, seconds, side="right") - 1]

    def seconds_above(self, count: int) -> int:
        return int(np.diff(self.first, append=self.stop)[self.values > count].sum())

    def curve(self, first: int, stop: int) -> Curve:
        return thinned(self.first, self.values, first, stop)
