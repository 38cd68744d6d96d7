"""Where new hosts must stand, so that a job's limits and constraints let it use them."""

from collections.abc import Iterator, Sequence

import numpy as np

from core.base.model import Bools, Frozen, Ints
from core.resources import nomad_constraints
from core.resources.demand import MOST_INSTANCES, Constraint, ValueConstraint
from core.resources.fit import Fit
from core.resources.hosts import Attribute

_NAMES_OF_A_HOST = {"host", "node.name", "node.id"}


class NewValues(Frozen):
    """New racks, zones or the like."""

    name: str
    count: int
    most_hosts: int
    """In each of them."""


class Site(Frozen):
    """Some of the new hosts, and the value that they have of each limited attribute."""

    hosts: int
    existing: tuple[tuple[str, str], ...] = ()
    new: tuple[NewValues, ...] = ()
    """The narrowest first."""


def sites_for(fit: Fit, shortfall: int, each: int) -> tuple[Site, ...] | None:
    """Say where the fewest new hosts go, if one takes `each` instances.

    Existing racks come first, unless using them would take more hosts.
    None if the job's rules leave new hosts no place.
    """
    if _pinned(fit) & _NAMES_OF_A_HOST:
        return None
    for idle_slots in (-shortfall % each, MOST_INSTANCES**2):
        if sites := _sites(fit, shortfall, each, idle_slots):
            return sites
    return None


def _sites(fit: Fit, wanted: int, each: int, idle_slots: int) -> tuple[Site, ...] | None:
    """`idle_slots` is how many instances' worth of the new hosts a limit may leave unused."""
    limits: dict[str, int] = {}
    left: dict[str, Ints] = {}
    for limit, attribute, _, counts in reversed(fit.quotas):
        if limit.name not in _NAMES_OF_A_HOST:
            spare = np.maximum(limit.limit - counts - attribute.count(fit.host_fits), 0)
            limits[limit.name] = min(limit.limit, limits.get(limit.name, limit.limit))
            left[limit.name] = np.minimum(spare, left.get(limit.name, spare))
    renewable, sites = [name for name in limits if _can_be_new(fit, name)], []
    for depth in range(len(renewable) + 1):
        new = renewable[:depth]
        for place in _places(fit, {name: left[name] for name in left if name not in new}):
            taken = min([wanted, *(int(left[name][code]) for name, code in place)])
            if taken < wanted and -taken % each > idle_slots:
                taken -= taken % each
            if not taken:
                continue
            hosts = -(-taken // each)
            existing = tuple((name, fit.hosts.attribute(name).values[code]) for name, code in place)
            most = {name: hosts if taken <= limits[name] else limits[name] // each for name in new}
            sites.append(Site(hosts=hosts, existing=existing, new=_new_values(hosts, most)))
            if not (wanted := wanted - taken):
                return tuple(sites)
            idle_slots -= -taken % each
            for name, code in place:
                left[name][code] -= taken
    return None


def _new_values(hosts: int, most_hosts: dict[str, int]) -> tuple[NewValues, ...]:
    """Fill each new zone before the next, and within it each new rack."""
    groups, found = {hosts: 1}, []
    for name, most in reversed(most_hosts.items()):
        split: dict[int, int] = {}
        for size, number in groups.items():
            split[most] = split.get(most, 0) + number * (size // most)
            split[size % most] = split.get(size % most, 0) + number
        groups = {size: number for size, number in split.items() if size and number}
        found.append(NewValues(name=name, count=sum(groups.values()), most_hosts=max(groups)))
    return tuple(reversed(found))


def _places(fit: Fit, left: dict[str, Ints]) -> Iterator[Sequence[tuple[str, int]]]:
    """Each mix of rack, zone and so on that the job may use, with the most room first."""
    if not left:
        yield ()
        return
    attributes = [fit.hosts.attribute(name) for name in left]
    usable: Bools = np.logical_and.reduce(
        [bar.allowed for bar in fit.bars if bar.attribute]
        + [np.diff(attribute.starts) == 1 for attribute in attributes]
    )
    codes = np.unique([column.codes[column.starts[:-1][usable]] for column in attributes], axis=1)
    spare = np.min([values[row] for values, row in zip(left.values(), codes, strict=True)], axis=0)
    for at in np.argsort(-spare, kind="stable")[: np.count_nonzero(spare)]:
        yield list(zip(left, codes[:, at].tolist(), strict=True))


def _pinned(fit: Fit) -> set[str]:
    """The attributes that a constraint holds to certain values, so that a new one may not do."""
    return {name for constraint in fit.demand.constraints for name in _pinned_by(constraint)}


def _pinned_by(constraint: Constraint) -> list[str]:
    if isinstance(constraint, ValueConstraint):
        return [] if constraint.negated else [constraint.name]
    takes_new = constraint.operator in ("!=", "not", "is_set")
    return [] if takes_new else nomad_constraints.attributes_in(constraint)


def _can_be_new(fit: Fit, name: str) -> bool:
    """A job that is held to some racks cannot use a new rack, nor a new zone."""
    pinned, attribute = _pinned(fit), fit.hosts.attribute(name)
    return name not in pinned and not any(
        _lies_within(fit.hosts.attribute(other), attribute) for other in pinned
    )


def _lies_within(inner: Attribute, outer: Attribute) -> bool:
    around = np.full(len(outer.present), -1)
    around[outer.hosts] = outer.codes
    pairs = np.unique([inner.codes, around[inner.hosts]], axis=1)
    return pairs.shape[1] == len(inner.values) > len(outer.values)
