"""Inputs far from the usual give the right answer, or a refusal that names the cause."""

import numpy as np
import pytest
from pydantic import ValidationError

from core.controllers.nomad import findings
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import TargetValue, Threshold
from core.errors import InputError
from core.scaling.explain import explain
from core.scaling.summary import caveats
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import START, check, policy, replayed, series

DAY = 86400


def test_a_window_of_days_sees_across_a_gap_until_the_point_leaves_it():
    rules = policy(check(query_window_s=20 * DAY), evaluation_interval_s=1)
    result = replayed([200, *[np.nan] * (30 * 1440)], rules)
    assert explain(result, 20 * DAY + 59).checks[0].figures[0] == ("Value", "50")
    assert explain(result, 20 * DAY + 60).outcome == "no data"
    assert result.scores.actions == 0


def test_a_threshold_over_days_fires_in_the_second_that_its_trigger_is_met():
    band = Threshold(lower_bound=70, value=9, within_bounds_trigger=DAY)
    rules = policy(check(band, query_window_s=5 * DAY), evaluation_interval_s=1)
    result = replayed([10, 90] * 3 * 1440, rules, kind="independent")
    assert result.events.tolist() == [[2 * DAY - 1, 1, 9]]


def test_an_instant_query_shares_points_as_a_window_of_a_minute_whatever_it_was_before():
    first = check(name="a", query="q", instant=True, query_window_s=300)
    rules = policy(first, check(Threshold(lower_bound=0, delta=1), "b", query="q"))
    assert (
        dict(explain(replayed([200] * 5, rules), 120).checks[1].figures)["Points within bounds"]
        == 1
    )


def test_a_schedule_of_every_minute_is_followed_for_years_and_refused_for_decades():
    schedule = Schedule(start="* * * * *", duration_s=30)
    assert len(schedule.toggles(START, START + 730 * DAY)) == 2 * 730 * 1440 + 1
    with pytest.raises(InputError, match="fires more than 3,000,000 times"):
        schedule.toggles(START, START + 40 * 365 * DAY)


@pytest.mark.parametrize("level", [{"capacity": 1e306}, {"capacity": 5e-324}, {"ceiling": 5e-324}])
def test_levels_that_would_overflow_a_score_are_refused(level):
    with pytest.raises(ValidationError, match=next(iter(level))):
        Signal(series=series([1]), kind="total", **level)


def test_a_price_that_would_overflow_the_cost_is_refused():
    with pytest.raises(ValidationError, match="price"):
        World(price=1e308)


def test_demand_that_overflows_is_not_taken_for_a_gap():
    signal = Signal(series=series([1, 1e308]), kind="per-instance")
    with pytest.raises(InputError, match="too large"):
        prepare(Workload(signals=(signal,), recorded_count=9))


def test_negative_load_is_pointed_out():
    assert "below zero in 2 samples" in caveats(replayed([200, -1, -1]).timeline)[0]


def test_never_is_not_said_of_actions_that_were_not_looked_at(monkeypatch):
    late = check(Threshold(lower_bound=150, value=20), "late", group="all")
    rules = policy(check(TargetValue(target=50, max_scale_up=1), group="all"), late, cooldown_s=10)
    result = replayed([200, 250, 200, 250, 200, 2000, 2000, 2000], rules)
    assert 20 in result.events[:, 2]
    monkeypatch.setattr(findings, "_MOST_VOTES", 4)
    assert "never-voted" not in [finding.rule for finding in findings.findings(result)]
