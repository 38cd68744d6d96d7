"""Durations as Go writes them, in whole seconds."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from core.errors import InputError

_UNIT_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "μs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_TERM = rf"([0-9]{{1,30}}(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})({'|'.join(_UNIT_NS)})"
_LONG_TERM = r"(\d+(?:\.\d+)?)([dw])(?![a-z])"
_LONGEST_NS = 2**63 - 1
_SPELLINGS = {"s": "sec(?:ond)?s?", "m": "min(?:ute)?s?", "h": "h(?:ou)?rs?", "d": "days?"}
_HOURS = {"d": 24, "w": 168}


def parse_duration(text: str) -> int:
    """Read `90s` or `1h30m`. A fraction of a second is rounded up."""
    if text.startswith("-"):
        raise InputError(f'"{text}" is negative, and a duration cannot be')
    if not re.fullmatch(rf"\+?(0|({_TERM})+)", text):
        hint = " There is no unit for days: a day is 24h." if "d" in text[-1:] else ""
        raise InputError(f'"{text}" is not a duration such as 90s, 5m or 1h30m.{hint}')
    total_ns = sum(int(Fraction(size) * _UNIT_NS[unit]) for size, unit in re.findall(_TERM, text))
    if total_ns > _LONGEST_NS:
        raise InputError(f'"{text}" is longer than a duration can be (292 years)')
    return math.ceil(Fraction(total_ns, 10**9))


def parse_typed_duration(text: str) -> int:
    """Also read what the pages write, and what people type: `3 min`, `1.5 Hours`, `2 days`."""
    terms = re.sub(r"\s+|,(?=\d{3}\b)", "", text.lower())
    for unit, spelling in _SPELLINGS.items():
        terms = re.sub(rf"(?<=[\d.])(?:{spelling})(?![a-z])", unit, terms)
    terms = re.sub(_LONG_TERM, lambda term: f"{Decimal(term[1]) * _HOURS[term[2]]}h", terms)
    # Numbers with only a space between them must not run together.
    is_duration = re.fullmatch(rf"0|({_TERM})+", terms) and not re.search(r"\d\s+\d", text)
    return parse_duration(terms if is_duration else text.strip())


def format_duration(seconds: int) -> str:
    """Write the shortest Go duration: `1h30m`, not `1h30m0s`."""
    parts = zip((seconds // 3600, seconds // 60 % 60, seconds % 60), "hms", strict=True)
    return "".join(f"{size}{unit}" for size, unit in parts if size) or "0s"
