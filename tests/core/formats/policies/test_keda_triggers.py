import json

import pytest

from core.errors import InputError
from core.formats.policies import forms_of, read_policy, scaling_only
from tests.core.formats.manifest_support import exported, scaled_object, source, table

TYPES = [row for row in table("keda-triggers.tsv") if row["type"] not in ("cpu", "memory", "cron")]


def with_trigger(kind, metric_type=None, **metadata):
    trigger = {"type": kind, "metricType": metric_type, "metadata": metadata}
    return source(scaled_object(trigger=json.dumps(trigger)))


def read(kind, metric_type=None, **metadata):
    file = with_trigger(kind, metric_type, **metadata)
    policy = read_policy(file)
    assert read_policy(scaling_only(file)) == policy
    assert forms_of(policy)["standalone"].write(policy)
    (metric,) = policy.checks
    return metric


@pytest.mark.parametrize("row", TYPES, ids=lambda row: row["type"])
def test_every_type_has_its_keys_and_defaults(row):
    kind, activation_key = row["type"], row["activation_key"].split("|")[0]
    key = (
        "streamLength"
        if "redis" in kind and "streams" in kind
        else row["target_keys"].split("|")[0]
    )
    given = {key: "7", activation_key: "3"} | (
        {"mode": "QueueLength"} if kind == "rabbitmq" else {}
    )
    metric = read(kind, **{name: text for name, text in given.items() if name})
    assert metric.target == (7 if key else float(row["target_default"] or 1))
    assert metric.activation == (3 if activation_key else 0)
    assert metric.has_whole_target == (row["target_number"] == "integer")

    if row["target_default"]:
        metric = read(kind)
        assert metric.target == float(row["target_default"])
        assert metric.activation == float(row["activation_default"] or 0)
        if key:
            edited = exported(with_trigger(kind), {f"check.{kind}.target": "9"})
            assert read_policy(source(edited.content)).checks[0].target == 9
    elif key:
        with pytest.raises(InputError, match=r"line 6: .* is missing"):
            read(kind)


ONE = {"threshold": "1"}
PECULIAR = [
    ("kafka", {}, {"cap": "partitions"}),
    ("apache-kafka", {"allowIdleConsumers": "true"}, {"cap": ""}),
    ("kafka", {"ensureEvenDistributionOfPartitions": "True"}, {"cap": "divisor"}),
    ("azure-eventhub", {}, {"cap": "partitions"}),
    ("github-runner", {}, {"active": "from-target"}),
    ("loki", ONE, {"when_empty": 0}),
    ("prometheus", ONE | {"ignoreNullValues": "false"}, {"when_empty": None}),
    ("new-relic", ONE, {"when_empty": 0}),
    ("new-relic", ONE | {"noDataError": "true"}, {"when_empty": None}),
    ("opensearch", {"targetValue": "1"}, {"when_empty": None}),
    ("aws-cloudwatch", {"targetMetricValue": "1", "minMetricValue": "2.5"}, {"when_empty": 2.5}),
    ("gcp-pubsub", {"valueIfNull": "4"}, {"when_empty": 4}),
    ("rabbitmq", {"queueLength": "8"}, {"target": 8, "target_key": "queueLength"}),
    ("redis-streams", {"consumerGroup": "a"}, {"target": 5, "target_key": "pendingEntriesCount"}),
    ("redis-streams", {"consumerGroup": "a", "lagCount": "9", "streamLength": "2"}, {"target": 9}),
    (
        "datadog",
        {"useClusterAgentProxy": "true", "targetValue": "4", "activationTargetValue": "2"},
        {"target": 4, "activation": 2},
    ),
    ("pulsar", {"metric_type": "Value"}, {"target_type": "AverageValue"}),
    ("redis", {"metric_type": "Value"}, {"target_type": "Value"}),
    ("memory", {"metric_type": "AverageValue", "value": "2Gi"}, {"target": 2**31}),
    (
        "cpu",
        {"metric_type": "Utilization", "value": "60", "containerName": "a"},
        {"container": "a"},
    ),
]


@pytest.mark.parametrize(("kind", "metadata", "expected"), PECULIAR)
def test_what_is_peculiar_to_a_type(kind, metadata, expected):
    metric = read(kind, **metadata)
    assert {field: getattr(metric, field) for field in expected} == expected


@pytest.mark.parametrize(
    ("kind", "metadata", "said"),
    [
        ("kafka", {"limitToPartitionsWithLag": "true"}, "partitions that lag"),
        ("rabbitmq", {"mode": "MessageRate", "value": "5"}, "also wakes on the queue's length"),
        ("external", {}, "divided by the real target"),
    ],
)
def test_what_is_not_modelled_is_said(kind, metadata, said):
    assert said in " ".join(read(kind, **metadata).left_out)


def test_each_target_of_a_solace_trigger_is_a_metric():
    file = with_trigger("solace-event-queue", messageCountTarget="5", messageReceiveRateTarget="9")
    assert [metric.target for metric in read_policy(file).checks] == [5, 9]
    edited = exported(file, {"check.solace-event-queue.type": ""})
    assert '"metadata": {"messageReceiveRateTarget": "9"}' in edited.text


CRON = {"start": "0 8 * * *", "end": "0 9 * * *", "timezone": "UTC", "desiredReplicas": "2"}


@pytest.mark.parametrize(
    ("kind", "metadata", "said"),
    [
        ("cpu", {"type": "Utilization", "value": "60"}, "has been removed"),
        ("gcp-pubsub", {"subscriptionSize": "5"}, "has been removed"),
        ("rabbitmq", {"value": "5"}, "mode is missing"),
        ("rabbitmq", {"queueLength": "5", "mode": "QueueLength"}, "cannot stand beside"),
        ("kafka", {"lagThreshold": "2.5"}, "must be a whole number"),
        ("prometheus", {"threshold": "0"}, "must be a number from"),
        ("redis", {"metric_type": "Utilization"}, "must be AverageValue or Value"),
        ("nsq", {"depthThresholdFromEnv": "DEPTH"}, "comes from outside the manifest"),
        ("splunk", {"targetValue": "5"}, "activationValue is missing"),
        ("cron", CRON | {"desiredReplicas": "0"}, "desiredReplicas must be"),
        ("cron", CRON | {"end": "0 8 * * *"}, "start and end are the same"),
        ("cron", CRON | {"timezone": "Mars/Olympus"}, "timezone"),
    ],
)
def test_what_keda_refuses(kind, metadata, said):
    with pytest.raises(InputError, match=f"line 6: .*{said}"):
        read_policy(with_trigger(kind, **metadata))
