from fractions import Fraction

import numpy as np
import pytest

from core.controllers.nomad.strategies import PassThrough, TargetValue, Threshold
from core.errors import InputError
from core.formats.metrics import read_metrics
from core.formats.options import ReadOptions
from core.scaling.doubts import confirmed, doubts
from core.scaling.mending import Mend, format_factor, mended, parse_factor
from core.scaling.world import Signal, Workload
from tests.core.scaling.scenarios import check, policy, series
from tests.support import public_data

MINUTES = np.arange(1440)
DAY = (1 + 0.5 * np.sin(MINUTES / 229)) * np.random.default_rng(0).normal(1, 0.04, len(MINUTES))
COUNTER = np.cumsum(60 * 400 * DAY)
WITH_RESETS = np.concatenate([np.cumsum(part) for part in np.split(60 * 400 * DAY, 12)])


def asked(values, kind="total", target=50, capacity=None, count=None, most=20, **about):
    strategy = TargetValue(target=target) if isinstance(target, int | float) else target
    signal = Signal(series=series(values, **about), kind=kind, capacity=capacity)
    workload = Workload(signals=(signal,), recorded_count=count)
    return next(iter(doubts(policy(check(strategy), max=most), workload)), None)


@pytest.mark.parametrize(
    "case",
    [
        {"values": COUNTER},
        {"values": COUNTER, "most": 10**6},
        {"values": COUNTER[:20]},
        {"values": COUNTER / 5000},
        {"values": WITH_RESETS / 500},
        {"values": np.cumsum(np.random.default_rng(1).poisson(6, 1440))},
        {"values": np.cumsum(0.05 * DAY), "kind": "per-instance"},
        {"values": WITH_RESETS},
        {"values": np.where(MINUTES % 50, COUNTER, np.nan)},
        {"values": np.repeat(COUNTER[::2], 2)},
        {"values": 24_000 * MINUTES},
        {"values": COUNTER / 1000, "kind": "per-instance", "target": 0.7},
        {"values": COUNTER, "kind": "independent", "target": PassThrough()},
        {"values": MINUTES // 7, "name": 'jobs_total{queue="mail"}'},
    ],
)
def test_a_counter_is_asked_about(case):
    assert asked(**case).cause == "counter"


@pytest.mark.parametrize(
    ("case", "factor"),
    [
        ({"values": 0.6 * DAY, "kind": "per-instance", "target": 60}, "100"),
        (
            {
                "values": 0.6 * DAY,
                "kind": "independent",
                "target": Threshold(lower_bound=85, delta=1),
            },
            "100",
        ),
        ({"values": 50 * DAY, "unit": "%", "target": 0.7}, "0.01"),
        ({"values": 10 * DAY, "kind": "per-instance", "target": 0.7}, "0.01"),
        ({"values": 180 * DAY, "kind": "independent", "target": 0.25}, "0.001"),
        ({"values": 0.2 * DAY, "kind": "independent", "target": 250}, "1000"),
        ({"values": 4e8 * DAY, "kind": "independent", "target": 512}, "1/1048576"),
        ({"values": 400 * DAY, "kind": "per-instance", "target": 5e8}, "1000000"),
        ({"values": 600 * DAY, "kind": "per-instance", "target": 60}, "0.1"),
        ({"values": 8e7 * DAY, "target": 10}, "0.000001"),
        ({"values": 60 * 400 * DAY, "count": 8}, "1/60"),
    ],
)
def test_another_unit_is_asked_about_and_an_offered_factor_mends_it(case, factor):
    doubt = asked(**case)
    assert doubt.cause == "scale"
    assert factor in [choice.value for choice in doubt.choices]
    assert (
        asked(**case | {"values": case["values"] * float(parse_factor(factor)), "unit": ""}) is None
    )


@pytest.mark.parametrize(
    "case",
    [
        {"values": np.linspace(0, 1000, 2880)},
        {"values": np.linspace(100, 8000, 60)},
        {"values": np.linspace(100, 3000, 700).round()},
        {"values": np.linspace(100, 3000, 700).round(1)},
        {"values": np.linspace(100, 3000, 700) + np.random.default_rng(2).normal(0, 0.7, 700)},
        {"values": np.geomspace(100, 5000, 400).round()},
        {"values": 1000 - 900 * np.cos(MINUTES / 460)},
        {"values": (1000 - 900 * np.cos(MINUTES / 460)).round(1)},
        {"values": np.geomspace(1, 5000, 300).round()},
        {"values": np.linspace(5, 100, 120), "kind": "per-instance"},
        {"values": np.linspace(0, 900, 200), "name": "rate(http_requests_total[1m])"},
        {"values": np.tile(np.linspace(50, 900, 100), 30)},
        {"values": np.repeat([100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600], 20)},
        {"values": np.linspace(20, 95, 500), "kind": "independent"},
        {"values": 2 * DAY, "target": 300},
        {"values": 3 * DAY, "kind": "per-instance", "target": 70},
        {"values": 0.2 * DAY, "kind": "per-instance", "target": 70, "unit": "%"},
        {"values": 0.02 * DAY, "kind": "per-instance", "target": 0.7},
        {"values": 5 * DAY, "target": 0.7},
        {"values": 90_000 * DAY, "most": 3000},
        {"values": 3000 * DAY, "most": 5},
        {"values": MINUTES % 2, "kind": "independent", "target": 10},
        {"values": 900 * DAY, "kind": "independent", "target": Threshold(upper_bound=1, delta=-1)},
        {"values": np.zeros(50)},
    ],
)
def test_ordinary_load_is_not_asked_about(case):
    assert asked(**case) is None


@pytest.mark.parametrize("folder", ["traces", "advice"])
def test_no_public_trace_is_asked_about(folder):
    for path in sorted(public_data(folder).iterdir()):
        if path.name.startswith("AzureLLM"):
            options = ReadOptions(bin_s=60)
        else:
            options = ReadOptions(step_s=300 if "google" in path.name else None, duplicates="mean")
        for one in read_metrics(path.read_bytes(), path.name, options):
            typical = np.median(one.values[one.values > 0]) if (one.values > 0).any() else 1
            for kind, instances in [
                ("total", 1),
                ("total", 14),
                ("total", 100),
                ("per-instance", 1),
            ]:
                target = float(typical / instances)
                assert not asked(one.values, kind, target, name=one.name), (path.name, one.name)


def test_a_capacity_in_another_unit_than_the_target_is_asked_about():
    assert asked(0.6 * DAY, "per-instance", 0.7, capacity=80).cause == "capacity"
    assert asked(60 * DAY, "per-instance", 60, capacity=0.8).cause == "capacity"
    assert asked(60 * DAY, "per-instance", 20, capacity=100) is None


def test_a_confirmation_holds_for_that_series_and_that_target_alone():
    workload = Workload(signals=(Signal(series=series(0.6 * DAY), kind="independent"),))
    (doubt,) = doubts(policy(), workload)
    answered = workload.with_series(confirmed(workload.signals[0].series, doubt))
    assert not doubts(policy(cooldown_s=60), answered)
    assert doubts(policy(check(TargetValue(target=900))), answered)
    assert doubts(policy(), answered.refreshed((series(0.5 * DAY),)))


def rate(values):
    taken = mended(series(values, step_s=10), Mend(rate=True))
    return dict(
        zip((taken.times - taken.times[0] + 10).tolist(), taken.values.tolist(), strict=True)
    )


def test_a_rate_counts_on_from_zero_after_a_reset():
    assert rate([100, 150, 210, 40, 90]) == {10: 5, 20: 6, 30: 4, 40: 5}


def test_one_restart_within_a_sum_of_counters_is_no_spike():
    assert rate([9000, 9050, 9110, 6000, 6050]) == {10: 5, 20: 6, 40: 5}


def test_a_rate_keeps_empty_samples_empty():
    assert rate([0, 50, np.nan, 150]) == pytest.approx({10: 5, 20: np.nan, 30: 5}, nan_ok=True)


@pytest.mark.parametrize(("values", "words"), [(DAY, "not a counter"), ([5], "under two values")])
def test_what_has_no_rate_is_refused(values, words):
    with pytest.raises(InputError, match=words):
        rate(values)


def test_scaling_gives_the_numbers_that_a_file_in_that_unit_would_hold():
    assert mended(series([70, 0, 57]), Mend(scale=Fraction(1, 100))).values.tolist() == [
        0.7,
        0,
        0.57,
    ]
    assert mended(series([0.07, 0.57]), Mend(scale=Fraction(100))).values.tolist() == [7, 57]


@pytest.mark.parametrize("text", ["100", "0.001", "1/60", "1/1048576"])
def test_a_factor_is_written_as_it_is_read(text):
    assert format_factor(parse_factor(text)) == text


@pytest.mark.parametrize("text", ["0", "-1", "nan", "inf", "1/0", "1e999999999", "", "1/2/3", "x"])
def test_an_unusable_factor_is_refused(text):
    with pytest.raises(InputError, match="not a factor"):
        parse_factor(text)
