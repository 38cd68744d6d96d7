import numpy as np
import pytest

from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import TargetValue, Threshold
from core.scaling.diagnosis import findings
from core.scaling.overload import overload_by_cause
from tests.core.scaling.scenarios import check, policy, replayed

SURGE = [200] * 10 + [900] * 40


def found(result):
    return {finding.rule: finding for finding in findings(result)}


def test_a_calm_replay_has_no_findings():
    assert findings(replayed([200] * 60)) == ()


def test_flapping_names_the_times_and_a_setting_that_stops_it():
    finding = found(replayed([1000, 1080] * 60, policy(max=99, cooldown_s=30)))["flapping"]
    assert "Thu 01 Jan 00:02 UTC" in finding.message
    assert finding.fix == "threshold = 0.1 leaves 0 reversals."


def test_target_value_on_an_independent_signal_runs_away():
    result = replayed([80] * 60, kind="independent", capacity=None)
    assert "up to max" in found(result)["runaway"].message


def test_rounding_holds_a_small_count_up():
    finding = found(replayed([60] * 60))["held-up-by-rounding"]
    assert "With 2 instances it scales in only at or below 25" in finding.message


def test_one_stray_sample_is_told_from_a_real_step():
    assert "1 action" in found(replayed([200] * 9 + [390] + [200] * 9))["one-outlier"].message
    assert "one-outlier" not in found(replayed([200] * 9 + [390] * 10))


def test_overload_without_data_is_blind():
    instant = policy(check(instant=True))
    result = replayed([200] * 5 + [np.nan] * 5 + [900] * 20, instant, lag_s=120)
    assert "Overloaded for 2 min while a query had no data" in found(result)["blind"].message


@pytest.mark.parametrize(
    ("cause", "rules", "world"),
    [
        ("start-up", policy(), {"startup_s": 300}),
        ("max", policy(max=6), {}),
        ("no room", policy(), {"room": 6}),
        ("max_scale_up", policy(check(TargetValue(target=50, max_scale_up=1))), {}),
        ("cooldown", policy(cooldown_s=1800), {"initial": 8}),
        ("schedule", policy(schedule=Schedule(start="0 12 * * *", duration_s=60)), {}),
        ("not asked for", policy(), {"lag_s": 300}),
    ],
)
def test_overload_is_split_by_cause(cause, rules, world):
    result = replayed(SURGE, rules, **world)
    causes = overload_by_cause(result)
    assert next(iter(causes)) == cause
    assert sum(one.seconds for one in causes.values()) == result.scores.overload_seconds
    assert f"By cause: {cause} " in found(result)["waiting"].message


def test_a_check_that_never_wins_or_keeps_vetoing_is_named():
    rules = policy(check(), check(Threshold(lower_bound=1000, delta=1), "idle"))
    assert "idle never caused an action" in found(replayed(SURGE, rules))["never-voted"].message
    assert (
        "blocks a scale-down"
        in found(replayed([100] * 30, rules, initial=9))["never-voted"].message
    )


def test_a_count_outside_the_bounds_stays_while_votes_are_none():
    finding = found(replayed([1500] * 30, initial=30))["outside-the-bounds"]
    assert "stays at 30" in finding.message


def test_a_cooldown_that_outlasts_the_start_up_is_to_blame_for_the_wait():
    result = replayed([200] * 9 + [300] + [1000] * 40, policy(cooldown_s=900), startup_s=600)
    causes = overload_by_cause(result)
    assert causes["cooldown"].seconds > 800
    assert causes["start-up"].seconds <= 600


@pytest.mark.parametrize(("wait_s", "overshoots"), [(60, True), (89, False), (90, False)])
def test_overshoot_needs_a_wait_shorter_than_start_up_and_lag(wait_s, overshoots):
    result = replayed(SURGE, policy(max=99, cooldown_on_scale_up_s=wait_s), lag_s=30)
    assert ("overshoot" in found(result)) == overshoots
    assert (result.scores.peak_count > 18) == overshoots


def test_an_independent_signal_cannot_overshoot():
    rules = policy(max=999, cooldown_s=10)
    assert "overshoot" not in found(replayed([80] * 30, rules, "independent", None, lag_s=90))


def test_the_level_that_scales_in_is_rounded_down():
    result = replayed([112] * 60, policy(check(TargetValue(target=55))))
    assert "at or below 36.6," in found(result)["held-up-by-rounding"].message


def test_the_lag_before_the_first_sample_is_not_blindness():
    assert "blind" not in found(replayed([900] * 20, initial=2, lag_s=30))
