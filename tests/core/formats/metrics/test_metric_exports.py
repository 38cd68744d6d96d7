"""Every sample export gives its expected outcome, and every public trace loads or asks."""

import gzip
import json

import numpy as np
import pytest

from core.errors import InputError, Question
from core.formats.metrics import read_metrics
from core.formats.metrics.series_names import pick_series
from core.formats.options import ReadOptions
from tests.support import INPUTS, public_data

EXPORTS = INPUTS / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text())
LOADING = [name for name, case in EXPECTED.items() if case["outcome"] == "load"]
OPEN = {
    "ask_day_month_ambiguous.csv": (["04/03/2024", "4 March", "3 April"], {"day_first": True}),
    "ask_local_time_dst.csv": (
        ["02:00 and 02:30", "2024-10-27", "twice", "clocks go back", "time zone"],
        {"timezone": "Europe/Berlin"},
    ),
    "ask_two_series.json": (['job="api"', 'job="web"', "one is needed"], {}),
    "refuse_duplicate_timestamps.csv": (
        ["2024-03-04T10:00:00Z", "twice", "774 and 310", "lines 22 and 23"],
        None,
    ),
    "refuse_header_only.csv": (["a header but no data rows"], None),
}


def read(path, **options):
    return read_metrics(path.read_bytes(), path.name, ReadOptions(**options))


def assert_holds(series, case):
    filled = ~np.isnan(series.values)
    assert series.times[filled].tolist() == case["epoch_seconds"]
    assert series.values[filled].tolist() == case["values"]
    assert (~filled).sum() == case.get("missing_cells", 0)


def test_every_export_has_a_test():
    assert {*LOADING, *OPEN} == set(EXPECTED)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", LOADING)
def test_an_export_loads(name, pack):
    case = EXPECTED[name]
    found = read_metrics(pack((EXPORTS / name).read_bytes()), name)
    series = pick_series(found, case["value_column"])
    assert_holds(series, case)
    assert series.name == case.get("series_name", case["value_column"])
    assert series.unit == case.get("unit", "")
    assert series.zone_assumed == ("assumes_timezone" in case)
    assert [one.name for one in found if one is not series] == case.get("other_columns", [])


@pytest.mark.parametrize("name", OPEN)
def test_an_export_asks_or_is_refused(name):
    case, (words, answer) = EXPECTED[name], OPEN[name]
    with pytest.raises(InputError) as raised:
        pick_series(read(EXPORTS / name), None)
    assert all(word in str(raised.value) for word in words)
    if answer is not None:
        assert raised.value.problems[0].cause == case["cause"]
        column = None if answer else case["after_answer"]["answer"]
        assert_holds(pick_series(read(EXPORTS / name, **answer), column), case["after_answer"])


@pytest.mark.parametrize(
    ("name", "rows", "step_s", "answer"),
    [
        ("Twitter_volume_AAPL", 15902, 300, {}),
        ("azure_vm_cpu_readings_month_aggregated_cpu_mem", 8640, 300, {}),
        ("cpu_utilization_asg_misconfiguration", 18050, 300, {}),
        ("elb_request_count_8c0756", 4032, 300, {}),
        ("nyc_taxi", 10320, 1800, {}),
        ("worldcup98_invocation_count", 125300, 60, {}),
        ("AzureLLMInferenceTrace_conv", 60, 60, {"bin_s": "1m"}),
        ("ec2_network_in_5abac7", 4719, 300, {"duplicates": "mean"}),
        ("google2019_instance_usage_grouped_300_seconds_month", 8064, 300, {"step_s": "5m"}),
    ],
)
def test_a_public_trace_loads_or_asks_the_right_question(name, rows, step_s, answer):
    path = public_data(f"traces/{name}.csv")
    if answer:
        with pytest.raises(InputError) as raised:
            read(path)
        [question] = raised.value.problems
        assert isinstance(question, Question)
        assert [question.option] == list(answer)
    series = read(path, **answer)[0]
    assert (len(series.times), series.step_s) == (rows, step_s)
