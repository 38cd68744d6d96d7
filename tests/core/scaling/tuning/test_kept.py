"""A search keeps the candidate's settings that it does not vary."""

import numpy as np

from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import FixedValue
from core.scaling.changes import apply_settings
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.heatmap import heat_map
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import check, policy, series
from tests.core.scaling.tuning.loads import headline

LOAD = 1500 + 900 * np.sin(np.arange(4 * 1440) / 229)
WORKLOAD = Workload(signals=(Signal(series=series(LOAD), kind="total", capacity=100),))
CURRENT = policy(max=15)


def tuned(candidate, **choices):
    choices = TuningChoices(candidates=300, **choices)
    return tune(CURRENT, WORKLOAD, World(), choices, candidate=candidate)


def test_raising_max_as_advised_gives_a_pick_that_uses_it():
    assert "max (15) may be too low" in headline(tuned(None), WORKLOAD)
    tuning = tuned(CURRENT.replace(max=40))
    assert tuning.baseline.policy == CURRENT
    assert {trial.policy.max for trial in tuning.offers.values()} == {40}
    assert {tuning.policy_at(point).max for point in tuning.frontier} == {40}
    assert tuning.cheapest_safe.holdout.unserved_fraction < 0.002
    assert "keeps the candidate's max = 40" in headline(tuning, WORKLOAD)


def test_searching_again_from_a_pick_does_not_ratchet():
    first = tuned(CURRENT.replace(max=40))
    assert tuned(first.recommended.policy) == first


def test_a_locked_setting_is_kept_from_the_candidate():
    candidate = apply_settings(CURRENT, {"cooldown": "7m", "check.load.target": "33"})
    tuning = tuned(candidate, locked=("cooldown",))
    assert [str(change) for change in tuning.kept] == ["cooldown: 5m → 7m"]
    assert tuning.recommended.policy.cooldown_s == 420


def test_an_added_check_with_a_schedule_is_kept():
    noon = Schedule(start="0 12 * * *", duration_s=3600)
    floor = check(FixedValue(value=30), "noon", schedule=noon)
    tuning = tuned(policy(check(), floor, max=40))
    pick = tuning.recommended.policy
    assert pick.checks[1] == floor
    heat = heat_map(CURRENT, pick, WORKLOAD, World(), tuning.choices, ("check.load.target", "min"))
    assert np.isclose(heat.marks["hours"], tuning.recommended.train.instance_hours).any()


def test_a_kept_query_is_stored_in_policies_alone():
    tuning = tuned(apply_settings(CURRENT, {"max": "40", "check.load.query": "secret"}))
    assert "secret" not in repr((tuning.kept, tuning.frontier))
    assert tuning.policy_at(tuning.frontier[0]).checks[0].query == "secret"
