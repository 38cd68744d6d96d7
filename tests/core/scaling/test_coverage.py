"""Figures say what they cover: thinned exports, gaps, and a count for only part of the time."""

import numpy as np
import pytest

from core.decision import advice
from core.scaling.holding import prevailing_step_s
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.summary import headline
from core.scaling.timeline import prepare
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from sample_data import FILES
from tests.core.scaling.scenarios import START, policy, replayed, series
from tests.core.scaling.tuning.loads import judged
from tests.support import ROOT, public_data, setpoint, setpoint_json

DATA = ROOT / "tests" / "data" / "replay"
HOURS, MINUTES, DAY_S = [3600] * 20, [60] * 30, 86400
WEEK = 50 + 20 * np.sin(np.arange(7 * 288) / 46)


def unknown_s(steps):
    times = START + np.cumsum([0, *steps])
    load = Series(name="load", times=times, values=np.ones(len(times)))
    return prepare(Workload(signals=(Signal(series=load, kind="total"),))).whole.without_data_s


@pytest.mark.parametrize(
    ("steps", "expected_s"),
    [
        (HOURS + MINUTES, 0),
        (MINUTES + HOURS, 0),
        ([DAY_S] * 8 + HOURS + [300] * 50 + MINUTES + HOURS[:6] + MINUTES, 0),
        ([*HOURS, *MINUTES[:9], 3600, *MINUTES[:9]], 3600 - 301),
        ([*HOURS, DAY_S, *MINUTES], DAY_S - 7201),
        ([*MINUTES, DAY_S, *HOURS], DAY_S - 301),
        ([*MINUTES, 3600, 3600, 3600, *MINUTES], 3 * (3600 - 301)),
        ([3600, *MINUTES, 3600], 2 * (3600 - 301)),
    ],
)
def test_a_sample_holds_by_the_step_around_it_and_gaps_stay_gaps(steps, expected_s):
    assert unknown_s(steps) == expected_s


def test_the_prevailing_step_is_that_of_most_of_the_time():
    assert prevailing_step_s(np.cumsum(HOURS + MINUTES)) == 3600
    assert prevailing_step_s(np.cumsum([*MINUTES, DAY_S, *MINUTES])) == 60


def test_a_thinned_export_has_the_waste_of_either_step_alone():
    flags = "--kind", "total", "--count-column", "instances", "--capacity", 100
    said = setpoint_json("replay", FILES / "storefront.nomad", DATA / "mixed.csv", *flags)
    assert "in 28 days, and 41% of its bill is waste" in said["headline"]
    assert any(note.startswith("Demand is unknown for 2 h") for note in said["notes"])


def test_a_brief_gap_is_in_the_headline_if_it_could_hide_the_only_overload():
    flags = "--kind", "total", "--count-column", "instances", "--capacity", 1000
    said = setpoint_json("replay", FILES / "storefront.nomad", DATA / "mixed.csv", *flags)
    assert "never overloaded in the 28 days with demand (all but 2 h)" in said["headline"]


def test_a_count_for_one_week_of_a_public_trace():
    files = public_data("traces/cpu_utilization_asg_misconfiguration.csv"), DATA / "count_week.csv"
    flags = "--kind", "per-instance", "--count-column", "count_week", "--capacity", 80
    said = setpoint_json("replay", FILES / "search.nomad", *files, *flags)["headline"]
    assert "in the 7 days with demand (of 63 days recorded), and 32% of its bill" in said


def counted_for_a_week(weeks):
    cpu = Signal(series=series(np.tile(WEEK, weeks), 300), kind="per-instance", capacity=80)
    return Workload(signals=(cpu,), recorded_count=series([8] * len(WEEK), 300, "count"))


def test_time_without_demand_changes_no_share():
    week, month = (prepare(counted_for_a_week(weeks)) for weeks in (1, 4))
    cheaper = policy(max=9)
    short, long = (
        headline(replay(policy(), one, World()), replay(cheaper, one, World()))
        for one in (week, month)
    )
    assert long == short[:-1] + ", in the 7 days with demand (of 28 days recorded)."
    wastes = [replay(policy(), one, World()).scores.waste_share for one in (week, month)]
    assert wastes[1] == pytest.approx(wastes[0], rel=0.01)


def test_a_search_is_checked_and_projected_on_the_days_with_demand():
    choices = TuningChoices(candidates=200)
    loads = map(counted_for_a_week, (1, 4))
    week, month = (judged(tune(policy(), load, World(), choices), load) for load in loads)
    assert month.later
    assert month.saving.instance_hours == pytest.approx(week.saving.instance_hours, rel=0.05)
    assert "checked on the 51 h with demand (of 23 days recorded)" in advice.sentences(month)[-1]
    assert "with demand" not in " ".join(advice.sentences(week))


def test_a_headline_names_a_signal_that_is_missing_and_a_load_that_never_fits():
    signals = (
        Signal(series=series([200] * 60), kind="total", capacity=100),
        Signal(series=series([1] * 10 + [np.nan] * 50, name="memory"), kind="independent"),
    )
    result = replay(
        policy(), prepare(Workload(signals=signals, bindings=(("load", "load"),))), World()
    )
    assert "in 59 min (49 min of it with a signal missing)" in headline(result, result)
    result = replayed([5000] * 60)
    assert "is always overloaded in 59 min" in headline(result, result)


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ([0] * 60, "never above zero"),
        ([500], "known for only 1 s"),
        ([500] * 2 + [""] * 200, "known for only 2 min, and missing for 3.3 h"),
    ],
)
def test_a_gate_does_not_pass_on_nothing(values, why, tmp_path):
    rows = "".join(f"{START + 60 * n},{value}\n" for n, value in enumerate(values))
    (path := tmp_path / "load.csv").write_text(f"time,load\n{rows}")
    flags = "--kind", "total", "--capacity", 100, "--fail-if", "unserved_fraction>0.001"
    result = setpoint("replay", FILES / "storefront.nomad", path, *flags)
    assert result.exit_code == 2
    assert why in " ".join(result.stderr.split())
