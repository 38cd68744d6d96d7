"""Numbers and times whose meaning depends on the cells around them."""

import pytest

from core.errors import InputError
from core.scaling.coverage import coverage
from tests.core.formats.reader_support import FILES, question_from, series_of

DAY = 86_400
MARCH_2 = 1772409600


def column(*cells, mark=","):
    return f"t{mark}v\n" + "".join(f"{60 * at}{mark}{cell}\n" for at, cell in enumerate(cells))


def times(header, *cells):
    return f"{header},v\n" + "".join(f"{cell},1\n" for cell in cells)


@pytest.mark.parametrize(
    ("content", "values", "unit"),
    [
        (FILES / "wait.csv", [45, 120, 50], "s"),
        (FILES / "nano.csv", [0.25, 0.5], ""),
        (FILES / "g_si.csv", [0.0009, 0.005, 1.2, 3000], ""),
        (column("30m", "1h", "45m", "1d", "1w"), [30, 60, 45, 1440, 10080], "m"),
        (column("500ms", "2m", "900ms"), [500, 120_000, 900], "ms"),
        (column("45s", "1m30s", "1h0m5s", "2m0.5s"), [45, 90, 3605, 120.5], "s"),
        (column("1h30m", "2h15m"), [5400, 8100], "s"),
        (column("250m", "2", "1500u"), [0.25, 2, 0.0015], ""),
        (column("1GiB", "512Mi", "2GiB"), [1, 0.5, 2], "GiB"),
        (column("900kb", "2mb", "0", "800kb"), [900, 2000, 0, 800], "kb"),
        (column("2 T", "1 P"), [2e12, 1e15], ""),
        (column("1,280", "980", mark="\t"), [1280, 980], ""),
    ],
)
def test_suffixes(content, values, unit):
    (series,) = series_of(content)
    assert (series.values.tolist(), series.unit) == (values, unit)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [(("5 m", "900 f", "800 f"), "unknown multiplier"), (("45s", "3", "2m"), "needs a unit")],
)
def test_a_suffix_that_leaves_the_size_open(cells, fault):
    with pytest.raises(InputError, match=f"line 3: .* {fault}"):
        series_of(column(*cells))


@pytest.mark.parametrize(
    ("content", "comma", "point"),
    [
        (FILES / "de.csv", 1995, 1.995),
        ("Zeit\tv\n15.03.2026 10:00\t1.995\n15.03.2026 10:01\t2.021\n", 1995, 1.995),
        ('Zeit,v\n15.03.2026 10:00,"1,995"\n15.03.2026 10:01,"2,021"\n', 1.995, 1995),
        (column("1.995 ms", "2.021 ms", mark=";"), 1995, 1.995),
        (column("1.005", "998", mark="\t"), 1005, 1.005),
        (column("99,125", "100", mark=";"), 99.125, 99125),
    ],
)
def test_the_decimal_mark_is_asked(content, comma, point):
    assert question_from(series_of, content).option == "decimal_comma"
    read = [series_of(content, decimal_comma=answer)[0].values[0] for answer in (True, False)]
    assert read == [comma, point]


@pytest.mark.parametrize(
    "content",
    [
        column("1.995", "2.021"),
        column("1.995", "998"),
        column("1.995", "2.021", mark="\t"),
        column("1.995", "0.021", mark=";"),
        column("1.995", "2.5", mark=";"),
    ],
)
def test_plain_decimals_are_not_asked_about(content):
    assert series_of(content)[0].values[0] == 1.995


@pytest.mark.parametrize(
    ("content", "seconds"),
    [
        (FILES / "serial.csv", [MARCH_2, MARCH_2 + DAY, MARCH_2 + 2 * DAY]),
        (times("Day", 46083, 46090), [MARCH_2, MARCH_2 + 7 * DAY]),
        (times("date", 46083), [MARCH_2]),
        ("date,time,v\n46083,0.5,1\n46084,0,1\n", [MARCH_2 + DAY // 2, MARCH_2 + DAY]),
        ("date,time,v\n46083,23:00,1\n46084,01:00,1\n", [MARCH_2 + 82_800, MARCH_2 + 90_000]),
        (times("day", 20514, 20515), [MARCH_2, MARCH_2 + DAY]),
        (times("date", 1, 2), [DAY, 2 * DAY]),
        (times("seconds", 46083, 46084), [46083, 46084]),
        (times("time", 46080, 46140), [46080, 46140]),
        (times("time (min)", "0s", "30s", "1m"), [0, 30, 60]),
        ("time,v\n[h],[ms]\n0,1\n1,1\n2,1\n", [0, 3600, 7200]),
    ],
)
def test_numbers_as_times(content, seconds):
    assert series_of(content)[0].times.tolist() == seconds


@pytest.mark.parametrize(
    ("content", "answer", "values"),
    [
        (column("2m", "3m"), "minutes", [2, 3]),
        (column("2m", "3m"), "thousandths", [0.002, 0.003]),
        (column("900k", "1.2m"), "millions", [900_000, 1_200_000]),
        ("t,wait\n0,120m\n60,5m\n", "minutes", [120, 5]),
    ],
)
def test_an_m_that_nothing_explains_is_asked_about(content, answer, values):
    assert question_from(series_of, content).option == "m_means"
    assert series_of(content, m_means=answer)[0].values.tolist() == values


@pytest.mark.parametrize("content", ["t,cpu\n0,2m\n60,3m\n", column("2m", "250m")])
def test_millicores_are_not(content):
    assert series_of(content, m_means="minutes")[0].values[0] == 0.002


def test_the_unit_may_be_anywhere_in_the_header():
    content = times("minutes_since_start", 0, 5)
    assert series_of(content, time_column="minutes_since_start")[0].times.tolist() == [0, 300]


@pytest.mark.parametrize("cells", [(46083, 46084, 46085), (46083, 46083.013, 46083.4, 46083.47)])
def test_days_or_seconds_is_asked_where_the_header_does_not_say(cells):
    content = times("time", *cells)
    assert "2026-03-02" in question_from(series_of, content).choices[0].explanation
    firsts = [series_of(content, day_numbers=answer)[0].times[0] for answer in (True, False)]
    assert firsts == [MARCH_2, 46083]


def test_a_coarser_stretch_is_no_run_of_gaps():
    seconds = [*range(0, 36_000, 3600), *range(36_000, 39_000, 60), *range(39_600, 42_000, 60)]
    assert coverage(series_of(times("t", *seconds))[0]).gaps.tolist() == [[38_940, 39_600]]
