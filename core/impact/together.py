"""Several services on shared hosts: when their peaks coincide, and whether they fit then."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from core.base.model import Bools, Floats, Ints
from core.impact.counts import Counts
from core.impact.sharing import Seat, place_together
from core.resources.demand import Size
from core.resources.fit import Fit, needs

NEAR_PEAK = 0.8
"""From this share of its own highest count, a service is at its peak."""


class Member(NamedTuple):
    name: str
    fit: Fit
    start: int
    """The epoch time of its second 0."""
    counts: Counts
    """What its policy asks for, with no limit on room."""


class Moment(NamedTuple):
    label: str
    time: int | None
    """None for the worst case, which need not have happened."""
    seats: tuple[Seat, ...]
    """One for each member."""

    @property
    def short(self) -> int:
        return sum(seat.short for seat in self.seats)

    @property
    def crowded_out(self) -> int:
        return sum(seat.crowded_out for seat in self.seats)


class Coincidence(NamedTuple):
    """The time in which these services, and no others, are at their peaks."""

    names: tuple[str, ...]
    seconds: int
    first: int


@dataclass(frozen=True, eq=False)
class Together:
    members: tuple[Member, ...]
    shared: tuple[int, int] | None
    """The epoch times that every recording covers, the end excluded."""
    coincidences: tuple[Coincidence, ...]
    """Those of the most services first, then the longest."""
    moments: tuple[Moment, ...]
    """The busiest moment, then each service's own peak where that is another."""
    worst_case: Moment
    """Every service at its own highest count at once."""

    @property
    def tightest(self) -> Moment:
        return max(self.moments, key=lambda moment: moment.short, default=self.worst_case)


def together(members: Sequence[Member]) -> Together:
    fits, peaks = [own.fit for own in members], [own.counts.peak for own in members]
    worst_case = Moment("All peaks at once", None, place_together(fits, peaks))
    first = max(own.start for own in members)
    stop = min(own.start + own.counts.stop for own in members)
    if first >= stop:
        return Together(tuple(members), None, (), (), worst_case)

    changes = np.concatenate([own.start + own.counts.first for own in members])
    times = np.unique(np.maximum(changes[changes < stop], first))
    counts = np.column_stack([own.counts.at(times - own.start) for own in members])
    at_peak = (counts >= NEAR_PEAK * np.array(peaks)) & (counts > 0)
    load = _load(fits, counts)

    labels = {int(load.argmax()): "The busiest moment"}
    for own, column in zip(members, counts.T, strict=True):
        highest = np.where(column == column.max(), load, -1)
        labels.setdefault(int(highest.argmax()), f"The peak of {own.name}")
    return Together(
        members=tuple(members),
        shared=(first, stop),
        coincidences=_coincidences(members, at_peak, times, stop),
        moments=tuple(
            Moment(label, int(times[at]), place_together(fits, counts[at].tolist()))
            for at, label in labels.items()
        ),
        worst_case=worst_case,
    )


def _coincidences(
    members: Sequence[Member], at_peak: Bools, times: Ints, stop: int
) -> tuple[Coincidence, ...]:
    several = at_peak.sum(axis=1) > 1
    sets, firsts, which = np.unique(at_peak[several], True, True, axis=0)
    lengths = np.bincount(which, np.diff(times, append=stop)[several])
    found = [
        Coincidence(tuple(own.name for own in compress(members, row)), int(length), int(first))
        for row, length, first in zip(sets, lengths, times[several][firsts], strict=True)
    ]
    return tuple(sorted(found, key=lambda own: (-len(own.names), -own.seconds)))


def _load(fits: Sequence[Fit], counts: Ints) -> Floats:
    """The share of the cluster that the services hold together, of the resource they use most."""
    capacity = fits[0].cluster.ledger.capacity.sum(axis=0)
    each = (needs(own.hosts, own.demand.size, Size()) for own in fits)
    sizes = np.array([[cpu.mean(), *others] for cpu, others in each])
    return np.asarray((counts @ sizes / np.where(capacity > 0, capacity, np.inf)).max(axis=1))
