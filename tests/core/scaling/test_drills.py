import numpy as np
import pytest

from core.controllers.nomad.strategies import TargetValue, Threshold
from core.scaling.changes import apply_settings, brakes, loosened_limits
from core.scaling.drills import drills, table
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import check, policy, series
from tests.core.scaling.tuning.loads import daily, load

TODAY = policy(check(TargetValue(target=70)), min=1, max=40)
STEADY = load(np.full(600, 1400.0))


def drilled(settings, workload=STEADY, today=TODAY, world=None):
    timeline, world = prepare(workload), world or World()
    both = (replay(one, timeline, world) for one in (today, apply_settings(today, settings)))
    return {drill.key: drill for drill in drills(*both)}


def percentages(values):
    signal = Signal(series=series(values, unit="%"), kind="per-instance", capacity=90)
    return Workload(signals=(signal,), recorded_count=20)


def test_a_policy_does_no_worse_than_itself():
    found = drilled({}, load(daily()))
    assert [drill.result for drill in found.values()] == ["as safe"] * 6
    header, rows = table(list(found.values()), differs=False)
    assert {len(row) for row in rows} == {len(header)}


def test_the_surge_meets_the_cooldown_of_a_scale_down_and_ignores_max():
    # Down 30 s into the dip, up at the first evaluation after 5 min, and 60 s to start.
    assert drilled({})["surge"].pair.current.longest_overload_seconds == 30 + 310 + 60 - 60


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"cooldown": "5m10s"}, ""),
        ({"cooldown": "5m20s"}, "overloaded for 6 min on end (today: 5.7 min)"),
        ({"check.load.max_scale_up": "1"}, "has not caught up after 3 h"),
        ({"check.load.target": "95"}, ""),
    ],
)
def test_more_than_one_evaluation_slower_in_the_surge_is_a_setback(settings, said):
    setback = drilled(settings)["surge"].setback
    assert said in setback
    assert bool(setback) == bool(said)


def test_under_a_ceiling_a_higher_target_climbs_more_slowly():
    workload = percentages(np.full(600, 70.0))
    assert drilled({"check.load.target": "85"}, workload)["surge"].setback
    quicker = {"check.load.target": "85", "cooldown": "1m"}
    assert not drilled(quicker, workload)["surge"].setback


def test_blunting_the_dip_does_not_hide_a_slower_climb():
    workload, today = (
        percentages(np.full(600, 60.0)),
        apply_settings(TODAY, {"check.load.target": "60", "cooldown": "2m"}),
    )
    surge = drilled({"check.load.target": "69", "check.load.max_scale_down": "1"}, workload, today)[
        "surge"
    ]
    assert surge.setback
    assert "dip" not in surge.detail


def test_a_raised_min_is_dear_when_traffic_falls():
    found = drilled({"min": "18", "check.load.target": "90"})
    assert "costs 157% more than today’s policy, since min is 18" in found["less_traffic"].setback
    assert found["less_traffic"].result == "much dearer"


def test_three_times_the_traffic_starts_and_ends_with_instances_to_match():
    was, _ = drilled({}, percentages(np.full(600, 70.0)))["more_traffic"].pair
    assert (was.peak_count, was.overload_seconds) == (60, 0)


def test_a_third_of_the_instances_is_rounded_up_and_lost_at_the_peak():
    values = np.full(600, 1400.0)
    values[300:302] = 1500
    was, now = drilled({"min": "23"}, load(values))["lost_instances"].pair
    assert was.unserved_fraction == pytest.approx(200 / 1500, abs=0.02)
    assert (was.overload_seconds, now.overload_seconds) == (120, 0)


def test_an_outage_is_scored_on_the_true_demand_and_a_slow_start_adds_risk():
    ramps = load(1000 + 30 * (np.arange(4320) % 70))
    tight = policy(check(TargetValue(target=95)), max=40, cooldown_s=60)
    recorded, found = replay(tight, prepare(ramps), World()).scores, drilled({}, ramps, tight)
    for key in ("metrics_outage", "slow_startup"):
        scores = found[key].pair.current
        assert scores.unserved_fraction > recorded.unserved_fraction
        assert scores.floor_instance_hours == recorded.floor_instance_hours


STEPS = policy(
    check(Threshold(lower_bound=70, delta=4), "up"),
    check(Threshold(upper_bound=30, delta=-2), "down"),
    check(TargetValue(target=70, max_scale_up=5), "load"),
    max=40,
)


@pytest.mark.parametrize(
    ("settings", "braking", "looser"),
    [
        ({"cooldown": "6m"}, ["cooldown"], []),
        ({"cooldown": "1m", "cooldown_on_scale_up": "5m"}, [], []),
        ({"cooldown_on_scale_up": "6m"}, ["cooldown_on_scale_up"], []),
        ({"check.up.delta": "3", "check.down.delta": "-3"}, ["check.up.delta"], []),
        ({"check.up.delta": "", "check.up.percentage": "50"}, [], []),
        ({"check.load.max_scale_up": "4", "max": "50"}, ["check.load.max_scale_up"], ["max"]),
        ({"check.load.max_scale_up": ""}, [], ["check.load.max_scale_up"]),
        ({"check.load.target": "90", "check.load.max_scale_down": "1"}, [], []),
    ],
)
def test_brakes_and_loosened_limits_are_told_from_other_changes(settings, braking, looser):
    changed = apply_settings(STEPS, settings)
    assert [change.name for change in brakes(STEPS, changed)] == braking
    assert [change.name for change in loosened_limits(STEPS, changed)] == looser
