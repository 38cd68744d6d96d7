"""Aurora's attribute counts for one job, and its value and limit constraints."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from core.base.model import Bools, Ints
from core.resources.demand import Limit, ValueConstraint
from core.resources.hosts import Hosts

Verdict = Literal["OK", "CONSTRAINT_MISMATCH", "LIMIT_NOT_SATISFIED"]


def matches(hosts: Hosts, constraint: ValueConstraint) -> Bools:
    attribute = hosts.attribute(constraint.name)
    wanted = set(constraint.values)
    chosen = np.array([value in wanted for value in attribute.values], dtype=bool)
    shared = attribute.hosts_with(chosen)
    return ~shared if constraint.negated else shared


@dataclass(frozen=True)
class Spread:
    """Where a job's instances are."""

    hosts: Hosts
    instances: Ints
    """Per host."""

    def place(self, host: str) -> Self:
        instances = self.instances.copy()
        instances[self.hosts.names.get_loc(host)] += 1
        return type(self)(self.hosts, instances)

    def counts(self, name: str) -> dict[str, int]:
        """Instances for each value of an attribute that has any."""
        attribute = self.hosts.attribute(name)
        counted = zip(attribute.values, attribute.count(self.instances).tolist(), strict=True)
        return {value: count for value, count in counted if count}

    def broken(self, limit: Limit) -> dict[str, int]:
        """The values that already hold more than the limit."""
        counts = self.counts(limit.name)
        return {value: count for value, count in counts.items() if count > limit.limit}

    def verdicts(self, constraint: ValueConstraint | Limit) -> list[Verdict]:
        """Judge each host as the place for one more instance."""
        if isinstance(constraint, ValueConstraint):
            passed = matches(self.hosts, constraint)
            return ["OK" if passes else "CONSTRAINT_MISMATCH" for passes in passed]
        attribute = self.hosts.attribute(constraint.name)
        at_limit = attribute.hosts_with(attribute.count(self.instances) >= constraint.limit)
        return [
            "LIMIT_NOT_SATISFIED" if full else "OK" if present else "CONSTRAINT_MISMATCH"
            for full, present in zip(at_limit, attribute.present, strict=True)
        ]
