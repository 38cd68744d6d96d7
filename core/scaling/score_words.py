"""The scores that people ask for, each with its label and its way of being written."""

from collections.abc import Callable, Iterable

from core.scaling.scores import Scores
from core.wording import number, percent, span

SCORE_WORDS: dict[str, tuple[str, Callable[[float], str]]] = {
    "cost": ("Cost", number),
    "instance_hours": ("Instance-hours", number),
    "waste_instance_hours": ("Wasted instance-hours", number),
    "overload_seconds": ("Overloaded", span),
    "longest_overload_seconds": ("Longest overload", span),
    "unserved_fraction": ("Demand unserved", percent),
    "actions": ("Actions", number),
    "reversals": ("Reversals", number),
    "peak_count": ("Peak count", number),
}


def label_of(name: str) -> str:
    return SCORE_WORDS[name][0]


def written(scores: Scores | None, name: str) -> str:
    value = getattr(scores, name) if scores else None
    return "–" if value is None else SCORE_WORDS[name][1](value) if value else "none"


def measured(replays: Iterable[Scores | None], names: Iterable[str] = SCORE_WORDS) -> list[str]:
    """The scores that any of these replays has."""
    known = [scores for scores in replays if scores]
    return [name for name in names if any(getattr(own, name) is not None for own in known)]
