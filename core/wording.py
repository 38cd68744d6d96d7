"""Numbers, times and lists as a person would say them."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import islice

SAME_COST = "costs the same"
_MOST_CHOICES = 40
_MOST_DIGITS = 10
_SPAN_UNITS = (("days", 86400, 3), ("h", 3600, 2), ("min", 60, 2))

EARLIEST_EPOCH_S = 10**8
"""Times below this, in 1973, are seconds from the start of a trace."""


def number(value: float, digits: int = 3) -> str:
    """Round to a few significant digits, but keep every digit before the point."""
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value + 0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(fraction: float, digits: int = 2) -> str:
    if 0 < fraction < 1e-6:
        return "<0.0001%"
    return f"{number(100 * fraction, digits)}%"


def cost_change(before_hours: float, after_hours: float) -> str:
    """Such as "costs 12% less"."""
    if not before_hours:
        return f"runs {number(after_hours)} instance-hours, against none"
    change = after_hours / before_hours - 1
    if abs(change) < 0.0005:
        return SAME_COST
    return f"costs {percent(abs(change))} {'less' if change < 0 else 'more'}"


def span(seconds: float, digits: int = 2) -> str:
    """Give a length of time in its handiest unit."""
    for unit, size, least in _SPAN_UNITS:
        if abs(seconds) >= least * size:
            return f"{number(seconds / size, digits)} {unit}"
    return f"{number(seconds, digits)} s"


def told_apart(say: Callable[[float, int], str], *values: float, digits: int = 2) -> list[str]:
    """Word figures that stand side by side, with enough digits that unequal ones read unequal."""
    for shown in range(digits, _MOST_DIGITS):
        if len({say(value, shown) for value in values}) == len(set(values)):
            return [say(value, shown) for value in values]
    return [say(value, digits) for value in values]


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(parts: Sequence[str]) -> str:
    """Join as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def first_few(names: Collection[str], most: int, form: str = "{}") -> str:
    """A long list of names, cut short for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(form.format, islice(names, most))) + more


def nearest_hint(name: str, known: Collection[str]) -> str:
    """What to say after an unknown name."""
    nearest = get_close_matches(name, known, n=1) or get_close_matches(name.lower(), known, n=1)
    if nearest:
        return f'Did you mean "{nearest[0]}"?'
    return f"Use {first_few(known, _MOST_CHOICES) or 'none'}."


def iso_time(epoch_s: float) -> str:
    return datetime.fromtimestamp(epoch_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def is_dated(time_s: float) -> bool:
    return time_s >= EARLIEST_EPOCH_S


def moment(time_s: float, clock: str = "%H:%M") -> str:
    form = (
        f"%a %d %b {clock} UTC" if is_dated(time_s) else f"day {time_s // 86400 + 1:.0f}, {clock}"
    )
    return datetime.fromtimestamp(time_s, UTC).strftime(form)
