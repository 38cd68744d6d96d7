import math

import numpy as np
import pytest

from core.errors import InputError
from core.scaling.calibration import agreement, best_fit, recorded_counts
from core.scaling.curves import POINTS, thinned
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.summary import caveats
from core.scaling.timeline import ceiling_of, prepare
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import policy, replayed, series


def workload(one, kind="total", count=None, **settings):
    return Workload(signals=(Signal(series=one, kind=kind, **settings),), recorded_count=count)


@pytest.mark.parametrize(("step_s", "hold_s"), [(10, 300), (600, 1200)])
def test_the_default_hold_is_five_minutes_or_two_steps(step_s, hold_s):
    times = np.array([0, step_s, 2 * step_s, 3 * step_s, 10_000])
    timeline = prepare(workload(Series(name="m", times=times, values=np.ones(5))))
    assert timeline.whole.without_data_s == 10_000 - 3 * step_s - hold_s - 1


@pytest.mark.parametrize(
    ("values", "unit", "kind", "ceiling"),
    [
        ([50, 100], "%", "per-instance", 100),
        ([50, 101], "%", "per-instance", math.inf),
        ([50, 100], "", "per-instance", math.inf),
        ([50, 100], "%", "total", math.inf),
    ],
)
def test_the_default_ceiling(values, unit, kind, ceiling):
    assert ceiling_of(Signal(series=series(values, unit=unit), kind=kind)) == ceiling


def test_a_recording_at_its_ceiling_is_pointed_out():
    timeline = prepare(workload(series([50, 100], unit="%"), "per-instance", 4, capacity=80))
    assert "True demand was higher" in caveats(timeline)[0]


@pytest.mark.parametrize(
    ("values", "count", "world", "initial"),
    [
        ([np.nan, 201], None, {}, 5),
        ([1e300, 1], None, {}, 20),
        ([200, 200], series([np.nan, 7]), {}, 7),
        ([200, 200], 99, {}, 20),
        ([200, 200], None, {"room": 3}, 3),
        ([200, 200], None, {"initial": 30}, 30),
    ],
)
def test_the_initial_count(values, count, world, initial):
    result = replay(policy(), prepare(workload(series(values), count=count)), World(**world))
    assert result.history["running"][0] == initial


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (workload(series([np.nan, np.inf])), "no value at all"),
        (workload(series([50]), "per-instance"), "needs the count that was running"),
        (workload(series([50]), "per-instance", series([0])), "recorded count is above zero"),
        (
            workload(series([50]), "per-instance", series([np.nan, 3], step_s=86400)),
            "runs from 2026-01-01T00:00Z to 2026-01-01T00:00Z, and the count from .* to 2026-01-02",
        ),
        (workload(series([1e300]), capacity=1), "over a billion instances"),
        (workload(series([1, 1], step_s=60 * 365 * 86400)), "limit is 50 years"),
    ],
)
def test_unusable_signals_are_refused(refused, words):
    with pytest.raises(InputError, match=words):
        prepare(refused)


def test_calibration_recovers_the_world_that_made_the_counts():
    load = 1000 + 500 * np.sin(np.arange(600) / 20) + 90 * np.sin(np.arange(600) * 1.7)
    truth = replayed(load, policy(max=99), startup_s=120, lag_s=45)
    counts = series(truth.serving_at(np.arange(0, 35_940, 5)), step_s=5)
    guess = replay(truth.policy, prepare(workload(series(load), count=counts)), World())
    recorded = recorded_counts(guess)
    assert agreement(guess, *recorded).mean_error > 0.1
    best = best_fit(guess, *recorded)
    assert (best.startup_s, best.lag_s, best.mean_error) == (120, 45, 0)


def test_thinning_keeps_peaks_troughs_gaps_and_long_steps():
    seconds = np.append(np.arange(50_000), 100_000)
    values = np.full(len(seconds), 5.0)
    values[[777, 30_001, -2]] = 99, -3, 7
    values[10_000:12_000] = np.nan
    curve = thinned(seconds, values, 0, 100_001)
    assert len(curve.values) == POINTS
    assert (np.nanmax(curve.values), np.nanmin(curve.values)) == (99, -3)
    assert np.isnan(np.interp(11_000, curve.seconds, curve.values))
    assert np.interp(75_000, curve.seconds, curve.values) == 7
