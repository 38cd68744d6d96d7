"""Nothing is offered that a surge, the held-out days or the user's limits belie."""

from itertools import product

import numpy as np
import pytest

from core.controllers.nomad.strategies import TargetValue, Threshold
from core.decision import advice
from core.decision.judge import judge
from core.scaling.changes import brakes
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.choices import Range, TuningChoices
from core.scaling.tuning.result import CHEAPEST_SAFE, RECOMMENDED, SAFEST
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import check, policy, series
from tests.core.scaling.tuning.loads import (
    CURRENT,
    CUT,
    daily,
    headline,
    judged,
    load,
    offered,
    tuned,
    waste_cut,
)

NOISY = load(daily(noise=0.15))
STEPS = policy(
    check(Threshold(lower_bound=60, delta=4), "up", group="all"),
    check(Threshold(upper_bound=30, delta=-1), "down", group="all"),
    max=200,
)


@pytest.mark.parametrize("today", [CURRENT, CURRENT.replace(cooldown_on_scale_up_s=60), STEPS])
def test_no_offer_and_no_point_brakes_a_scale_up(today):
    tuning = tuned(today, NOISY, World(initial=30))
    assert len(tuning.frontier) > 5
    assert not any(brakes(today, one) for one in offered(tuning))


def test_a_dead_band_is_not_widened_far():
    bands = {one.checks[0].strategy.threshold for one in offered(tuned(workload=NOISY))}
    assert max(bands) == 0.15


@pytest.mark.parametrize(
    "asked", [{"allow_brakes": True}, {"ranges": (Range(name="cooldown", low=600, high=900),)}]
)
def test_the_user_can_allow_a_brake(asked):
    tuning = tuned(workload=NOISY, **asked)
    assert tuning.may_brake
    assert any(brakes(CURRENT, one) for one in offered(tuning))


def percentages(demand, name="load", **known):
    signal = Signal(
        series=series(demand / 40, name=name), kind="per-instance", capacity=90, **known
    )
    return Workload(signals=(signal,), recorded_count=40)


@pytest.mark.parametrize("known", [{"ceiling": 100}, {"name": "cpu"}])
def test_under_a_ceiling_no_offer_is_slower_in_a_surge(known):
    today = policy(check(TargetValue(target=50)), min=1, max=1000)
    tuning = tuned(today, percentages(daily(), **known))
    assert waste_cut(tuning) > 0.3
    for usual, dip in product([500, 1000, 1400, 4000], [1, 3 / 7]):
        surge = prepare(percentages(usual * np.repeat([1, dip, 6], [120, 1, 180]), ceiling=100))
        world = World(initial=usual // 50)
        slowest = replay(today, surge, world).scores.longest_overload_seconds + 10
        for one in tuning.offers.values():
            assert replay(one.policy, surge, world).scores.longest_overload_seconds <= slowest


def test_a_cold_start_buys_no_higher_min():
    assert (
        tuned(STEPS).recommended.policy.min
        == tuned(STEPS, world=World(initial=20)).recommended.policy.min
    )


def test_a_brake_in_a_stored_search_is_withdrawn():
    tuning = tuned()
    braked = tuning.recommended.policy.replace(cooldown_s=305, cooldown_on_scale_up_s=60)
    stored = tuning.replace(recommended=tuning.recommended.replace(policy=braked))
    assert (
        "a brake on scaling up (cooldown: 5m → 5m5s)" in judged(stored).search.rejection().failures
    )


def test_a_pick_that_fails_the_held_out_days_is_withdrawn_and_nothing_replaces_it():
    values = daily()
    values[CUT::97] *= 1.5
    tuning = tuned(workload=load(values))
    assert (tuning.improved, tuning.recommended) == (False, tuning.baseline)
    assert tuning.rejection().trial.policy == tuned().recommended.policy
    first, second, *_ = advice.sentences(judged(tuning, load(values)))
    assert first.startswith("Keep today's.")
    assert second.endswith("today on the held-out days.")
    assert [one.aim for one in tuning.rejected] == [RECOMMENDED, CHEAPEST_SAFE]
    assert not tuning.offers


def test_a_saving_that_turns_into_waste_is_withdrawn():
    values = np.random.default_rng(0).exponential(1400, 4320)
    values[CUT:] /= 30
    tuning = tuned(workload=load(values))
    assert tuning.rejection().failures == ("more waste than today on the held-out days",)
    assert tuning.rejection(SAFEST).failures[0].endswith("% above today’s on the held-out days")


@pytest.mark.parametrize("seed", range(12))
def test_every_offer_lives_up_to_its_name_on_the_held_out_days(seed):
    random = np.random.default_rng(seed)
    drift = np.exp(np.interp(np.arange(4320), np.linspace(0, 4320, 8), random.normal(0, 0.4, 8)))
    workload = load(drift * daily(noise=0) * random.lognormal(0, 0.03 * seed, 4320))
    today = policy(check(TargetValue(target=70)), min=1, max=500)
    decision = judged(tuned(today, workload, candidates=300), workload)
    claims = {
        RECOMMENDED: lambda later: later.risk <= 0 <= later.waste_cut,
        SAFEST: lambda later: later.risk <= 0 and later.share_saved >= -0.01,
        CHEAPEST_SAFE: lambda later: later.candidate.unserved_fraction < 0.001,
    }
    offers = advice.offers(decision)
    assert offers or decision.search.rejected
    for name, offer in offers.items():
        assert claims[name](offer.held_out)
        assert offer.verdict.tone != "bad"
        assert offer.verdict.label not in ("Not proven", "Promising, not yet tested on new days")


def test_a_limit_set_after_the_search_withdraws_what_breaks_it():
    tuning = tuned(max_unserved=0.002)
    strict = TuningChoices(max_unserved=0)
    search = judge(CURRENT, CURRENT, load(), World(), strict, search=tuning).search
    assert (tuning.improved, search.improved) == (True, False)
    assert "against a limit of 0%" in search.rejection().failures[0]


def test_a_few_seconds_more_overload_are_a_tie_that_is_stated():
    values = daily(10 * 1440)
    values[[5000, 12000]] *= 1.6
    tuning = tuned(workload=load(values))
    assert tuning.recommended.holdout.overload_seconds > tuning.baseline.holdout.overload_seconds
    assert waste_cut(tuning) > 0.5
    said = headline(tuning, load(values))
    assert said.startswith("Adopt. ")
    assert "about as safe as" in said
    assert "a tie up to 43 s of overload a day" in said


def test_surviving_a_zone_is_a_limit_even_where_it_costs():
    tight = policy(check(TargetValue(target=80)), max=200)
    assert judged(tuned(tight)).drills[3].pair.candidate.overload_seconds
    for today in (CURRENT, tight):
        decision = judged(tuned(today, survive=1 / 3))
        assert decision.verdict.label == "Adopt"
        assert not decision.search.rejected
        needed = decision.current.timeline.need.needed
        peak = 60 * needed.argmax()
        assert decision.candidate.serving_at(peak) * 2 // 3 >= needed.max()
    assert decision.whole.cost > 0
    hopeless = tuned(tight.replace(max=30), survive=1 / 3)
    assert "max (30) is too low for a peak that needs 35" in headline(hopeless)


def test_a_search_for_a_sale_is_judged_at_that_traffic():
    sale, tripled = tuned(traffic=3), tuned(workload=load(3 * daily()))
    assert sale.recommended == tripled.recommended
    decision = judged(sale)
    assert decision.held_out.candidate == sale.recommended.holdout
    assert "at 3× the recorded traffic" in decision.verdict.sentence
    assert decision.saving.basis.endswith("at 3× the traffic")


def test_the_search_keeps_to_the_clusters_room():
    tuning = tune(CURRENT, load(), World(), TuningChoices(candidates=100), room=25)
    assert tuning.baseline.train.peak_count == 25
    assert not tuning.is_stale(CURRENT, load(), World())
