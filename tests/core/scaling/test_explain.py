import numpy as np
import pytest

from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import FixedValue, PassThrough, TargetValue, Threshold
from core.scaling.calculator import decide, response, telling_metric
from core.scaling.explain import actions, explain
from tests.core.scaling.scenarios import check, policy, replayed

STEP_UP = [200] * 5 + [400] * 2 + [600] * 20
NEVER = Threshold(lower_bound=1000, delta=1)
AT_NOON = Schedule(start="0 12 * * *", duration_s=60)


@pytest.mark.parametrize(
    ("result", "moment", "outcome", "words"),
    [
        (lambda: replayed(STEP_UP), 100, "steady", "no check asks"),
        (
            lambda: replayed(STEP_UP),
            305,
            "acted",
            "from 4 to 8: load is 100 against a target of 50",
        ),
        (lambda: replayed(STEP_UP, startup_s=400), 320, "start-up", "still starting"),
        (
            lambda: replayed(STEP_UP),
            320,
            "cooldown",
            "cooldown is running; it can act again in 4m50s",
        ),
        (lambda: replayed(STEP_UP), 500, "cooldown", "it can act again in 1m50s"),
        (lambda: replayed(STEP_UP, policy(max=4)), 500, "bound", "max is 4"),
        (lambda: replayed(STEP_UP, room=5), 700, "no room", "stuck"),
        (lambda: replayed([200, *[np.nan] * 9, 200]), 400, "no data", "load has no data"),
        (lambda: replayed(STEP_UP, policy(schedule=AT_NOON)), 400, "schedule", "outside"),
        (
            lambda: replayed([100] * 9, policy(check(), check(NEVER, "idle")), initial=9),
            100,
            "veto",
            "idle votes none",
        ),
        (lambda: replayed([100]), 0, "steady", "ends before the first evaluation"),
    ],
)
def test_each_outcome_is_named(result, moment, outcome, words):
    why = explain(result(), moment)
    assert why.outcome == outcome
    assert words in why.sentence


def test_each_checks_working_is_shown():
    clamped = check(TargetValue(target=50, max_scale_up=2))
    rules = policy(
        clamped, check(NEVER, "idle"), check(FixedValue(value=9), "noon", schedule=AT_NOON)
    )
    why = explain(replayed(STEP_UP, rules), 300)
    load, idle, noon = why.checks
    assert [figure for _, figure in load.figures] == ["100", "2", None, 8, 6]
    assert (idle.vote, dict(idle.figures)["Points within bounds"]) == ("none", 0)
    assert noon.vote == "outside its schedule"
    assert (why.winner, why.wanted) == ("load", 6)
    assert "max_scale_up makes that 6" in why.sentence


def test_an_action_above_the_room_says_so():
    assert next(actions(replayed(STEP_UP, room=5))).reason.endswith("but only 5 fit")


@pytest.mark.parametrize(
    ("count", "metric", "new_count", "words"),
    [
        (10, 54, 10, "dead band"),
        (10, 60, 12, "rounds up to 12"),
        (10, 100, 13, "max_scale_up makes that 13"),
        (19, 100, 20, "max is 20"),
        (2, 30, 2, "rounds up to 2"),
        (0, 120, 3, "from 0 to 3"),
    ],
)
def test_the_calculator_makes_one_decision(count, metric, new_count, words):
    one = check(TargetValue(target=50, threshold=0.1, max_scale_up=3))
    decision = decide(policy(one), 0, count, metric)
    assert decision.new_count == new_count
    assert words in decision.sentence


@pytest.mark.parametrize(
    ("strategy", "count", "metric", "words"),
    [
        (
            TargetValue(target=55),
            40,
            61.877,
            "61.877 against a target of 55, and 40 × 1.12504 rounds",
        ),
        (
            TargetValue(target=50),
            50,
            55,
            "50 × 1.1 is a hair over 55 in the autoscaler's arithmetic",
        ),
        (TargetValue(target=50, threshold=0.1), 7, 55.001, "7 × 1.10002 rounds up to 8"),
        (PassThrough(), 2, 4.99996, "is 4.99996, which asks for 4"),
    ],
)
def test_the_figures_of_a_reason_work_out_as_written(strategy, count, metric, words):
    one = check(strategy)
    assert words in decide(policy(one, max=99), 0, count, metric).sentence


def test_the_response_shows_the_dead_band_and_the_clamps():
    one = check(TargetValue(target=50, threshold=0.2, max_scale_up=3, max_scale_down=4))
    curve = response(policy(one), 0, 10, 70)
    assert (curve.new_count.min(), curve.new_count.max()) == (6, 13)
    assert set(curve.new_count[(curve.metric > 40) & (curve.metric < 60)]) == {10}
    assert curve.unclamped.max() > 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", [1e308, -1.7e308])
def test_the_response_curve_of_a_huge_target_is_finite(target):
    cpu = NomadCheck(name="cpu", strategy=TargetValue(target=target))
    curve = response(NomadPolicy(name="web", max=9, checks=(cpu,)), 0, 3, telling_metric(cpu))
    assert np.isfinite(curve.metric).all()


def test_a_wait_says_when_it_ends():
    result = replayed(STEP_UP)
    assert [explain(result, moment).until for moment in (305, 320, 500)] == [None, 610, 610]
