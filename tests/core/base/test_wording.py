import pytest

from core.base.durations import parse_typed_duration
from core.base.wording import number, percent, span, told_apart, with_difference, with_total
from core.errors import InputError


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


@pytest.mark.parametrize(
    ("say", "was", "now", "words"),
    [
        (span, 44_970, 45_060, ("12.492 h", "12.517 h", "90 s")),
        (span, 3780, 420, ("63 min", "7 min", "56 min")),
        (span, 46_800, 420, ("13 h", "7 min", "12.9 h")),
        (span, 0, 90, ("0 s", "90 s", "90 s")),
        (number, 1234.4, 1234.8, ("1,234.4", "1,234.8", "0.4")),
        (number, 12_100.4, 14_203.6, ("12,100", "14,204", "2,104")),
        (percent, 0.0124, 0.0126, ("1.24%", "1.26%", "0.02%")),
    ],
)
def test_a_difference_adds_up_as_written(say, was, now, words):
    assert with_difference(say, was, now) == words


def test_parts_add_up_to_their_total_as_written():
    assert with_total(span, 44_970, 90) == ["12.5 h", "90 s", "12.5 h"]
    assert with_total(span, 19.6 * 86_400, 8.4 * 86_400) == ["20 days", "8.4 days", "28 days"]


def test_rounding_never_gives_one_length_two_names_or_makes_most_into_all():
    assert span(119.6) == span(120) == "2 min"
    assert span(71.9 * 3600) == span(3 * 86_400)
    assert [percent(share) for share in (0.9996, 0.995, 0.994, 1)] == [
        "99.96%",
        "99.5%",
        "99%",
        "100%",
    ]
