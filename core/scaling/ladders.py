"""Values that a person would type. The search tries no others, so nothing is rounded afterwards."""

import math

TOLERANCES = (0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
PERCENTAGES = (5, 10, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200)
_MINUTES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 45, 60, 90, 120, 180, 240)
WAITS_S = (10, 15, 20, 30, 45, 60, 90, *(60 * minutes for minutes in _MINUTES))

_COARSE = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
_FINE = (*range(10, 30), *range(30, 60, 2), *range(60, 100, 5))
_LEAST_LEVELS = 60


def levels(top: float) -> list[float]:
    """Even, round steps of about 1% from a tenth of `top` up to it."""
    widest = top / _LEAST_LEVELS
    exponent = math.floor(math.log10(widest))
    digit = max(digit for digit in (1, 2, 5) if digit == 1 or digit * 10.0**exponent <= widest)
    steps = math.floor(top / (digit * 10.0**exponent)) + 1
    # Written and read again, since 7 * 0.1 is not 0.7.
    values = (float(f"{digit * step}e{exponent}") for step in range(1, steps + 1))
    return [value for value in values if top / 10 <= value <= top]


def counts(most: int, *, fine: bool = False) -> list[float]:
    """Every count up to ten, then ever rounder ones up to `most`."""
    leading = _FINE if fine else _COARSE
    larger = (first * 10**zeros for zeros in range(len(str(most))) for first in leading)
    return [count for count in (*range(1, 10), *larger) if count <= most]
