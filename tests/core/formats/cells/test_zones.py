"""A loaded series can move to another zone, as if its file had been read in that one."""

from itertools import permutations

import pandas as pd
import pytest

from core.formats.metrics import in_zone, zone_of
from tests.core.formats.reader_support import question_from, series_of

ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Australia/Sydney", "+05:30"]


def table(moments, header="time"):
    return f"{header},v\n" + "".join(f"{moment},{at}\n" for at, moment in enumerate(moments))


def night(day, zone):
    moments = pd.date_range(day, periods=24, freq="15min", tz=zone)
    return table(moments.tz_localize(None))


@pytest.mark.parametrize(("first", "second"), list(permutations(ZONES, 2)))
def test_moving_equals_reading_again(first, second):
    text = table(pd.date_range("2024-01-01 06:00", periods=732, freq="12h"))
    (series,) = series_of(text, timezone=first)
    assert (zone_of(series), zone_of(in_zone(series, second))) == (first, second)
    assert (in_zone(series, second),) == series_of(text, timezone=second)


@pytest.mark.parametrize("other", ["Europe/Paris", "Europe/Berlin"])
def test_both_passes_of_a_repeated_hour_move(other):
    text = night("2024-10-27", "Europe/Berlin")
    (series,) = series_of(text, timezone="Europe/Berlin")
    assert (in_zone(series, other),) == series_of(text, timezone=other)


def test_a_zone_that_cannot_have_shown_these_times_is_refused():
    (autumn,) = series_of(night("2024-10-27", "Europe/Berlin"), timezone="Europe/Berlin")
    assert "02:00:00 occurs twice" in question_from(in_zone, autumn, "Europe/London").message
    (spring,) = series_of(night("2024-03-31", "UTC"), timezone="Asia/Tokyo")
    assert "does not exist" in question_from(in_zone, spring, "Europe/Berlin").message


@pytest.mark.parametrize(
    "text",
    [table(["2024-03-04T10:00Z"]), table([1709546400]), table(["2024-03-04 10:00"], "Time (UTC)")],
)
def test_times_that_carry_their_zone_never_move(text):
    (series,) = series_of(text, timezone="Asia/Tokyo")
    assert (zone_of(series), in_zone(series, "Europe/Berlin").times[0]) == (None, 1709546400)


def test_times_of_which_only_some_carry_a_zone():
    text = table(["2024-03-04T11:00:00+01:00", "2024-03-04T11:01:00"])
    assert question_from(series_of, text).line == 3
    (series,) = series_of(text, timezone="Europe/Berlin")
    assert (series.times.tolist(), zone_of(series)) == ([1709546400, 1709546460], None)
