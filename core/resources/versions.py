"""Version ranges, as Nomad's `version` and `semver` operators read them."""

import re
from typing import NamedTuple

_VERSION = re.compile(
    r"v?(\d{1,18}(?:\.\d{1,18})*)"
    r"(?:(?:-|(?=[A-Za-z~]))([\w~-]+(?:\.[\w~-]+)*))?(?:\+[\w~-]+(?:\.[\w~-]+)*)?",
    re.ASCII,
)
_BOUND = re.compile(r"(~>|>=|<=|!=|=|>|<|)\s*(\S+)")
_ACCEPTED_ORDERS = {
    "": (0,),
    "=": (0,),
    "!=": (-1, 1),
    ">": (1,),
    ">=": (0, 1),
    "<": (-1,),
    "<=": (-1, 0),
    "~>": (0, 1),
}


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    prerelease: str

    def padded(self, length: int) -> tuple[int, ...]:
        return self.numbers + (0,) * (length - len(self.numbers))

    def rank(self, length: int) -> tuple[object, ...]:
        parts = [
            (0, len(part), part) if part.isdigit() else (1, 0, part)
            for part in self.prerelease.split(".")
        ]
        return self.padded(length), not self.prerelease, parts


def in_range(version: str, bounds: str, semver: bool) -> bool:
    """Test a version against bounds such as `>= 1.2, < 2`. What cannot be read never matches."""
    own = _parse(version)
    return own is not None and all(_meets(own, bound, semver) for bound in bounds.split(","))


def _parse(text: str) -> _Version | None:
    match = _VERSION.fullmatch(text)
    return _Version(tuple(map(int, match[1].split("."))), match[2] or "") if match else None


def _meets(own: _Version, bound: str, semver: bool) -> bool:
    match = _BOUND.fullmatch(bound.strip())
    other = _parse(match[2]) if match else None
    if match is None or other is None or (semver and match[1] == "~>"):
        return False
    operator, length = match[1], max(len(own.numbers), len(other.numbers))
    if not semver and operator not in ("", "=", "!="):
        # Under `version`, a prerelease only compares with a prerelease of the same numbers.
        if own.prerelease and not (other.prerelease and own.padded(length) == other.padded(length)):
            return False
        fixed = len(other.numbers) - 1
        other_line = own.padded(length)[:fixed] != other.numbers[:fixed]
        if operator == "~>" and (other_line or bool(own.prerelease) != bool(other.prerelease)):
            return False
    mine, theirs = own.rank(length), other.rank(length)
    return (mine > theirs) - (mine < theirs) in _ACCEPTED_ORDERS[operator]
