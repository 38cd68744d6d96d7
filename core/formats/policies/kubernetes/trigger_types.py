"""KEDA's types of trigger: the keys of each one's target and activation, and its peculiarities."""

from typing import Literal, NamedTuple


class TriggerType(NamedTuple):
    target_key: str
    """Empty where the manifest cannot set the target."""
    default: float | None = None
    """With None, the key is required."""
    is_whole: bool = False
    activation_key: str = ""
    activation: float | None = 0
    """Its default. With None, the key is required."""
    active: Literal["above-activation", "from-target", "always"] = "above-activation"
    metric_type: Literal["", "AverageValue", "Value"] = ""
    """Where it ignores `metricType`."""
    ignores_null: bool | None = None
    """The default of `ignoreNullValues`, where it has that."""
    empty_key: str = ""
    """The key of the value that stands for an empty reply."""
    is_capped: bool = False
    """At its partitions."""
    removed_key: str = ""
    left_out: str = ""


def activation_key(target_key: str) -> str:
    return f"activation{target_key[0].upper()}{target_key[1:]}"


def _decimal(key: str, default: float | None = None) -> TriggerType:
    return TriggerType(key, default, activation_key=activation_key(key))


def _whole(key: str, default: int | None = None) -> TriggerType:
    return _decimal(key, default)._replace(is_whole=True)


KAFKA = "kafka apache-kafka"
REDIS_STREAMS = "redis-streams redis-cluster-streams redis-sentinel-streams"
SEVERAL_TARGETS = {
    "solace-event-queue": "messageCountTarget messageSpoolUsageTarget messageReceiveRateTarget",
    "solace-direct-messaging": "aggregatedClientTxByteRateTarget "
    "aggregatedClientAverageTxByteRateTarget aggregatedClientTxMsgRateTarget "
    "aggregatedClientAverageTxMsgRateTarget",
}
"""Each key that is set is a metric of its own."""
LEFT_OUT_WITH = {
    "limitToPartitionsWithLag": "With limitToPartitionsWithLag, KEDA caps the count at the "
    "partitions that lag. The replay caps it at all of them.",
    "excludePersistentLag": "With excludePersistentLag, KEDA leaves stuck partitions out of the "
    "lag, though not out of activation. The replay uses the one signal for both.",
    "scaleToZeroOnInvalidOffset": "With scaleToZeroOnInvalidOffset, a partition with no committed "
    "offset has no lag. The replay takes the signal as it is.",
}
"""By a switch of a Kafka trigger."""
RABBITMQ_MODES = {
    "QueueLength": "",
    "MessageRate": "In MessageRate mode, KEDA also wakes on the queue's length. The replay wakes "
    "only on the rate.",
    "DeliverGetRate": "",
    "PublishedToDeliveredRatio": "",
    "ExpectedQueueConsumptionTime": "In ExpectedQueueConsumptionTime mode, KEDA stays active "
    "while nothing is delivered. The replay goes only by the signal.",
}
"""Each with what the replay leaves out."""

_TYPES = {
    "activemq": _whole("targetQueueSize", 10),
    "arangodb mongodb mysql": _decimal("queryValue"),
    "artemis-queue": _whole("queueLength", 10)._replace(activation=10),
    "aws-cloudwatch": _decimal("targetMetricValue")._replace(
        ignores_null=True, empty_key="minMetricValue"
    ),
    "aws-dynamodb": _whole("targetValue"),
    "aws-dynamodb-streams aws-kinesis-stream": _whole("shardCount", 2),
    "aws-sqs-queue azure-queue": _whole("queueLength", 5),
    "azure-app-insights elasticsearch opensearch": _decimal("targetValue")._replace(
        ignores_null=False
    ),
    "azure-blob": _whole("blobCount", 5),
    "azure-data-explorer azure-log-analytics dynatrace new-relic openstack-metric sumologic": (
        _decimal("threshold")
    ),
    "azure-eventhub": _whole("unprocessedEventThreshold", 64)._replace(is_capped=True),
    "azure-monitor kubernetes-resource metrics-api mssql": _decimal("targetValue"),
    "azure-pipelines": _whole("targetPipelinesQueueLength", 1)._replace(
        left_out="KEDA counts at most jobsToFetch jobs, 250 by default. The replay counts all."
    ),
    "azure-servicebus": _whole("messageCount", 5),
    "beanstalkd etcd kubernetes-workload": _decimal("value"),
    "cassandra": _whole("targetQueryValue"),
    "couchdb": _whole("queryValue"),
    "datadog": _decimal("queryValue")._replace(empty_key="metricUnavailableValue"),
    "elastic-forecast": _decimal("targetValue")._replace(
        left_out="KEDA reads a forecast. The replay makes none, so the signal must be the forecast."
    ),
    "external external-push": TriggerType(
        "",
        1,
        left_out="An external scaler's server gives its target and says when it is active. The "
        "replay takes a target of 1, active above 0, so the signal must be the metric divided by "
        "the real target.",
    ),
    "external-mock": TriggerType(
        "",
        50,
        is_whole=True,
        active="always",
        metric_type="Value",
        left_out="KEDA's mock always reads 100. The replay reads the signal.",
    ),
    "forgejo-runner": TriggerType("", 1, is_whole=True),
    "gcp-cloudtasks": _decimal("value", 100),
    "gcp-pubsub": _decimal("value", 10)._replace(
        empty_key="valueIfNull", removed_key="subscriptionSize"
    ),
    "gcp-stackdriver": _decimal("targetValue", 5)._replace(empty_key="valueIfNull"),
    "gcp-storage": _whole("targetObjectCount", 100)._replace(
        left_out="KEDA counts at most maxBucketItemsToScan objects, 1,000 by default. The replay "
        "counts all."
    ),
    "github-runner": TriggerType("targetWorkflowQueueLength", 1, True, active="from-target"),
    "graphite": _decimal("threshold", 100),
    "huawei-cloudeye": _decimal("targetMetricValue")._replace(removed_key="minMetricValue"),
    "ibmmq": _whole("queueDepth", 20),
    "influxdb": _decimal("thresholdValue"),
    f"{KAFKA} liiklus": _whole("lagThreshold", 10)._replace(is_capped=True),
    "loki prometheus": _decimal("threshold")._replace(ignores_null=True),
    "nats-jetstream": _whole("lagThreshold", 10),
    "nsq": _whole("depthThreshold", 10),
    "openstack-swift": _whole("objectCount", 2),
    "postgresql solr": _decimal("targetQueryValue"),
    "predictkube": _decimal("threshold")._replace(
        left_out="KEDA scales on a prediction, and wakes on another value. The replay uses the "
        "one signal for both, and predicts nothing."
    ),
    "pulsar": _whole("msgBacklogThreshold", 10)._replace(metric_type="AverageValue"),
    "rabbitmq": _decimal("value", 20),
    "redis redis-cluster redis-sentinel": _whole("listLength", 5),
    REDIS_STREAMS: _whole("streamLength", 5)._replace(activation_key="activationLagCount"),
    "selenium-grid": TriggerType("", 1, True, "activationThreshold"),
    "solace-direct-messaging": TriggerType(
        "aggregatedClientTxByteRateTarget",
        is_whole=True,
        active="always",
        left_out="KEDA adds queued messages, times a factor, to each rate. The replay takes the "
        "signal as it is.",
    ),
    "solace-event-queue": _whole("messageCountTarget")._replace(
        left_out="KEDA wakes on any of the queue's three readings. The replay has only those "
        "with a target."
    ),
    "solarwinds": _decimal("targetValue")._replace(activation_key="activationValue"),
    "splunk": _whole("targetValue")._replace(
        activation_key="activationValue",
        activation=None,
        left_out="KEDA drops the reading's decimals before it tests activation. The replay does "
        "not.",
    ),
    "splunk-observability": _decimal("targetValue")._replace(activation=None, metric_type="Value"),
    "temporal": _whole("targetQueueSize", 5),
}
TRIGGER_TYPES = {name: kind for names, kind in _TYPES.items() for name in names.split()}
"""Without `cpu`, `memory` and `cron`, which have no reading of their own."""
