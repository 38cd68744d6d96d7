import pytest

from core.base.money import money, sign_of, tidy_currency
from core.base.wording import with_difference


@pytest.mark.parametrize(
    ("typed", "amount", "said"),
    [
        ("usd", 649, "$649"),
        ("$", 12.34, "$12.34"),
        (" Eur ", 1200, "€1,200"),
        ("€", -12.5, "-€12.50"),
        ("chf", 649, "CHF 649"),
        ("CAD", 0.096, "CAD 0.096"),
        ("R$", 0, "R$0"),
        ("zł", 649, "zł 649"),
        ("credits", 649, "649 credits"),
        ("", 649, "649"),
    ],
)
def test_an_amount_is_written_in_the_currency_as_it_was_typed(typed, amount, said):
    assert money(amount, tidy_currency(typed)) == said


@pytest.mark.parametrize("typed", ["0.12", "$0.12", "<b>", "*$*", "dollars of the USA"])
def test_what_is_no_currency_is_refused(typed):
    with pytest.raises(ValueError, match="a code or a sign"):
        tidy_currency(typed)


def test_a_code_and_its_sign_add_up_but_two_dollars_do_not():
    assert sign_of("EUR") == sign_of("€")
    assert len({sign_of(one) for one in ("USD", "CAD", None)}) == 3


def test_amounts_add_up_as_written():
    said = with_difference(lambda amount, digits: money(amount, "USD", digits), 101.26, 99.91, 3)
    assert said == ("$101.26", "$99.91", "$1.35")
