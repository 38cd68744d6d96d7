import numpy as np
import pytest

from core.scaling.curves import POINTS, check_curves
from core.scaling.overload import overloads
from tests.core.scaling.scenarios import policy, replayed


@pytest.fixture(scope="module")
def result():
    load = np.random.default_rng(1).gamma(4, 150, 3000)
    load[1000:1100] = np.nan
    return replayed(load, policy(cooldown_s=100), startup_s=25)


def every_second(result, first, stop):
    seconds = np.arange(first, stop)
    demand = result.timeline.grid.demand[0, result.timeline.segments_at(seconds)]
    return seconds, demand, result.serving_at(seconds)


@pytest.mark.parametrize("span", [(0, 179_941), (50_017, 90_003)])
def test_a_thinned_metric_has_the_extremes_of_every_second(result, span):
    seconds, demand, serving = every_second(result, *span)
    bounds = np.linspace(*span, POINTS // 2, endpoint=False).astype(int) - seconds[0]
    drawn = check_curves(result, 0, *span).metric.values.reshape(-1, 2)
    for pick in (np.fmin, np.fmax):
        np.testing.assert_array_equal(pick(*drawn.T), pick.reduceat(demand / serving, bounds))


@pytest.mark.parametrize("span", [(0, 1), (59_017, 67_003), (179_000, 179_941)])
def test_a_narrow_range_has_every_step(result, span):
    seconds, demand, serving = every_second(result, *span)
    curves = check_curves(result, 0, *span)
    for curve, values in ((curves.demand, demand), (curves.metric, demand / serving)):
        assert (curve.is_exact, *curve.seconds[[0, -1]]) == (True, *span)
        held = curve.values[np.searchsorted(curve.seconds, seconds, side="right") - 1]
        np.testing.assert_array_equal(held, values)


def test_overloads_are_the_unbroken_runs_of_overloaded_seconds(result):
    seconds, demand, serving = every_second(result, 5_017, 170_003)
    changes = np.flatnonzero(np.diff(demand > 100 * serving, prepend=False, append=False))
    runs = np.column_stack(overloads(result, 5_017, 170_003))
    assert len(runs) > 100
    assert runs.ravel().tolist() == (changes + seconds[0]).tolist()
