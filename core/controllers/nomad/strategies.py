"""The four strategies that can be replayed, as their plugins read them."""

import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from core.base.model import Frozen
from core.base.wording import nearest_hint
from core.errors import Problem, problems_in
from core.scaling.policy import MOST_INSTANCES


def _spelled(pattern: str, what: str) -> BeforeValidator:
    """Accept text only as Go's strconv does; Python would also take spaces and underscores."""

    def check(value: object) -> object:
        if isinstance(value, str) and not re.fullmatch(pattern, value):
            raise ValueError(f'"{value}" is not {what}')
        return value

    return BeforeValidator(check)


Count = Annotated[
    int, Field(ge=-MOST_INSTANCES, le=MOST_INSTANCES), _spelled(r"[+-]?[0-9]+", "a whole number")
]
Number = Annotated[
    float,
    Field(allow_inf_nan=False),
    _spelled(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", "a number"),
]


class TargetValue(Frozen):
    kind: Literal["target-value"] = "target-value"
    target: Number
    threshold: Number = 0.01
    max_scale_up: Count | None = None
    max_scale_down: Count | None = None


class PassThrough(Frozen):
    kind: Literal["pass-through"] = "pass-through"
    max_scale_up: Count | None = None
    max_scale_down: Count | None = None


class Threshold(Frozen):
    kind: Literal["threshold"] = "threshold"
    lower_bound: Number | None = None
    upper_bound: Number | None = None
    delta: Count | None = None
    percentage: Number | None = None
    value: Count | None = None
    within_bounds_trigger: Count = 5

    @property
    def bounds(self) -> tuple[float, float]:
        lower, upper = self.lower_bound, self.upper_bound
        return -math.inf if lower is None else lower, math.inf if upper is None else upper

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.lower_bound is None and self.upper_bound is None:
            raise ValueError("threshold needs lower_bound, upper_bound or both")
        if sum(step is not None for step in (self.delta, self.percentage, self.value)) != 1:
            raise ValueError("threshold needs exactly one of delta, percentage and value")
        if self.value is not None and self.value < 0:
            raise ValueError("value cannot be negative")
        return self


class FixedValue(Frozen):
    kind: Literal["fixed-value"] = "fixed-value"
    value: Count


class Unusable(Frozen):
    """A strategy block that Nomad accepts but that cannot vote. It loads, and is never replayed."""

    kind: Literal["unusable"] = "unusable"
    name: str
    config: tuple[tuple[str, str], ...]
    faults: tuple[tuple[str, str], ...]
    """Each is the setting at fault ("" for the whole block), and a message."""


Usable = TargetValue | PassThrough | Threshold | FixedValue
Strategy = Annotated[Usable | Unusable, Field(discriminator="kind")]
STRATEGIES: dict[str, type[Usable]] = {
    "target-value": TargetValue,
    "threshold": Threshold,
    "pass-through": PassThrough,
    "fixed-value": FixedValue,
}


def setting_names(model: type[Usable]) -> list[str]:
    return [name for name in model.model_fields if name != "kind"]


def parse_strategy(name: str, config: Mapping[str, str]) -> Usable | Unusable:
    """Read settings as the plugins do: an empty one is unset, and an unknown one is ignored."""
    faults: list[tuple[str, str]] = []
    if model := STRATEGIES.get(name):
        known = {key: config[key] for key in setting_names(model) if config.get(key)}
        try:
            return model.model_validate(known)
        except ValidationError as error:
            for detail, problem in zip(error.errors(), problems_in(error), strict=True):
                setting = str(detail["loc"][0]) if detail["loc"] else ""
                faults.append((setting, _explain(setting, detail["type"], problem, config)))
    else:
        hint = nearest_hint(name, STRATEGIES)
        faults.append(("", f'the strategy "{name}" cannot be replayed. {hint}'))
    return Unusable(name=name, config=tuple(config.items()), faults=tuple(faults))


def _explain(setting: str, fault: str, problem: Problem, config: Mapping[str, str]) -> str:
    if fault == "missing":
        typos = get_close_matches(setting, [key for key in config if key != setting], n=1)
        return f"{setting} is missing" + (f': "{typos[0]}" looks like a typo' if typos else "")
    if setting and fault == "value_error":
        return f"{setting}: {problem.message}"
    return problem.message
