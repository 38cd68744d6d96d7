"""Nomad's `constraint` operators, evaluated on hosts."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Bools
from core.errors import InputError
from core.resources.demand import NomadConstraint
from core.resources.hosts import Hosts

NODE_VARIABLES = {
    "node.unique.name": "node.name",
    "node.unique.id": "node.id",
    "node.datacenter": "datacenter",
    "node.class": "node_class",
    "node.pool": "node_pool",
}
LISTED_ATTRIBUTES = (*NODE_VARIABLES.values(), "host", "driver", "volume", "device", "network")
"""What Nomad's list of nodes holds. Meta and `attr.` values need each node's own reply."""
GLOB = "matches one of"
"""Our operator for `datacenters`: the right side is patterns with `*`, separated by commas."""

_INTEGER = re.compile(r"[+-]?\d{1,18}", re.ASCII)
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


_VERSION = re.compile(
    r"v?(\d{1,18}(?:\.\d{1,18})*)"
    r"(?:(?:-|(?=[A-Za-z~]))([\w~-]+(?:\.[\w~-]+)*))?(?:\+[\w~-]+(?:\.[\w~-]+)*)?",
    re.ASCII,
)
_BOUND = re.compile(r"(~>|>=|<=|!=|=|>|<|)\s*(\S+)")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = {"": operator.eq, "=": operator.eq, "!=": operator.ne}
_BOUND_TESTS = _ORDERINGS | _EQUALITIES | {"~>": operator.ge}


def attribute_for(variable: str) -> str:
    """Name the attribute behind `${meta.rack}` or `meta.rack`: a meta key goes by its own name."""
    path = variable.removeprefix("${").removesuffix("}")
    key = path.removeprefix("meta.")
    if key == path:
        return NODE_VARIABLES.get(path, path)
    return path if key in LISTED_ATTRIBUTES or key.startswith(("attr.", "meta.")) else key


def attributes_in(constraint: NomadConstraint) -> list[str]:
    sides = (constraint.left, constraint.right)
    return [attribute_for(side) for side in sides if side.startswith("${")]


def is_known(side: str) -> bool:
    """Whether one side of a constraint is a literal, or a variable that nodes have."""
    if not side.startswith("${"):
        return True
    return side.startswith(("${meta.", "${attr.")) or side[2:-1] in NODE_VARIABLES


def satisfied(hosts: Hosts, constraint: NomadConstraint) -> Bools:
    pairs = list(
        zip(_resolve(hosts, constraint.left), _resolve(hosts, constraint.right), strict=True)
    )
    try:
        verdicts = {pair: _holds(constraint.operator, *pair) for pair in set(pairs)}
    except pa.ArrowInvalid as error:
        raise InputError(f"Cannot evaluate the constraint {constraint}: {error}") from error
    return np.array([verdicts[pair] for pair in pairs], dtype=bool)


def _resolve(hosts: Hosts, side: str) -> list[str | None]:
    if not side.startswith("${"):
        return [side] * len(hosts.frame)
    attribute = hosts.attribute(attribute_for(side))
    found = zip(attribute.texts, attribute.present.tolist(), strict=True)
    return [text if present else None for text, present in found]


def _holds(name: str, left: str | None, right: str | None) -> bool:
    if name in ("is_set", "is_not_set"):
        return (left is not None) == (name == "is_set")
    if name in ("!=", "not"):
        return (left or "") != (right or "")
    return left is not None and right is not None and _COMPARISONS[name](left, right)


def _ordered(compare: Callable[[Any, Any], bool], left: str, right: str) -> bool:
    """Compare as integers if both are, else as decimals, else as text."""
    for pattern, kind in ((_INTEGER, int), (_DECIMAL, float)):
        if pattern.fullmatch(left) and pattern.fullmatch(right):
            return compare(kind(left), kind(right))
    return compare(left, right)


def _searches(text: str, pattern: str) -> bool:
    # Arrow uses RE2: the same syntax as Go, and no pattern can take exponential time.
    return bool(pc.match_substring_regex(text, pattern).as_py())


def _globs(text: str, patterns: str) -> bool:
    choices = (".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns.split(", "))
    return _searches(text, f"^(?:{'|'.join(choices)})$")


def _members(text: str) -> set[str]:
    return {member.strip() for member in text.split(",")}


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    prerelease: str

    def padded(self, length: int) -> tuple[int, ...]:
        return self.numbers + (0,) * (length - len(self.numbers))

    def rank(self, length: int) -> tuple[Any, ...]:
        parts = [
            (0, len(part), part) if part.isdigit() else (1, 0, part)
            for part in self.prerelease.split(".")
        ]
        return self.padded(length), not self.prerelease, parts


def in_range(version: str, bounds: str, semver: bool) -> bool:
    """Test a version against bounds such as `>= 1.2, < 2`. What cannot be read never matches."""
    actual = _parse(version)
    return actual is not None and all(_meets(actual, bound, semver) for bound in bounds.split(","))


def _parse(text: str) -> _Version | None:
    match = _VERSION.fullmatch(text)
    return _Version(tuple(map(int, match[1].split("."))), match[2] or "") if match else None


def _meets(actual: _Version, bound: str, semver: bool) -> bool:
    match = _BOUND.fullmatch(bound.strip())
    other = _parse(match[2]) if match else None
    if match is None or other is None or (semver and match[1] == "~>"):
        return False
    sign, length = match[1], max(len(actual.numbers), len(other.numbers))
    if not semver and sign not in _EQUALITIES:
        # Under `version`, a prerelease only compares with a prerelease of the same numbers.
        if actual.prerelease and not (
            other.prerelease and actual.padded(length) == other.padded(length)
        ):
            return False
        fixed = len(other.numbers) - 1
        other_line = actual.padded(length)[:fixed] != other.numbers[:fixed]
        if sign == "~>" and (other_line or bool(actual.prerelease) != bool(other.prerelease)):
            return False
    return bool(_BOUND_TESTS[sign](actual.rank(length), other.rank(length)))


_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    **dict.fromkeys(("=", "==", "is"), operator.eq),
    **{sign: partial(_ordered, compare) for sign, compare in _ORDERINGS.items()},
    "regexp": _searches,
    "version": partial(in_range, semver=False),
    "semver": partial(in_range, semver=True),
    **dict.fromkeys(
        ("set_contains", "set_contains_all"), lambda left, right: _members(left) >= _members(right)
    ),
    "set_contains_any": lambda left, right: bool(_members(left) & _members(right)),
    GLOB: _globs,
}
OPERATORS = frozenset({*_COMPARISONS, "!=", "not", "is_set", "is_not_set"})
