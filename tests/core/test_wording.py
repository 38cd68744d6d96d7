import pytest

from core.durations import parse_typed_duration
from core.errors import InputError
from core.wording import number, span, told_apart


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("3 min", 180),
        ("90 s", 90),
        ("1.5 Hours", 5400),
        ("2 days", 172_800),
        ("1h 30m", 5400),
        (" 5M ", 300),
        ("1,200 s", 1200),
        ("500ms", 1),
        ("0", 0),
    ],
)
def test_a_typed_duration(typed, seconds):
    assert parse_typed_duration(typed) == seconds


@pytest.mark.parametrize("seconds", [1, 90, 180, 7200, 5 * 86_400])
def test_what_a_page_writes_can_be_typed(seconds):
    assert parse_typed_duration(span(seconds)) == seconds


@pytest.mark.parametrize("typed", ["3", "soon", "1 5m", "1,5 h", "-3 min", "2 months"])
def test_an_unclear_duration_is_refused_as_it_was_typed(typed):
    with pytest.raises(InputError, match=typed):
        parse_typed_duration(typed)


def test_unequal_figures_read_unequal():
    assert told_apart(span, 181, 180) == ["3.02 min", "3 min"]
    assert told_apart(span, 180, 180) == ["3 min", "3 min"]
    assert told_apart(number, 0.1 + 0.2, 0.3) == ["0.3", "0.3"]
