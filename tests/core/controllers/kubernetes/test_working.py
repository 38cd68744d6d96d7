"""Why? and the calculator, on counts that have surprised people."""

import pytest

from core.controllers.kubernetes.metric import Metric, new_metric
from core.scaling import calculator
from core.scaling.explain import actions, explain
from tests.core.controllers.kubernetes.policies import (
    DOWN_WINDOW,
    UP_WINDOW,
    cron,
    hpa,
    keda,
    run,
    signal,
    trigger,
)

MEMORY = new_metric("memory", is_trigger=False).replace(target=50)
QUEUE = Metric(name="queue", source="External", target=4)


@pytest.mark.parametrize(
    ("policy", "metric", "initial", "sentence"),
    [
        (
            hpa(MEMORY),
            46,
            3,
            "Stayed at 3: memory is 46% against averageUtilization 50, and the ratio of 0.92 is "
            "within the tolerance of 0.1.",
        ),
        (
            hpa(QUEUE),
            41,
            10,
            "Stayed at 10: queue is 41 in all (4100m a pod) against averageValue 4, and the ratio "
            "of 1.025 is within the tolerance of 0.1.",
        ),
        (
            keda(trigger("prometheus", 21), min=3),
            4,
            3,
            "Stayed at 3: prometheus is 4 in all (1334m a pod) against threshold 21, and 4 / 21 "
            "rounds up to 1; minReplicaCount is 3.",
        ),
        (
            keda(trigger("kafka", 3000, cap="partitions", partitions=64)),
            10**7,
            63,
            "Stayed at 63: kafka is 192,000 in all (3047620m a pod), which is the cap of 64 "
            "partitions, against threshold 3,000, and the ratio of 1.016 is within the tolerance "
            "of 0.1.",
        ),
        (
            keda(cron(5), min=2, settings={"idleReplicaCount": "0"}),
            0,
            2,
            "Stayed at 0: no trigger is active (cron is closed).",
        ),
    ],
)
def test_a_surprising_count_is_made_plain(policy, metric, initial, sentence):
    result = run(policy, signal([metric] * 30, kind="independent"), initial=initial)
    assert explain(result, 1200).sentence == sentence


def test_the_wish_that_holds_the_count_expires_when_it_says():
    policy = hpa(settings={DOWN_WINDOW: "400"})
    result = run(policy, signal([700] * 10 + [140] * 20), initial=10, lag_s=0)
    found = explain(result, 700)
    assert (found.outcome, found.wanted, found.until) == ("scaleDown window", 2, 990)
    assert "a wish for 10, noted 1m45s ago, holds for another 5m under scaleDown." in found.sentence
    assert result.events.tolist() == [[990, 10, 2]]


def test_the_scale_up_window_holds_a_rise_until_it_says():
    result = run(hpa(settings={UP_WINDOW: "120"}), signal([700] * 10 + [1400] * 9), initial=10)
    found = explain(result, 660)
    assert (found.outcome, found.until) == ("scaleUp window", result.events[0, 0])


def test_the_policy_that_limits_a_step_is_named():
    settings = {"scaleUp.policies.Pods.value": "2", "scaleUp.policies.Pods.periodSeconds": "60"}
    policy = hpa(settings=settings | {"scaleUp.selectPolicy": "Min"})
    result = run(policy, signal([1400] * 9), initial=10, lag_s=0)
    assert next(actions(result)).reason.endswith("the scaleUp policy of 2 Pods in 60s allows 12")
    assert explain(result, 30).outcome == "rate policy"


def test_each_metrics_proposal_is_shown_and_the_highest_wins():
    result = run(hpa(MEMORY, QUEUE), signal([100] * 9), signal([36] * 9, "jobs"), initial=5)
    found = explain(result, 30)
    assert [dict(one.figures)["Proposal"] for one in found.checks] == [2, 9]
    assert (found.winner, [one.vote for one in found.checks]) == ("queue", ["down", "up"])


def test_a_poll_and_a_sync_in_one_second_each_have_their_reason():
    result = run(keda(trigger()), signal([0, 0, 30, 30, 30]), initial=0, lag_s=0)
    wake, rise = actions(result)
    assert (wake.second, rise.second, rise.after) == (120, 120, 3)
    assert wake.reason == "redis is 30, which makes it active, so KEDA wakes the workload"
    assert rise.reason.endswith("30 / 10 rounds up to 3")


def test_the_wait_for_zero_is_told():
    result = run(keda(trigger()), signal([5] * 5 + [0] * 20), initial=1, lag_s=0)
    assert "KEDA goes to 0 in 3m30s, when cooldownPeriod 300" in explain(result, 360).sentence
    assert result.events.tolist() == [[570, 1, 0]]


def test_the_next_decision_is_always_a_later_one():
    policy = keda(trigger(), settings={"pollingInterval": "20", "cooldownPeriod": "20"})
    result, second = run(policy, signal([5, 0, 0, 50, 0, 0]), initial=1, lag_s=0), 0
    while second < 280:
        found = explain(result, second)
        assert found.next > second
        second = found.next


@pytest.mark.parametrize(
    ("policy", "count", "metric", "sentence"),
    [
        (hpa(), 10, 77.9, "Stays at 10: cpu is 77% against averageUtilization 70, and the ratio"),
        (hpa(), 10, 78, "Scales from 10 to 12: cpu is 78% against averageUtilization 70, and 10"),
        (hpa(), 1, 700, "Scales from 1 to 4: cpu is 700%"),
        (hpa(), 0, 700, "Stays at 0: the HPA does nothing at zero."),
        (hpa(), 120, 70, "Scales from 120 to 100: 120 is outside maxReplicas 100."),
        (hpa(QUEUE), 10, 4.1, "Stays at 10: queue is 41 in all"),
        (keda(trigger(activation=5)), 0, 5, "Stays at 0: redis is not active."),
        (keda(trigger(activation=5)), 0, 6, "Scales from 0 to 1: redis is active"),
        (keda(cron(89)), 88, 0, "Stays at 88: cron asks for 89, and the ratio of 1.011 is within"),
    ],
)
def test_the_calculator(policy, count, metric, sentence):
    assert calculator.decide(policy, 0, count, metric).sentence.startswith(sentence)
