"""An evolutionary search: scatter candidates, then breed from those that serve some aim best."""

from collections.abc import Callable

import numpy as np

from core.base.model import Ints
from core.scaling.kernel.layout import Records
from core.scaling.tuning import picks
from core.scaling.tuning.marking import MARKS, NO_BAR, Bar, Marker
from core.scaling.tuning.space import Rows, Space

Progress = Callable[[int, int], bool | None]
"""Told how many candidates are done, of how many. Returning true stops the search there."""

_GENERATIONS = 40
_BATCH_SIZES = 25, 1000
_SCATTERED_SHARE = 0.1
_MOST_SCATTERINGS = 20
_MOST_SIMPLIFICATIONS = 10
_NEAR = 10
"""How many places from a parent, in its aim's ranking, its mates may be."""
_ELITE = 16
"""How many of the best candidates for an aim are bred from."""
_FRONTIER_PARENTS = 100


def search(
    marker: Marker, candidates: int, seed: int, progress: Progress | None = None
) -> tuple[Rows, Records]:
    """Return every candidate tried, each once, with its marks."""
    space = marker.space
    breeder = _Breeder(space, np.random.default_rng(seed))
    everything = _all_rows(space) if space.size <= 4 * candidates else None
    if everything is not None and len(everything) <= candidates:
        candidates = len(everything)
    else:
        everything = None
    batch = int(np.clip(candidates // _GENERATIONS, *_BATCH_SIZES))
    rows, marks = np.empty((candidates, len(space.knobs)), np.int16), np.empty(candidates, MARKS)
    done, living, bar = 0, np.empty(0, np.int64), NO_BAR
    while done < candidates:
        wanted = min(batch, candidates - done)
        if everything is not None:
            fresh = everything[done : done + wanted]
        elif done < _SCATTERED_SHARE * candidates:
            fresh = breeder.scatter(wanted)
        else:
            fresh = breeder.breed(rows[living], marks[living], marker.current, wanted)
        if not len(fresh):
            break
        born = np.arange(done, done + len(fresh))
        rows[born], marks[born] = fresh, marker.mark(fresh, bar)
        done += len(fresh)
        living = np.append(living, born)
        living = living[_survivors(marks[living], marker.current)]
        bar = _bar(marks[living], marker.current)
        if progress and progress(done, candidates):
            break
    return rows[:done], marks[:done]


def simplified(marker: Marker, rows: Rows, marks: Records) -> tuple[Rows, Records]:
    """Move each offer's settings back towards today's, for as long as that is as good."""
    home, handled = marker.space.home, np.empty(0, np.int64)
    for _ in range(_MOST_SIMPLIFICATIONS):
        offers = np.setdiff1d(picks.offers(marks, marker.current), handled)
        if not len(offers):
            break
        handled = np.append(handled, offers)
        simpler = np.concatenate(
            [
                np.where(np.eye(len(home), dtype=bool), nearer, row)[row != home]
                for row in rows[offers]
                for nearer in (home, (row + home) // 2, row + np.sign(home - row))
            ]
        )
        simpler = np.unique(simpler[marker.space.is_sound(simpler)], axis=0)
        rows, marks = np.concatenate([rows, simpler]), np.append(marks, marker.mark(simpler))
    return rows, marks


def _bar(marks: Records, current: np.void) -> Bar:
    """What a candidate must beat, to be bred from or offered."""
    bar, leaders, safest = NO_BAR, picks.least_waste(marks), picks.safest(marks, current)
    if len(leaders) >= _ELITE:
        tied = picks.most_tied_waste(marks[leaders[0]], current)
        bar = bar._replace(waste=max(tied, marks["waste"][leaders[_ELITE - 1]]))
    return bar._replace(
        unserved=marks["unserved"][safest[0]] if len(safest) else current["unserved"]
    )


def _all_rows(space: Space) -> Rows:
    rows = np.indices(space.sizes.tolist(), np.int16).reshape(len(space.sizes), -1).T
    return rows[space.is_sound(rows)]


def _families(marks: Records, current: np.void) -> list[tuple[Ints, float]]:
    """The best candidates for each aim, and the share of the offspring that they get."""
    leaders = picks.least_waste(marks)
    # Candidates that differ only where it has no effect would crowd out all the others.
    leaders = leaders[np.unique(marks["waste"][leaders], return_index=True)[1]]
    nearly = picks.front(marks["waste"], np.maximum(marks["excess_with_margin"], 0))
    return [
        (leaders[:_ELITE], 0.25),
        (picks.recommended(marks, current)[: _ELITE // 2], 0.1),
        (nearly[-2 * _ELITE :], 0.2),
        (picks.frontier(marks, _FRONTIER_PARENTS), 0.3),
        (picks.safest(marks, current)[: _ELITE // 2], 0.075),
        (picks.cheapest_safe(marks)[: _ELITE // 2], 0.075),
    ]


def _survivors(marks: Records, current: np.void) -> Ints:
    kept = [places for places, _ in _families(marks, current)] + [picks.frontier(marks)]
    return np.unique(np.concatenate(kept))


class _Breeder:
    """Makes candidates that are sound and have not been tried."""

    def __init__(self, space: Space, random: np.random.Generator) -> None:
        self._space, self._random = space, random
        self._seen: set[bytes] = set()

    def scatter(self, count: int) -> Rows:
        return self._fresh(count, [lambda _: np.array([self._space.home])])

    def breed(self, rows: Rows, marks: Records, current: np.void, count: int) -> Rows:
        families = [family for family in _families(marks, current) if len(family[0])]
        if not families:
            return self.scatter(count)
        shares = np.array([share for _, share in families])

        def offspring(wanted: int) -> Rows:
            counts = self._random.multinomial(wanted, shares / shares.sum())
            trios = [
                self._neighbours(places, many)
                for (places, _), many in zip(families, counts, strict=True)
            ]
            return self._random.permutation(self._varied(*rows[np.concatenate(trios, axis=1)]))

        return self._fresh(count, [offspring] * 3)

    def _neighbours(self, places: Ints, count: int) -> Ints:
        """Parents, each with two mates from close by: the cheapest and the safest mix badly."""
        parents = self._random.integers(len(places), size=count)
        low, high = np.maximum(parents - _NEAR, 0), np.minimum(parents + _NEAR + 1, len(places))
        return places[np.vstack([parents, self._random.integers(low, high, (2, count))])]

    def _scattered(self, count: int) -> Rows:
        """Anywhere, but with some settings as they are today."""
        sizes, draw = self._space.sizes, self._random.random((count, len(self._space.sizes)))
        rows = self._random.integers(sizes, size=draw.shape)
        return np.where(draw < 0.3, self._space.home, rows).astype(np.int16)

    def _varied(self, parents: Rows, mates: Rows, others: Rows) -> Rows:
        random, sizes, shape = self._random, self._space.sizes, parents.shape
        how = random.random((len(parents), 1))
        crossed = np.where(random.random(shape) < 0.5, parents, mates)
        shifted = parents + np.rint((mates - others) * random.uniform(0.3, 1, how.shape))
        children = np.where(how < 0.2, crossed, np.where(how < 0.45, shifted, parents))
        # Mostly a step or two, now and then a leap.
        steps = random.standard_cauchy(shape) * np.maximum(sizes / 40, 0.7)
        steps = np.sign(steps) * np.ceil(np.abs(steps))
        chance = np.where(how < 0.45, 0.5, 2) / max(np.count_nonzero(sizes > 1), 1)
        children = children + steps * (random.random(shape) < chance)
        varied: Rows = np.clip(children, 0, sizes - 1).astype(np.int16)
        return varied

    def _fresh(self, count: int, makers: list[Callable[[int], Rows]]) -> Rows:
        """Take from each maker in turn, and scatter what they cannot supply."""
        kept: list[bytes] = []
        for maker in [*makers, *[self._scattered] * _MOST_SCATTERINGS]:
            rows = self._space.mended(maker(max(3 * count, 200)))
            rows = np.ascontiguousarray(rows[self._space.is_sound(rows)])
            for key in rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist():
                if key not in self._seen and len(kept) < count:
                    self._seen.add(key)
                    kept.append(key)
            if len(kept) == count:
                break
        return np.frombuffer(b"".join(kept), np.int16).reshape(-1, len(self._space.sizes))
