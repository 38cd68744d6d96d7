"""The tuner's defaults on five public traces, judged on the held-out days."""

from functools import cache
from statistics import median

import numpy as np
import pytest

from core.controllers.nomad.strategies import TargetValue
from core.formats.metrics import read_metrics
from core.formats.metrics.series_names import pick_series
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from dashboard.cores import usable_cores
from tests.core.scaling.scenarios import check, policy
from tests.core.scaling.tuning.loads import waste_cut
from tests.support import public_data

TRACES = {
    "worldcup98_invocation_count.csv": "count",
    "nyc_taxi.csv": "value",
    "azure_vm_cpu_readings_month_aggregated_cpu_mem.csv": "cpu_usage",
    "Twitter_volume_AAPL.csv": "value",
    "elb_request_count_8c0756.csv": "value",
}
CURRENT = policy(check(TargetValue(target=70)), min=1, max=5000)


@cache
def tuned(name):
    series = pick_series(
        read_metrics(public_data(f"traces/{name}").read_bytes(), name), TRACES[name]
    )
    scaled = series.replace(values=series.values * 1400 / np.nanmedian(series.values))
    workload = Workload(signals=(Signal(series=scaled, kind="total", capacity=100),))
    return tune(CURRENT, workload, World(), TuningChoices(), threads=usable_cores())


@pytest.mark.parametrize("name", TRACES)
def test_the_risk_holds(name):
    before, after = tuned(name).baseline.holdout, tuned(name).recommended.holdout
    unserved = before.unserved_fraction
    assert after.unserved_fraction <= max(1.05 * unserved, unserved + 0.0001)
    assert after.overload_seconds <= 1.25 * before.overload_seconds


def test_the_median_trace_sheds_most_of_its_waste():
    assert median(waste_cut(tuned(name)) for name in TRACES) >= 0.55
