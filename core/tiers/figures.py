"""Amounts as the tiers table shows them, and as people type them back."""

import re

from core.errors import InputError
from core.tiers.config import LARGEST_AMOUNT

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
