"""A search starts from the user's edits, and says when a pick takes one back."""

import numpy as np

from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import FixedValue
from core.decision import advice
from core.decision.judge import judge_recommendation, search_for, with_recommendation
from core.scaling.changes import apply_settings
from core.scaling.policy import PolicySource
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.heatmap import heat_map
from core.scaling.world import Signal, Workload
from core.workspace import Service, Workspace
from tests.core.scaling.scenarios import check, policy, series
from tests.core.scaling.tuning.loads import headline

LOAD = 1500 + 900 * np.sin(np.arange(4 * 1440) / 229)
WORKLOAD = Workload(signals=(Signal(series=series(LOAD), kind="total", capacity=100),))
CURRENT = policy(max=15)
ROOMY = policy(max=60)


def held(candidate, current=CURRENT, **choices):
    service = Service(
        source=PolicySource(file_name="web.hcl", content=b""),
        current=current,
        candidate=candidate,
        workload=WORKLOAD,
        tuning_choices=TuningChoices(candidates=300, **choices),
    )
    return Workspace(services=(service,))


def tuned(candidate, current=CURRENT, **choices):
    return search_for(held(candidate, current, **choices))


def test_raising_max_as_advised_gives_a_pick_that_uses_it():
    assert "max (15) is too low for a peak that needs 24" in headline(tuned(CURRENT), WORKLOAD)
    tuning = tuned(CURRENT.replace(max=40))
    assert tuning.baseline.policy == CURRENT
    assert {trial.policy.max for trial in tuning.offers.values()} == {40}
    assert {tuning.policy_at(point).max for point in tuning.frontier} == {40}
    assert tuning.cheapest_safe.holdout.unserved_fraction < 0.001
    assert "started from your max = 40" in headline(tuning, WORKLOAD)


def test_searching_again_from_a_pick_does_not_ratchet():
    first = with_recommendation(held(CURRENT.replace(max=40)))
    assert first.service.candidate != first.service.hand_made == CURRENT.replace(max=40)
    assert search_for(first) == first.service.tuning


def test_a_pick_is_not_taken_for_an_edit_after_another_search_or_once_it_is_shipped():
    first = with_recommendation(held(ROOMY, ROOMY))
    pick, other = first.service.candidate, tuned(ROOMY, ROOMY, max_unserved=0.01)
    assert first.with_service(tuning=other).service.hand_made == ROOMY
    assert first.with_service(current=pick).service.hand_made == pick
    assert first.with_service(candidate=pick.replace(min=9)).service.hand_made.min == 9


def test_a_min_set_by_hand_is_a_floor():
    tuning = tuned(ROOMY.replace(min=8), ROOMY)
    assert tuning.improved
    assert min(tuning.policy_at(point).min for point in tuning.frontier) == 8


def test_a_pick_that_takes_back_an_edit_says_so_and_a_lock_keeps_it():
    candidate = apply_settings(ROOMY, {"check.load.target": "60", "cooldown": "7m"})
    workspace = held(candidate, ROOMY)
    workspace = workspace.with_service(tuning=search_for(workspace))
    said = advice.overridden(judge_recommendation(workspace), workspace.service)
    assert said["check.load.target"] == "replaces your check.load.target = 60"
    locked = tuned(candidate, ROOMY, locked=("cooldown",))
    assert (locked.recommended.policy.cooldown_s, locked.may_brake) == (420, True)
    assert headline(locked, WORKLOAD).startswith("A trade-off.")


def test_loosening_a_written_limit_is_a_risk_that_a_lock_removes():
    guarded = apply_settings(ROOMY, {"check.load.max_scale_up": "1", "cooldown": "30m"})
    workspace = with_recommendation(
        held(guarded, guarded, locked=("cooldown", "cooldown_on_scale_up"))
    )
    decision = judge_recommendation(workspace)
    assert "It loosens a limit" in " ".join(decision.risks)
    assert list(advice.overridden(decision, workspace.service)) == ["check.load.max_scale_up"]
    locked = tuned(guarded, guarded, locked=("max_scale_up",))
    assert locked.recommended.policy.checks[0].strategy.max_scale_up == 1


def test_an_edit_that_only_costs_is_not_called_an_improvement():
    tuning = tuned(ROOMY.replace(min=50), ROOMY)
    assert not tuning.improved
    assert "it has nothing to gain: it costs" in headline(tuning, WORKLOAD)


def test_an_added_check_with_a_schedule_is_kept():
    noon = Schedule(start="0 12 * * *", duration_s=3600)
    floor = check(FixedValue(value=30), "noon", schedule=noon)
    tuning = tuned(policy(check(), floor, max=40))
    assert tuning.recommended.policy.checks[1] == floor
    heat = heat_map(tuning, WORKLOAD, ("check.load.target", "min"))
    assert np.isclose(heat.marks["hours"], tuning.recommended.train.instance_hours).any()


def test_a_kept_query_is_stored_in_policies_alone():
    edited = held(apply_settings(CURRENT, {"max": "40", "check.load.query": "secret"}))
    service = with_recommendation(edited).service
    tuning = service.tuning
    assert "secret" not in repr((tuning.kept, tuning.frontier, service.picked))
    assert tuning.policy_at(tuning.frontier[0]).checks[0].query == "secret"
