import numpy as np
import pytest

from core.controllers.nomad.strategies import TargetValue
from core.scaling import ladders
from core.scaling.pair import Pair
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.batch import Course
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.space import Space
from core.scaling.tuning.split import Training
from core.scaling.tuning.tuner import tune
from core.scaling.world import World
from tests.core.scaling.scenarios import check, policy, random_scenario, replayed
from tests.core.scaling.tuning.loads import headline, judged


def scored_scenario(seed):
    policy, workload, world = random_scenario(seed)
    first, *others = workload.signals
    return policy, workload.replace(signals=(first.replace(capacity=50), *others)), world


@pytest.mark.parametrize("seed", range(60))
def test_a_batch_scores_each_candidate_as_a_replay_of_its_policy_does(seed):
    policy, workload, world = scored_scenario(seed)
    timeline = prepare(workload, world.hold_s)
    training = Training(timeline, timeline.length_s)
    space = Space(policy, training, world, TuningChoices(free_min=True))
    rows = np.random.default_rng(seed).integers(space.sizes, size=(8, len(space.sizes)))
    summary = Course(policy, training).run(*space.programs(rows)).summary
    for row, batched in zip(rows, summary.tolist(), strict=True):
        scores = replay(space.policy(row), timeline, world).scores
        assert batched == pytest.approx(
            (
                scores.compared_hours,
                scores.waste_instance_hours,
                scores.unserved_fraction,
                scores.overload_seconds,
                scores.reversals,
            )
        )


@pytest.mark.parametrize("seed", range(60))
def test_any_policy_is_tuned_to_no_more_risk_or_kept(seed):
    policy, workload, world = scored_scenario(seed)
    tuning = tune(policy, workload, world, TuningChoices(candidates=75))
    before, after = pair = Pair(tuning.baseline.train, tuning.recommended.train)
    assert pair.risk <= 0
    assert (after.waste_instance_hours < before.waste_instance_hours) == tuning.improved
    is_kept = "No policy tried wastes much less" in headline(tuning, workload) or tuning.rejection()
    assert tuning.improved != bool(is_kept)
    assert len(judged(tuning, workload).drills) == 6


@pytest.mark.parametrize(
    ("top", "last"),
    [(100, [99, 100]), (0.8, [0.79, 0.8]), (250, [248, 250]), (3e9, [2.95e9, 3e9]), (98, [97, 98])],
)
def test_levels_are_round_and_end_at_the_top(top, last):
    assert ladders.levels(top)[-2:] == last


def test_a_dead_band_is_left_alone_beside_a_target_of_zero():
    timeline = replayed([100] * 5).timeline
    space = Space(
        policy(check(TargetValue(target=0))), Training(timeline, 240), World(), TuningChoices()
    )
    assert not {knob.setting.key for knob in space.knobs} & {"target", "threshold"}
