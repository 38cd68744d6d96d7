"""Conditions on scores, such as `unserved_fraction>0.001`, that fail a pipeline."""

import operator
import re
from difflib import get_close_matches

from core.errors import InputError
from core.model import Frozen
from core.scaling.scores import Scores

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
            return f"{self.score} is {value:.6g}, which is {self.comparison} {self.limit:g}"
        return None


def parse_gate(text: str) -> Gate:
    if not (match := _GATE.fullmatch(text)):
        raise InputError(f'"{text}" is not a condition such as unserved_fraction>0.001')
    score, comparison, limit = match.groups()
    if score not in Scores.model_fields:
        nearest = get_close_matches(score, list(Scores.model_fields), n=1, cutoff=0)[0]
        raise InputError(f'there is no score "{score}". Did you mean {nearest}?')
    return Gate(score=score, comparison=comparison, limit=float(limit))
