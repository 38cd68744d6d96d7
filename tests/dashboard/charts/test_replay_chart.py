import numpy as np
from plotly.graph_objects import Figure

from core.base.wording import moment
from dashboard.charts.replay import plot_replay
from dashboard.charts.time import time_axis
from tests.core.scaling.scenarios import START, policy, replayed


def shading(values, span=None):
    result = replayed(values, policy(max=2))
    return Figure(plot_replay(result, result, span=span)).data[-1]


def test_an_overload_is_shaded_from_its_first_second_to_its_last():
    band = shading([100, 100, 500, 500, 100])
    assert (band.name, np.nanmin(band.y)) == ("Overloaded", 0)
    assert (band.x[0], band.x[-1]) == ("2026-01-01T00:02:00", "2026-01-01T00:04:00")


def test_many_brief_overloads_become_a_strip_until_the_range_is_narrowed():
    spiky = ([100] * 19 + [500]) * 200
    assert np.nanmin(shading(spiky).y) > 500
    assert np.nanmin(shading(spiky, (0, 7200)).y) == 0


def test_a_trace_without_dates_is_told_in_days():
    assert moment(86_400 + 3_660) == "day 2, 01:01"
    assert time_axis(0, 20 * 86_400)["tickformat"] == "Day %-j"
    assert "tickformat" not in time_axis(START, START + 20 * 86_400)
