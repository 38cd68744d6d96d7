"""Follow each finding's advice to the letter, and see that it does what it says."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import PassThrough, TargetValue, Threshold
from core.scaling.changes import apply_settings
from core.scaling.diagnosis import findings
from core.scaling.overload import overload_by_cause
from core.scaling.replay import replay
from core.scaling.score_words import bill_change, side_by_side
from core.scaling.timeline import prepare
from tests.core.scaling.scenarios import check, policy, random_scenario, replayed

SURGE = [200] * 10 + [900] * 40


def found(result):
    return {finding.rule: finding for finding in findings(result)}


def advised(finding):
    """Each `setting = value` of the fix, under the name that `--set` takes."""
    owner = f"check.{finding.check}." if finding.check else ""
    pairs = re.findall(r"(\w+) = ([\w.+-]*\w)", finding.fix)
    return [{owner + setting: value} for setting, value in pairs]


def following(result, changes):
    return replay(apply_settings(result.policy, changes), result.timeline, result.world)


def check_promises(result):
    for finding in findings(result):
        for changes in advised(finding):
            after = following(result, changes)
            if finding.rule in ("waiting", "blind"):
                left = side_by_side("overload_seconds", after.scores, result.scores)[0]
                assert f"leaves {left} of overload".replace("none of", "no") in finding.fix
                assert after.scores.overload_seconds < result.scores.overload_seconds
            elif finding.rule == "flapping":
                assert f"leaves {after.scores.reversals:,} reversal" in finding.fix
                assert after.scores.reversals < result.scores.reversals
            elif finding.rule == "held-up-by-rounding":
                assert bill_change(result.scores, after.scores) in finding.fix
                assert after.scores.compared_hours < result.scores.compared_hours
            else:
                left = [(one.rule, one.check) for one in findings(after)]
                assert (finding.rule, finding.check) not in left


@settings(max_examples=300)
@given(st.integers(0, 2**32).map(random_scenario))
def test_every_advised_setting_does_what_is_promised(scenario):
    rules, workload, world = scenario
    check_promises(replay(rules, prepare(workload, world.hold_s), world))


@pytest.mark.parametrize(
    ("rules", "world", "setting"),
    [
        (policy(), {"startup_s": 300}, "min"),
        (policy(max=6), {}, "max"),
        (policy(check(TargetValue(target=50, max_scale_up=1))), {}, "max_scale_up"),
        (policy(cooldown_s=1800), {"initial": 8}, "cooldown"),
        (policy(cooldown_on_scale_up_s=1800), {"initial": 2}, "cooldown_on_scale_up"),
        (policy(check(TargetValue(target=130))), {}, "target"),
    ],
)
def test_overload_gets_the_setting_that_stands_in_the_way(rules, world, setting):
    result = replayed(SURGE, rules, **world)
    assert found(result)["waiting"].fix.startswith(f"{setting} = ")
    check_promises(result)


@pytest.mark.parametrize(
    "rule",
    [
        check(),
        check(source="nomad-apm"),
        check(query_window_offset_s=45),
        check(source="datadog", query_window_s=300),
        check(Threshold(lower_bound=60, percentage=400), query_window_s=120),
    ],
)
def test_the_advised_wait_ends_an_overshoot(rule):
    result = replayed(SURGE, policy(rule, max=500, cooldown_s=20), lag_s=40, initial=4)
    (changes,) = advised(found(result)["overshoot"])
    after = following(result, changes)
    assert "overshoot" not in found(after)
    assert after.scores.peak_count <= 20 < result.scores.peak_count


def test_either_advice_lets_a_starved_threshold_fire():
    band = check(Threshold(lower_bound=100, delta=1, within_bounds_trigger=30), source="datadog")
    result = replayed([200] * 60, policy(band), "independent", None)
    both = advised(found(result)["too-few-points"])
    assert [bool(following(result, changes).scores.actions) for changes in both] == [True, True]


def test_a_higher_target_is_advised_only_where_it_is_safe():
    result = replayed([60] * 60)
    (changes,) = advised(found(result)["held-up-by-rounding"])
    assert "held-up-by-rounding" not in found(following(result, changes))
    assert not advised(found(replayed([60] * 60, capacity=55))["held-up-by-rounding"])


def test_room_and_a_wider_schedule_end_the_wait_for_them():
    noon = policy(schedule=Schedule(start="0 12 * * *", duration_s=60))
    assert "Add hosts" in found(replayed(SURGE, room=6))["waiting"].fix
    assert "Widen the schedule" in found(replayed(SURGE, noon))["waiting"].fix
    assert not {"no room", "schedule"} & overload_by_cause(replayed(SURGE, room=18)).keys()


def test_a_higher_min_ends_the_blindness_of_zero_instances():
    result = replayed([0] * 10 + [300] * 30, policy(min=0), initial=2)
    (changes,) = advised(found(result)["blind"])
    assert "blind" not in found(following(result, changes))


def test_averaging_ends_an_outlier():
    spike = [200] * 9 + [390] + [200] * 9
    assert "average over a few samples" in found(replayed(spike))["one-outlier"].fix
    assert "one-outlier" not in found(replayed(np.convolve(spike, [1 / 3] * 3, "valid")))


def test_pass_through_ends_a_runaway():
    assert "pass-through" in found(replayed([80] * 60, kind="independent"))["runaway"].fix
    after = replayed([8] * 60, policy(check(PassThrough())), kind="independent")
    assert after.scores.peak_count == 8


def test_one_group_ends_a_veto():
    checks = check(), check(Threshold(lower_bound=1000, delta=1), "idle")
    assert "one group" in found(replayed([100] * 30, policy(*checks), initial=9))["never-voted"].fix
    grouped = policy(*(one.replace(group="load") for one in checks))
    assert replayed([100] * 30, grouped, initial=9).events[:, 2].tolist() == [2]


def test_removal_is_advised_only_for_a_check_that_changes_nothing():
    rules = policy(check(), check(Threshold(lower_bound=1000, delta=1), "idle"))
    assert "Removing it changes no action" in found(replayed(SURGE, rules))["never-voted"].fix
    brief_dip = [900] * 50 + [200] * 2 + [900] * 8
    assert "Removing" not in found(replayed(brief_dip, rules))["never-voted"].fix


def test_a_count_within_the_bounds_stays_within_them():
    assert "into its bounds" in found(replayed([1500] * 30, initial=30))["outside-the-bounds"].fix
    assert "outside-the-bounds" not in found(replayed([1500] * 30, initial=20))
