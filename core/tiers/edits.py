"""Amounts as the tiers table shows them, and the edits that are typed into its cells."""

import re
from collections.abc import Mapping

from core.errors import InputError
from core.tiers.config import LARGEST_AMOUNT, TierConfig, name_of

_FIGURE = re.compile(r"(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def exactly(amount: float) -> str:
    """Write every digit, so that what is read off the page is the amount itself."""
    return f"{float(amount):,}".removesuffix(".0")


def parse_amount(text: str) -> float:
    figure = text.strip()
    if not _FIGURE.fullmatch(figure):
        raise InputError(f'"{figure}" is not an amount from 0 up, such as 61,000 or 2.5.')
    if (amount := float(figure.replace(",", ""))) > LARGEST_AMOUNT:
        raise InputError(f'"{figure}" is too large to be an amount.')
    return amount


Cells = Mapping[str, str | None]
"""One row's edited cells, by resource."""


def with_typed(config: TierConfig, tier: int, bucket: str, cells: Cells) -> TierConfig:
    """A row goes once all of its figures are cleared. One cleared figure alone is refused."""
    typed = {name: parse_amount(text) for name, text in cells.items() if text and text.strip()}
    if typed:
        config = config.with_rows(config.row(tier, bucket).replace(**typed))
    row, cleared = config.find(tier, bucket), cells.keys() - typed.keys()
    if row is None or cleared.isdisjoint(config.weighed):
        return config
    if not typed and not any(row.replace(**dict.fromkeys(cleared, 0)).amounts):
        return config.without(tier, bucket)
    raise InputError(
        f"An empty cell is no amount, so {name_of(tier, bucket)} is as it was. "
        "Type 0 for none, or clear all of the row's figures at once to remove it."
    )
