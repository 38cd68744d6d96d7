import numpy as np
import pytest

from core.decision.judge import judge
from core.scaling.changes import apply_settings
from core.scaling.tuning.choices import TuningChoices
from core.scaling.world import World
from tests.core.scaling.tuning.loads import CURRENT, CUT, daily, load

PROMISING = "Promising, not yet tested on new days"


def decided(target, today=50, workload=None, world=None, **limits):
    policies = (apply_settings(CURRENT, {"check.load.target": str(t)}) for t in (today, target))
    return judge(*policies, workload or load(), world or World(), TuningChoices(**limits))


@pytest.mark.parametrize(
    ("today", "target", "limits", "label", "said"),
    [
        (50, 70, {}, PROMISING, "as safe as"),
        (50, 92, {}, "A trade-off", "but is riskier"),
        (50, 92, {"max_unserved": 0.01}, PROMISING, "riskier than today’s, though within your"),
        (50, 92, {"max_unserved": 0}, "Outside your limits", "unserved against a limit of 0%"),
        (50, 92, {"max_overload": 1e-4}, "Outside your limits", "of the time overloaded"),
        (50, 92, {"max_reversals": 1000}, "A trade-off", "but is riskier"),
        (92, 50, {}, "A trade-off", "more, but is safer"),
        (92, 50, {"max_unserved": 0}, PROMISING, "unlike it keeps to your limits"),
        (92, 92, {"max_unserved": 0}, "Needs attention", "against a limit of 0%"),
        (50, 110, {}, "Do not adopt", "of demand unserved"),
        (50, 110, {"max_unserved": 0.5}, "A trade-off", "slower in a sixfold surge"),
        (50, 110, {"max_overload": 1}, "Do not adopt", "of demand unserved"),
    ],
)
def test_the_users_limits_decide(today, target, limits, label, said):
    verdict = decided(target, today, **limits).verdict
    assert verdict.label == label
    assert said in verdict.sentence


def test_flapping_is_limited_even_where_risk_is_not_measured():
    noisy = load(daily(noise=0.1), capacity=None)
    assert decided(70, workload=noisy).verdict.label == "Risk not measured"
    assert decided(70, workload=noisy, max_reversals=1).verdict.label == "Outside your limits"


@pytest.mark.parametrize(
    ("days", "bursts"), [("later", np.s_[CUT::97]), ("earlier", np.s_[97:900:97])]
)
def test_good_days_do_not_pay_for_a_limit_broken_on_others(days, bursts):
    values = daily()
    values[bursts] *= 2
    whole = decided(70, workload=load(values)).candidate.scores.unserved_fraction
    decision = decided(70, workload=load(values), max_unserved=1.1 * whole)
    assert decision.verdict.label == "Outside your limits"
    assert f"on the {days} days" in decision.risks[0]


def test_nor_does_winning_one_incident_hide_being_worse_on_ordinary_days():
    values = daily()
    values[CUT + 300 : CUT + 900] = 9000
    today = CURRENT.replace(max=60)
    candidate = apply_settings(CURRENT, {"check.load.target": "92"})
    decision = judge(today, candidate, load(values), World(), TuningChoices())
    assert (decision.whole.risk, decision.verdict.label) == (-1, "Not proven")
    assert decision.verdict.reason.endswith("does worse on the earlier days.")
    assert "today on the earlier days" in " ".join(decision.risks)


def test_a_saving_is_of_the_whole_recording_for_thirty_days():
    decision = decided(70, world=World(price=0.5))
    hours = decision.current.scores.instance_hours - decision.candidate.scores.instance_hours
    assert decision.saving[:2] == pytest.approx((10 * hours, 5 * hours), rel=0.001)
    assert decision.saving.basis == "the 3 days replayed"


def test_no_month_is_quoted_from_under_a_day():
    assert "month" not in decided(70, workload=load(daily(600))).saving.sentence


def test_a_saving_that_fades_on_the_later_days_is_a_risk():
    values = daily()
    values[CUT - 100 :] = 50
    assert "The saving may not last" in " ".join(decided(70, workload=load(values)).risks)


def test_a_room_that_binds_is_in_the_basis_and_the_risks():
    decision = decided(70, world=World(room=25))
    assert decision.saving.basis.endswith("with room for 25 instances")
    assert "Its peak does not fit" in decision.verdict.sentence
    assert "more than the room of 25" in " ".join(decision.risks)


def test_metrics_in_doubt_are_never_a_reason_to_adopt():
    assert decided(70, workload=load(daily() / 1e6)).verdict.label == "Check the metrics first"


CLAMP, ON_SCALE_UP = "check.load.max_scale_up", "cooldown_on_scale_up"


@pytest.mark.parametrize(
    ("today", "changes", "named"),
    [
        ({}, {"cooldown": "10m"}, "(cooldown), from 5 min to 10 min"),
        ({}, {"cooldown": "1m"}, None),
        ({}, {CLAMP: "50"}, "added in one step (max_scale_up), from no limit to 50"),
        ({CLAMP: "50"}, {CLAMP: "40"}, "(max_scale_up), from 50 to 40"),
        ({CLAMP: "50"}, {CLAMP: ""}, None),
        ({}, {ON_SCALE_UP: "6m"}, f"({ON_SCALE_UP}), from 5 min to 6 min"),
        ({}, {ON_SCALE_UP: "5m"}, None),
        ({ON_SCALE_UP: "1m"}, {ON_SCALE_UP: ""}, f"({ON_SCALE_UP}), from 1 min to 5 min"),
        ({ON_SCALE_UP: "9m"}, {ON_SCALE_UP: ""}, None),
        ({}, {"check.load.max_scale_down": "1"}, None),
    ],
)
def test_a_setting_that_slows_a_scale_up_is_named(today, changes, named):
    current = apply_settings(CURRENT, {"cooldown": "5m"} | today)
    decision = judge(current, apply_settings(current, changes), load(), World(), TuningChoices())
    notes = [risk for risk in decision.risks if "hold back a scale-up" in risk]
    assert [note.endswith(f"{named}.") for note in notes] == [True] * bool(named)


def test_nor_does_such_a_setting_change_the_verdict():
    plain = decided(70)
    clamped = plain.instead(apply_settings(plain.candidate.policy, {CLAMP: "150"}))
    assert clamped.verdict == plain.verdict
    assert len(clamped.risks) == len(plain.risks) + 1
