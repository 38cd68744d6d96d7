"""Numbers, times and lists as a person would say them."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import islice

SAME_COST = "costs the same"
_MOST_CHOICES = 40
_MOST_DIGITS = 10
_SPAN_UNITS = (("s", 1, 120), ("min", 60, 120), ("h", 3600, 72))
_DIFFERENCE_ERROR = 0.03
_FIGURE = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?")

Say = Callable[[float, int], str]
"""Words a value with so many significant digits: `number`, `percent` or `span`."""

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
    """Never round a small share to 0%, or a large one to 100%."""
    if 0 < fraction < 1e-6:
        return "<0.0001%"
    while 1 - fraction > 1e-9 and number(100 * fraction, digits) == "100":
        digits += 1
    return f"{number(100 * fraction, digits)}%"


def fraction(share: float) -> str:
    """Such as "a third", or a percentage."""
    words = {1 / 2: "half", 1 / 3: "a third", 1 / 4: "a quarter"}
    return words.get(share) or percent(share)


def cost_change(before_hours: float, after_hours: float) -> str:
    """Such as "costs 12% less"."""
    if before_hours == after_hours:
        return SAME_COST
    if not before_hours:
        return f"runs {number(after_hours)} instance-hours, against none"
    change = after_hours / before_hours - 1
    if abs(change) < 0.0005:
        return SAME_COST
    return f"costs {percent(abs(change))} {'less' if change < 0 else 'more'}"


def span(seconds: float, digits: int = 2) -> str:
    """Give a length of time in its handiest unit."""
    for unit, size, most in _SPAN_UNITS:
        # Choose the unit after rounding, so that 119.9 s reads "2 min" as 120 s does.
        if abs(_figure_in(shown := number(seconds / size, digits))) < most:
            return f"{shown} {unit}"
    return f"{number(seconds / 86400, digits)} days"


def told_apart(say: Say, *values: float, digits: int = 2) -> list[str]:
    """Word figures that stand side by side, with enough digits that unequal ones read unequal."""
    for shown in range(digits, _MOST_DIGITS):
        if len({say(value, shown) for value in values}) == len(set(values)):
            return [say(value, shown) for value in values]
    return [say(value, digits) for value in values]


def with_difference(say: Say, was: float, now: float, digits: int = 2) -> tuple[str, str, str]:
    """Word two figures and the distance between them, so that the three add up as written."""
    distance = abs(now - was)
    for shown in range(digits, _MOST_DIGITS):
        as_read = abs(_as_read(say, now, shown) - _as_read(say, was, shown))
        is_hidden = was and now and say(as_read, shown) == say(max(was, now), shown)
        if abs(as_read - distance) <= _DIFFERENCE_ERROR * distance and not is_hidden:
            is_same_unit = (
                len({_FIGURE.sub("", say(one, shown)) for one in (was, now, as_read)}) == 1
            )
            difference = say(as_read, shown) if is_same_unit else say(distance, shown)
            return say(was, shown), say(now, shown), difference
    return say(was, digits), say(now, digits), say(distance, digits)


def with_total(say: Say, *parts: float, digits: int = 2) -> list[str]:
    """Word some parts and then their sum, so that they add up as written."""
    for shown in range(digits, _MOST_DIGITS):
        if say(sum(_as_read(say, part, shown) for part in parts), shown) == say(sum(parts), shown):
            break
    return [say(value, shown) for value in (*parts, sum(parts))]


def _as_read(say: Say, value: float, digits: int) -> float:
    """The value that a reader takes from the rounded words."""
    rounded, exact = say(value, digits), say(value, 15)
    if _FIGURE.sub("", rounded) != _FIGURE.sub("", exact) or not _figure_in(exact):
        return value
    return value * _figure_in(rounded) / _figure_in(exact)


def _figure_in(text: str) -> float:
    return float(found[0].replace(",", "")) if (found := _FIGURE.search(text)) else 0.0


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
