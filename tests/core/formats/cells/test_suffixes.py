"""Letters after a number, whose meaning depends on the header and on the other cells."""

import pytest

from core.errors import InputError
from tests.core.formats.reader_support import question_from, series_of


def column(header, cells):
    rows = (f"{60 * at},{cell}\n" for at, cell in enumerate(cells.split("|")))
    return f"time,{header}\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("header", "cells", "values"),
    [
        ("requests", "900K|1.2B|800M", [9e5, 1.2e9, 8e8]),
        ("size", "900B|1.2K|3M", [900, 1200, 3e6]),
        ("requests", "900|1.2bn|3 million", [900, 1.2e9, 3e6]),
        ("Anfragen", "900|2 Tsd|3 Mio", [900, 2000, 3e6]),
        ("age", "1d2h|5s|1m 30s", [93600, 5, 90]),
        ("wait", "2 Min|30 Sec|1 Min", [2, 0.5, 1]),
        ("usage", "50m|25m", [0.05, 0.025]),
        ("admin-api", "500m|250m", [0.5, 0.25]),
        ("container_cpu_usage_seconds_total", "50m|25m", [0.05, 0.025]),
    ],
)
def test_a_suffix_is_applied(header, cells, values):
    (series,) = series_of(column(header, cells))
    assert series.values.tolist() == values


@pytest.mark.parametrize(
    ("header", "cells"),
    [("score", "2m|5m"), ("cpu_time", "2m|5m"), ("queue_age", "120m|90m"), ("heap", "512m|640m")],
)
def test_an_m_that_need_not_be_millicores_is_asked_about(header, cells):
    assert question_from(series_of, column(header, cells)).option == "m_means"


def test_kubectls_none_is_a_gap():
    (series,) = series_of(column("cpu", "500m|<none>|1"))
    assert str(series.values.tolist()) == "[0.5, nan, 1.0]"


def test_capital_letters_are_not_taken_for_times():
    with pytest.raises(InputError, match="is not in"):
        series_of(column("wait", "2M|45S|1H"))
