"""Slips in the values of attributes, which would silently change a fit."""

import re
from collections import defaultdict

from core.base.wording import first_few, listed
from core.resources import nomad_constraints
from core.resources.demand import Constraint, ValueConstraint
from core.resources.fit import Fit

_MOST_VALUES_SHOWN = 12
_MOST_TWINS_SHOWN = 3
_SEPARATORS = re.compile(r"(?<!\d)[\s_-]|[\s_-](?!\d)")
"""Not those between digits: racks 1-11 and 11-1 are two."""


def unknown_values(fit: Fit) -> list[str]:
    """For each constraint on a value that no host has, list the values that exist."""
    sentences = []
    # The first bar is eligibility, and the constraints' follow in their order.
    for constraint, bar in zip(fit.demand.constraints, fit.bars[1:], strict=False):
        values = fit.hosts.attribute(bar.attribute).values
        unknown = [repr(value) for value in _named(constraint) if value not in values]
        known = first_few(values, _MOST_VALUES_SHOWN) or "none"
        if unknown:
            sentences.append(
                f"No host's {bar.attribute} is {' or '.join(unknown)}. The hosts have {known}."
            )
        elif not bar.allowed.any():
            sentences.append(f"No host meets “{constraint}”. As {bar.attribute} they have {known}.")
    return sentences


def _named(constraint: Constraint) -> tuple[str, ...]:
    if isinstance(constraint, ValueConstraint):
        return constraint.values
    has_literal = len(nomad_constraints.attributes_in(constraint)) == 1 and constraint.right
    is_equality = constraint.operator in ("=", "==", "is") and "${" not in constraint.right
    return (constraint.right,) if has_literal and is_equality else ()


def near_twins(fit: Fit) -> list[str]:
    """Values that differ only in letter case or punctuation count as two, as in a scheduler."""
    names = [*fit.hosts.failure_domains, *(bar.attribute for bar in fit.bars)]
    sentences = []
    for name in dict.fromkeys(name for name in names if name not in ("", "host")):
        spellings = defaultdict(list)
        for value in fit.hosts.attribute(name).values:
            spellings[_SEPARATORS.sub("", value.casefold())].append(repr(value))
        if twins := [listed(alike) for alike in spellings.values() if len(alike) > 1]:
            sentences.append(
                f"As values of {name}, these count as different: "
                f"{'; '.join(twins[:_MOST_TWINS_SHOWN])}. If they are one, spell them alike."
            )
    return sentences
