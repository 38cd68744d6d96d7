"""Scores, findings and the tuner serve a controller that is not Nomad Autoscaler."""

import math
import random

import numpy as np
import pytest

from core.scaling.changes import apply_settings, differences
from core.scaling.diagnosis import findings
from core.scaling.explain import actions, explain
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.batch import Course
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.space import Space
from core.scaling.tuning.split import Training
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import series
from tests.core.scaling.stacking import INTERVAL_S, StackCheck, StackPolicy

POLICY = StackPolicy(name="web", min=1, max=12, checks=(StackCheck(name="load", target=50),))


def load(values, step_s=20):
    return Workload(signals=(Signal(series=series(values, step_s), kind="total", capacity=70),))


def second_by_second(demand, world):
    """The serving and the billed count. Each instance is the second from which it serves."""
    stack, serving, billed = [0] * world.initial, [], []
    for now in range(len(demand)):
        placed = stack[: world.room]
        serving.append(sum(ready <= now for ready in placed))
        billed.append(len(placed))
        if now and now % INTERVAL_S == 0 and not np.isnan(seen := demand[max(now - 30, 0)]):
            wanted = min(max(math.ceil(seen / 50), 1), 12)
            stack = stack[:wanted] + [now + max(world.startup_s, 1)] * (wanted - len(stack))
    return np.array(serving), np.array(billed)


@pytest.mark.parametrize("seed", range(40))
def test_scores_follow_the_controllers_own_rule_for_starting(seed):
    draw = random.Random(seed)
    values = [100, *draw.choices([0, 60, 200, 350, 700, np.nan], k=120)]
    world = World(initial=2, startup_s=draw.choice([0, 20, 200]), room=draw.choice([None, 8]))
    timeline = prepare(load(values))
    result = replay(POLICY, timeline, world)
    seconds = np.arange(timeline.length_s)
    demand = np.array(values)[seconds // 20]
    serving, billed = second_by_second(demand, world)
    needed, scores = np.ceil(demand / 70), result.scores

    assert result.serving_at(seconds).tolist() == serving.tolist()
    assert scores.instance_hours == pytest.approx(billed.sum() / 3600)
    assert scores.compared_hours == pytest.approx(billed[~np.isnan(demand)].sum() / 3600)
    assert scores.waste_instance_hours == pytest.approx(np.fmax(billed - needed, 0).sum() / 3600)
    assert scores.overload_seconds == (needed > serving).sum()
    lost = np.fmax(demand - 70 * serving, 0).sum() / np.nansum(demand)
    assert scores.unserved_fraction == pytest.approx(lost)

    training = Training(timeline, timeline.length_s)
    space = Space(POLICY, training, world, TuningChoices())
    (batched,) = Course(POLICY, training).run(*space.programs(space.home[np.newaxis])).summary
    assert batched["overload_s"] == scores.overload_seconds
    assert batched["waste"] == pytest.approx(scores.waste_instance_hours)


def test_it_is_set_explained_and_advised_on_by_its_own_settings():
    tight = apply_settings(POLICY, {"check.load.target": "69", "max": "40"})
    assert [str(change) for change in differences(POLICY, tight)] == [
        "max: 12 → 40",
        "check.load.target: 50 → 69",
    ]
    result = replay(tight, prepare(load([400, 480] * 200)), World())
    assert explain(result, 100).second == 90
    assert len(list(actions(result))) == result.scores.actions
    waiting, flapping = findings(result)
    assert waiting.fix.startswith("target = ")
    assert flapping.rule == "flapping"


def test_it_is_tuned():
    day = 350 + 100 * np.sin(np.linspace(0, 8 * np.pi, 4 * 1440))
    tuning = tune(POLICY, load(day, 60), World(), TuningChoices(candidates=300))
    assert 50 < tuning.recommended.policy.checks[0].target <= 70
    assert tuning.recommended.holdout.overload_seconds == 0
