"""Amounts of money, in whatever currency the user named. Nothing is ever converted."""

import unicodedata

from core.base.wording import number

_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}
_CODE_LENGTH, _LONGEST = 3, 12


def tidy_currency(typed: str) -> str | None:
    """A code in capitals, or a sign or word as it was typed. None if it is empty."""
    text = " ".join(typed.split())
    is_fit = all(unicodedata.category(c).startswith(("L", "M", "Sc")) or c in " ./" for c in text)
    if not is_fit or len(text) > _LONGEST:
        raise ValueError("currency must be a code or a sign, such as USD, CHF or €")
    is_code = len(text) == _CODE_LENGTH and text.isascii() and text.isalpha()
    return text.upper() if is_code else text or None


def sign_of(currency: str | None) -> str:
    """What stands beside an amount. Only amounts with the same sign can be added up."""
    return _SIGNS.get(currency or "", currency or "")


def money(amount: float, currency: str | None, digits: int = 3) -> str:
    """Such as `$649`, `-€12.50`, `CHF 1,200` or `649 credits`. With no currency, a bare number."""
    if not (sign := sign_of(currency)):
        return number(amount, digits)
    figure = number(abs(amount), digits)
    if len(figure.partition(".")[2]) == 1:
        figure = f"{abs(amount):,.2f}"
    minus = "-" * (amount < 0)
    if unicodedata.category(sign[-1]) == "Sc":
        return f"{minus}{sign}{figure}"
    return f"{minus}{figure} {sign}" if len(sign) > _CODE_LENGTH else f"{sign} {minus}{figure}"
