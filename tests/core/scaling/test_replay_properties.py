import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.controllers.nomad.kernel.layout import NO_DATA, OFF_SCHEDULE
from core.controllers.nomad.working import evaluations
from core.scaling.explain import actions, explain
from core.scaling.kernel.layout import ACTS
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from tests.core.scaling.scenarios import random_scenario

scenarios = st.integers(0, 2**32).map(random_scenario)


def run(policy, workload, world, **options):
    return replay(policy, prepare(workload, world.hold_s), world, **options)


@settings(max_examples=2000)
@given(scenarios)
def test_skipping_changes_no_action(scenario):
    assert run(*scenario).events.tolist() == run(*scenario, skipping=False).events.tolist()


@settings(max_examples=1000)
@given(scenarios)
def test_skipping_changes_no_action_of_a_lone_check(scenario):
    policy, workload, world = scenario
    check = policy.checks[0].replace(schedule=None)
    lone = policy.replace(checks=(check,), schedule=None), workload, world
    assert run(*lone).events.tolist() == run(*lone, skipping=False).events.tolist()


@given(scenarios)
def test_actions_land_within_the_bounds(scenario):
    policy, decided = scenario[0], run(*scenario).events[:, 2]
    assert ((policy.min <= decided) & (decided <= policy.max)).all()


@given(scenarios)
def test_actions_respect_the_cooldowns(scenario):
    policy, history = scenario[0], run(*scenario).history[1:]
    waits = np.where(history["note"], policy.wait_after_up_s, policy.cooldown_s)
    assert (np.diff(history["second"]) > waits[:-1]).all()


@given(scenarios, st.floats(0, 1))
def test_later_samples_never_change_earlier_decisions(scenario, fraction):
    policy, workload, world = scenario
    before = run(*scenario)
    cut = int(fraction * before.timeline.length_s)

    def disturbed(signal):
        series = signal.series
        later = series.times > before.timeline.start + cut
        values = np.where(later, series.values * 3 + 40, series.values)
        return signal.replace(series=series.replace(values=values))

    changed = workload.replace(signals=tuple(map(disturbed, workload.signals)))
    after = run(policy, changed, world.replace(initial=int(before.history["running"][0])))
    earlier = [[e for e in result.events.tolist() if e[0] <= cut] for result in (before, after)]
    assert earlier[0] == earlier[1]


@settings(max_examples=300)
@given(scenarios)
def test_explanations_agree_with_the_kernel(scenario):
    result = run(*scenario)
    interval = result.policy.evaluation_interval_s
    seconds = np.arange(interval, result.timeline.length_s, interval)
    verdicts, _ = evaluations(result, seconds)
    assert seconds[verdicts["outcome"] == ACTS].tolist() == result.events[:, 0].tolist()
    for action in list(actions(result))[:5]:
        why = explain(result, action.second + interval - 1)
        assert (why.outcome, why.count, why.wanted) == ("acted", action.before, action.after)
        assert why.winner == action.check


@settings(max_examples=300)
@given(scenarios, st.floats(0, 1), st.floats(0, 1))
def test_scores_of_any_stretch_equal_a_sum_over_every_second(scenario, one, other):
    result = run(*scenario)
    timeline = result.timeline
    first, last = sorted(int(f * (timeline.length_s - 1)) for f in (one, other))
    scores, seconds = result.scores_between(first, last + 1), np.arange(first, last + 1)
    serving, billed = result.serving_at(seconds), result.billed_at(seconds)
    assert scores.instance_hours == pytest.approx(billed.sum() / 3600)
    assert scores.peak_count == billed.max()
    demand = timeline.grid.demand[:, np.searchsorted(timeline.grid.edges, seconds, "right") - 1]
    needed = np.fmax.reduce(np.ceil(demand / timeline.need.capacity[:, None]))
    scored = ~np.isnan(needed)
    if not scored.any():
        assert scores.waste_instance_hours is None
        return
    assert scores.overload_seconds == (needed > serving).sum()
    assert scores.waste_instance_hours == pytest.approx(np.fmax(billed - needed, 0).sum() / 3600)
    assert scores.over_timeshare == pytest.approx((needed < serving).sum() / scored.sum())
    assert scores.over_accuracy == pytest.approx(np.fmax(serving - needed, 0).sum() / scored.sum())


@settings(max_examples=300)
@given(scenarios)
def test_what_a_query_remembers_changes_no_point(scenario):
    result = run(*scenario)
    seconds = np.repeat(np.linspace(0, result.timeline.length_s - 1, 60).astype(np.int64), 2)
    verdicts, votes = evaluations(result, seconds)
    for second, verdict, in_turn in zip(seconds, verdicts, votes, strict=True):
        (alone_verdict,), (alone,) = evaluations(result, np.array([second]))
        assert verdict == alone_verdict
        if verdict["outcome"] not in (NO_DATA, OFF_SCHEDULE):
            active, working = alone["active"] != 0, ["value", "hits", "capped"]
            assert in_turn[active][working].tolist() == alone[active][working].tolist()
