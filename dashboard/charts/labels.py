"""Users' names, cut to fit an axis while they can still be told apart."""

import re
from collections.abc import Sequence
from itertools import takewhile

from dashboard.charts.style import literal


def shortened(name: str, longest: int) -> str:
    """Names tend to differ at their ends, so the middle goes."""
    if len(name) <= longest:
        return name
    head = (longest - 1) // 2
    return f"{name[:head]}…{name[head + 1 - longest :]}"


def tick_labels(names: Sequence[str], longest: int) -> list[str]:
    """If any is too long, first drop the words that all of them end with, and then start with."""
    for step in (-1, 1):
        if len(set(names)) > 1 and max(map(len, names)) > longest:
            words = [re.split(r"[./]", name)[::step] for name in names]
            alike = takewhile(
                lambda own: len(set(own)) == 1, zip(*(w[:-1] for w in words), strict=False)
            )
            if letters := sum(len(own[0]) + 1 for own in alike):
                names = [f"…{name[::step][letters:]}"[::step] for name in names]
    return [literal(shortened(name, longest)) for name in names]
