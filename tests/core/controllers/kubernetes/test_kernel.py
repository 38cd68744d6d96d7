"""Skipping, and the tuner's batches, change the speed and nothing else."""

import numpy as np
import pytest

from core.errors import InputError
from core.scaling.explain import actions, explain
from core.scaling.replay import replay
from core.scaling.tuning.batch import Course
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.space import Space
from core.scaling.tuning.split import Training
from tests.core.controllers.kubernetes.policies import (
    DOWN_WINDOW,
    hpa,
    keda,
    random_case,
    run,
    signal,
    trigger,
)


@pytest.mark.parametrize("first", range(0, 600, 150))
def test_skipping_changes_no_action(first):
    for seed in range(first, first + 150):
        plain, quick = (replay(*random_case(seed), skipping=s).history for s in (False, True))
        assert np.array_equal(plain, quick), seed


@pytest.mark.parametrize("seed", range(40))
def test_the_explanations_come_to_the_replays_own_actions(seed):
    result = replay(*random_case(seed))
    taken = list(actions(result))
    for action in taken[:: len(taken) // 8 + 1]:
        found = explain(result, action.second)
        assert (found.second, found.outcome) == (action.second, "acted")
        said = action.reason.partition(", but only")[0]
        assert f"Scaled from {action.before} to {action.after}: {said}." in found.sentence


@pytest.mark.parametrize("seed", range(40))
def test_a_batchs_candidate_is_replayed_as_its_exported_file(seed):
    policy, timeline, world = random_case(seed)
    policy = policy.replace(cluster=policy.cluster.replace(configurable_tolerance=seed % 2))
    training = Training(timeline, timeline.length_s)
    space = Space(policy, training, world, TuningChoices(allow_brakes=True))
    random = np.random.default_rng(seed)
    # Few changes, so that some candidates have no behavior and others have one for a single value.
    is_changed = random.random((12, len(space.sizes))) < 0.2
    rows = np.where(is_changed, random.integers(space.sizes, size=is_changed.shape), space.home)
    summary = Course(policy, training).run(*space.programs(rows)).summary
    for row, found in zip(rows, summary, strict=True):
        scores = replay(space.policy(row).as_exported(), timeline, world).scores
        assert found["hours"] == pytest.approx(scores.compared_hours)
        assert found["overload_s"] == scores.overload_seconds


def test_any_behavior_changes_the_first_step_up():
    def first_step(settings):
        return run(hpa(settings=settings), signal([7000] * 5), initial=1).events[0, 1:].tolist()

    assert first_step({}) == [1, 4]
    assert first_step({"behavior": "set"}) == first_step({DOWN_WINDOW: "600"}) == [1, 5]


def kafka(threshold, partitions, cap="partitions"):
    return keda(trigger("kafka", threshold, cap=cap, partitions=partitions))


@pytest.mark.parametrize(
    ("policy", "lag", "initial", "count"),
    [
        (kafka(3000, 64), 10**7, 63, 63),
        (kafka(5, 5), 28, 1, 6),
        (kafka(5, 5), 30, 1, 5),
        (kafka(10, 12, "divisor"), 41, 1, 6),
        (kafka(10, 12, "divisor"), 900, 1, 12),
    ],
)
def test_kafkas_cap(policy, lag, initial, count):
    result = run(policy, signal([lag] * 30, kind="independent"), initial=initial)
    assert result.history["decided"][-1] == count


def test_kafkas_cap_asks_for_the_partitions():
    with pytest.raises(InputError) as refusal:
        run(kafka(5, None), signal([28] * 3))
    assert refusal.value.problems[0].flag.startswith("--partitions N")


@pytest.mark.parametrize(
    ("active", "queued", "count"), [("from-target", 2, 0), ("from-target", 3, 1), ("always", 0, 1)]
)
def test_triggers_with_their_own_rule_for_being_active(active, queued, count):
    result = run(keda(trigger(target=3, active=active)), signal([queued] * 9), initial=0)
    assert result.history["decided"][-1] == count


def test_a_count_too_large_for_the_hpa_goes_to_max():
    result = run(hpa(max=10**9), signal([1e300] * 300, kind="independent"), initial=1)
    assert result.scores.peak_count == 10**9
