"""Conditions on scores, such as `unserved_fraction>0.001`, that fail a pipeline."""

import operator
import re

from core.base.model import Frozen
from core.base.wording import nearest_hint, number, span, told_apart
from core.errors import InputError
from core.scaling.scores import Scores

_SHORTEST_S, _LEAST_COVERAGE = 60, 0.05
_ABOUT_COVERAGE = ("seconds_without_data", "scored_seconds")
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_GATE = re.compile(
    rf"\s*(\w+)\s*({'|'.join(_COMPARISONS)})\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*"
)


class Gate(Frozen):
    score: str
    comparison: str
    limit: float

    def failure(self, scores: Scores) -> str | None:
        """Why these scores fail the gate, if they do."""
        value = getattr(scores, self.score)
        if value is None:
            lacking = "a price" if self.score == "cost" else "a signal with a capacity"
            raise InputError(f"{self.score} is null, so it cannot be a gate: it needs {lacking}")
        if _COMPARISONS[self.comparison](value, self.limit):
            shown, limit = told_apart(number, value, self.limit, digits=6)
            return f"{self.score} is {shown}, which is {self.comparison} {limit}"
        if self.score not in _ABOUT_COVERAGE and (why := _why_nothing_is_shown(scores)):
            raise InputError(f"the gate on {self.score} would pass on nothing: {why}")
        return None


def _why_nothing_is_shown(scores: Scores) -> str:
    if scores.scored_seconds is None:
        return ""
    if not scores.floor_instance_hours:
        return "the demand is never above zero"
    if scores.scored_seconds < max(_SHORTEST_S, _LEAST_COVERAGE * scores.seconds_without_data):
        missing = f", and missing for {span(scores.seconds_without_data)}"
        known = f"the demand is known for only {span(scores.scored_seconds)}"
        return known + missing * bool(scores.seconds_without_data)
    return ""


def parse_gate(text: str) -> Gate:
    if not (match := _GATE.fullmatch(text)):
        raise InputError(f'"{text}" is not a condition such as unserved_fraction>0.001')
    score, comparison, limit = match.groups()
    if score not in Scores.model_fields:
        hint = nearest_hint(score, list(Scores.model_fields))
        raise InputError(f'there is no score "{score}". {hint}')
    return Gate(score=score, comparison=comparison, limit=float(limit))
