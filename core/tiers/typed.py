"""Edits to the tiers, as they are typed into the cells of a table."""

from collections.abc import Mapping

from core.errors import InputError
from core.tiers.config import TierConfig, name_of
from core.tiers.figures import parse_amount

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
