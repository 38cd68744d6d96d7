import numpy as np
from plotly.graph_objects import Figure

from core.scaling.coverage import coverage
from core.scaling.series import Series
from dashboard.charts.series_preview import POINTS, plot_series


def test_a_long_series_is_thinned_with_its_peak_and_its_gaps():
    times = np.delete(np.arange(100_000) * 60, slice(500, 600))
    values = np.ones(len(times))
    values[70_001], values[90_000:90_003] = 9, np.nan
    series = Series(name="<b>load</b>", times=times, values=values)
    covered = coverage(series)
    assert (covered.step_s, covered.empty) == (60, 3)
    assert np.diff(covered.gaps).ravel().tolist() == [101 * 60, 4 * 60]

    figure = Figure(plot_series(series, covered, covered.start, covered.end))
    drawn = np.asarray(figure.data[-1].y)
    assert len(drawn) < POINTS + 10
    assert (np.nanmax(drawn), np.isnan(drawn).sum()) == (9, 2)
    assert "<b>" not in figure.layout.yaxis.title.text


def test_dates_go_as_text_so_that_the_browser_does_not_shift_them():
    series = Series(name="load", times=np.array([1_767_225_600]), values=np.ones(1))
    figure = Figure(plot_series(series, coverage(series), *series.times[[0, 0]]))
    assert list(figure.data[-1].x) == ["2026-01-01T00:00:00"]


def test_only_real_samples_are_drawn_and_a_narrow_range_has_them_all():
    times, values = np.arange(20_000) * 3600, np.random.default_rng(0).random(20_000)
    series = Series(name="load", times=times, values=values)
    whole = Figure(plot_series(series, coverage(series), 0, times[-1])).data[-1]
    assert list(whole.y) == values[np.round(np.array(whole.x) * 24).astype(int)].tolist()
    narrow = Figure(plot_series(series, coverage(series), times[100], times[400])).data[-1]
    assert list(narrow.y) == values[100:401].tolist()
