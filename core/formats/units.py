"""What the text after a number means: `K`, `MiB`, `K req/s`, `ms`."""

import re
from typing import NamedTuple

_BINARY = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
_COUNTS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "B": 1e9, "Bil": 1e9}
_COUNTS |= {"T": 1e12, "Tri": 1e12, "Quadr": 1e15, "m": 1e-3}
_COUNTS |= _BINARY
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e-3, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "n": 1e-9}
_PREFIXES |= {letter: 1000.0**power for power, letter in enumerate("KMGTP", 1)}
_PREFIXES |= _BINARY
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})((?:B|b|bit|p)(?:/s|ps)?|Hz|W|s)")
_LONG_TIMES_S = {"sec": 1.0, "min": 60.0, "hour": 3600.0, "h": 3600.0, "day": 86400.0}
_LONG_TIMES_S |= {"week": 604800.0}


class Unit(NamedTuple):
    name: str
    """As it is shown, without any multiplier of a plain count."""
    family: str
    """Units of one family convert into each other."""
    size: float = 1.0
    """In the family's base unit."""
    multiplier: float = 1.0


def units_of(suffixes: list[str]) -> list[Unit]:
    """For one column. Next to `M`, `B` is billions; bytes that reach `M` would pass `K` too."""
    is_billions = "M" in suffixes and not {"K", "k"}.intersection(suffixes)
    return [_unit_of("Bil" if is_billions and own == "B" else own) for own in suffixes]


def _unit_of(suffix: str) -> Unit:
    if prefixed := _PREFIXED.fullmatch(suffix):
        return Unit(suffix, prefixed[2], _PREFIXES[prefixed[1]])
    if seconds := _LONG_TIMES_S.get(suffix.removesuffix("s")):
        return Unit(suffix, "s", seconds)
    count, _, rest = suffix.partition(" ")
    if count in _COUNTS:
        return _unit_of(rest)._replace(multiplier=_COUNTS[count])
    return Unit(suffix, suffix.casefold())
