"""One check's vote in words, with figures that a reader can check by hand."""

import math

from core.base.wording import number, plural
from core.controllers.nomad.kernel import layout
from core.controllers.nomad.policy import NomadCheck
from core.controllers.nomad.strategies import PassThrough, TargetValue, Threshold
from core.scaling.kernel.layout import UNLIMITED, Record

_FEWEST_DIGITS = 4
_MOST_DIGITS = 13
_ROUNDING = 5.01 * 10.0**-_FEWEST_DIGITS


def reason(check: NomadCheck, vote: Record, count: int) -> str:
    """What a check saw, what that asked for, and what limited it."""
    settings, digits = check.strategy, telling_digits(check, vote, count)
    value = number(vote["value"], digits)
    if isinstance(settings, TargetValue):
        factor = number(vote["factor"], digits)
        product = f"{max(count, 1)} × {factor}"
        if digits == _MOST_DIGITS and _product_as_read(count, factor) == vote["raw"] - 1:
            product += f" is a hair over {vote['raw'] - 1} in the autoscaler's arithmetic, and"
        against = f"against a target of {number(settings.target, max(digits, 6))}"
        text = f"{check.name} is {value} {against}, and {product} rounds up to {vote['raw']}"
    elif isinstance(settings, PassThrough):
        text = f"{check.name} is {value}, which asks for {vote['raw']}"
    elif isinstance(settings, Threshold):
        text = (
            f"{check.name} has {plural(vote['hits'], 'point')} within its bounds "
            f"(it needs {settings.within_bounds_trigger}), which asks for {vote['raw']}"
        )
    else:
        text = f"{check.name} asks for a fixed {vote['raw']}"
    if vote["direction"] == layout.NONE:
        return text
    if vote["clamped"] != vote["raw"]:
        clamp = "max_scale_up" if vote["clamped"] < vote["raw"] else "max_scale_down"
        text += f"; {clamp} makes that {vote['clamped']}"
    if vote["capped"] != vote["clamped"]:
        text += f"; {'max' if vote['capped'] < vote['clamped'] else 'min'} is {vote['capped']}"
    return text


def telling_digits(check: NomadCheck, vote: Record, count: int) -> int:
    """Enough digits that a reader who works from the rounded figures comes to the same vote."""
    settings, value, factor = check.strategy, float(vote["value"]), float(vote["factor"])
    if not (math.isfinite(value) and abs(vote["raw"]) < UNLIMITED):
        return _FEWEST_DIGITS
    # Most votes are clear, and a replay may have millions to word.
    if isinstance(settings, TargetValue):
        product, drift = max(count, 1) * factor, abs(abs(factor - 1) - settings.threshold)
        is_clear = abs(product - round(product)) > _ROUNDING * abs(product)
        if is_clear and settings.threshold >= 0 and drift > _ROUNDING * abs(factor):
            return _FEWEST_DIGITS

    def side(figure: float, edges: tuple[float | None, ...]) -> list[bool]:
        return [figure < edge for edge in edges if edge is not None] + [figure in edges]

    def agrees(digits: int) -> bool:
        shown = _figure(number(value, digits))
        if isinstance(settings, TargetValue):
            written, band = number(factor, digits), (1 - settings.threshold, 1 + settings.threshold)
            products = (
                _product_as_read(count, written),
                max(count, 1) * shown / (settings.target or 1),
            )
            rounds_alike = all(math.ceil(round(one, 12)) == vote["raw"] for one in products)
            return rounds_alike and side(_figure(written), band) == side(factor, band)
        if isinstance(settings, Threshold):
            bounds = settings.lower_bound, settings.upper_bound
            return side(shown, bounds) == side(value, bounds)
        return int(shown) == int(value) and side(shown, (count,)) == side(value, (count,))

    return next(filter(agrees, range(_FEWEST_DIGITS, _MOST_DIGITS)), _MOST_DIGITS)


def _figure(text: str) -> float:
    return float(text.replace(",", ""))


def _product_as_read(count: int, factor: str) -> float:
    return round(max(count, 1) * _figure(factor), 12)
