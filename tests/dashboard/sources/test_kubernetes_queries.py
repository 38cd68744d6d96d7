"""The suggested queries, on a real Prometheus with the exporters' own names and labels."""

import json

import pytest

from core.formats.metrics import read_metrics
from core.formats.policies import read_policy
from core.scaling.doubts import converted
from core.scaling.policy import PolicySource
from core.scaling.world import Signal, Workload
from dashboard.sources.connection import Connection
from dashboard.sources.endpoints import PROMETHEUS, endpoint
from dashboard.sources.prometheus import Query, Range, fetch_metrics
from tests import servers
from tests.servers import SERIES_START
from tests.support import ROOT

MANIFESTS = ROOT / "tests" / "data" / "policies" / "manifests"
WEB, WORKER = ((MANIFESTS / name).read_text() for name in ("web.yaml", "worker.yaml"))
LONG = "a-name-so-long-that-the-hash-in-its-pods-names-is-cut"
MIB = 2**20
PODS = [
    ("shop", "web-7d4b9c8f6d-x2k4p"),
    ("shop", "web-5c689d88b-q9zzt"),
    ("staging", "web-7d4b9c8f6d-m5n6b"),
    ("shop", "web-agent-h8j2w"),
    ("shop", "web-worker-6f7d8b9c4d-t4v5w"),
    ("shop", "web-0"),
    ("shop", f"{LONG}-7d4b9c8f6d-"[:58] + "x2k4p"),
]
# With the pod's own sum, which has no container, and its sandbox.
CONTAINERS = {"app": 0.3, "proxy": 0.1, "POD": 0.01, "": 0.41}


def recorded():
    """Each series' name, labels, first value and rise in a second."""
    for namespace, pod in PODS:
        for container, cores in CONTAINERS.items():
            for job in ("kubelet", "kubernetes-cadvisor"):
                labels = {"job": job, "namespace": namespace, "pod": pod, "container": container}
                yield "container_cpu_usage_seconds_total", labels, 50, cores
                yield "container_memory_working_set_bytes", labels, cores * 640 * MIB, 0
    for namespace, count in (("shop", 2), ("staging", 9)):
        ready = {"namespace": namespace, "deployment": "web"}
        yield "kube_deployment_status_replicas_ready", ready, count, 0
        hpa = {"namespace": namespace, "horizontalpodautoscaler": "web"}
        yield "kube_horizontalpodautoscaler_status_current_replicas", hpa, count + 1, 0
        for kind, value in (("average", 120), ("value", 7)):
            metric = hpa | {"metric_name": "requests_per_second", "metric_target_type": kind}
            yield "kube_horizontalpodautoscaler_status_target_metric", metric, value, 0
    yield (
        "kube_statefulset_status_replicas_ready",
        {"namespace": "shop", "statefulset": "web"},
        1,
        0,
    )
    ready = {"namespace": "shop", "deployment": LONG}
    yield "kube_deployment_status_replicas_ready", ready, 1, 0
    for where, length in (
        ({"namespace": "keda", "exported_namespace": "default"}, 340),
        ({"namespace": "honoured"}, 55),
    ):
        for metric, value in (("s0-rabbitmq-jobs", length), ("s2-prometheus", 9000)):
            labels = where | {"scaledObject": "worker", "metric": metric}
            yield "keda_scaler_metrics_value", labels, value, 0
    for namespace in ("default", "honoured"):
        ready = {"namespace": namespace, "deployment": "worker"}
        yield "kube_deployment_status_replicas_ready", ready, 14, 0


@pytest.fixture(scope="module")
def url():
    lines = []
    for name, labels, first, rise in sorted(recorded(), key=lambda series: series[0]):
        pairs = ",".join(f"{key}={json.dumps(text)}" for key, text in labels.items() if text)
        lines += (
            f"{name}{{{pairs}}} {first + rise * second} {SERIES_START + second}\n"
            for second in range(0, 900, 30)
        )
    with servers.prometheus("".join(lines) + "# EOF\n") as url:
        yield url


def fetched(url, manifest, **elsewhere):
    policy = read_policy(PolicySource(file_name="app.yaml", content=manifest.encode()))
    queries = [Query(s.promql, s.name) for s in policy.suggestions(policy.whereabouts | elsewhere)]
    with Connection(endpoint(PROMETHEUS, url)) as connection:
        reply = fetch_metrics(
            connection, queries, Range(SERIES_START + 300, SERIES_START + 600, 60)
        )
    return policy, {series.name: series for series in read_metrics(reply, "Prometheus")}


OF_WEB = {"cpu_cores": 0.8, "requests_per_second": 240, "ready_pods": 2}
CASES = {
    "a Deployment": (WEB, {}, OF_WEB),
    "another namespace": (
        WEB,
        {"Namespace": "staging"},
        {"cpu_cores": 0.4, "requests_per_second": 1080, "ready_pods": 9},
    ),
    "a long name": (
        WEB,
        {"Workload": LONG},
        {"cpu_cores": 0.4, "requests_per_second": 120, "ready_pods": 1},
    ),
    "a StatefulSet": (
        WEB.replace("kind: Deployment", "kind: StatefulSet"),
        {},
        {"cpu_cores": 0.4, "requests_per_second": 120, "ready_pods": 1},
    ),
    "memory": (
        WEB.replace("name: cpu", "name: memory"),
        {},
        {"memory_bytes": 256 * MIB, "requests_per_second": 240, "ready_pods": 2},
    ),
    "one container": (
        WEB.replace(
            "Resource\n      resource:",
            "ContainerResource\n      containerResource:\n        container: app",
        ),
        {},
        {"app/cpu_cores": 0.6, "requests_per_second": 240, "ready_pods": 2},
    ),
    "an External average": (
        WEB.replace("Pods\n      pods:", "External\n      external:"),
        {},
        OF_WEB | {"requests_per_second": 360},
    ),
    "an External value": (
        WEB.replace("Pods\n      pods:", "External\n      external:")
        .replace("AverageValue", "Value")
        .replace("averageValue", "value"),
        {},
        OF_WEB | {"requests_per_second": 7},
    ),
    "a trigger": (WORKER, {}, {"rabbitmq": 340, "ready_pods": 14}),
    "honoured labels": (WORKER, {"Namespace": "honoured"}, {"rabbitmq": 55, "ready_pods": 14}),
}


@pytest.mark.parametrize(("manifest", "elsewhere", "expected"), CASES.values(), ids=CASES)
def test_each_query_counts_its_own_pods_once(url, manifest, elsewhere, expected):
    _, found = fetched(url, manifest, **elsewhere)
    assert {name: series.values.mean() for name, series in found.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("resource", "name", "percent"), [("cpu", "cpu_cores", 160), ("memory", "memory_bytes", 50)]
)
def test_what_is_fetched_becomes_percent_of_request(url, resource, name, percent):
    policy, found = fetched(url, WEB.replace("name: cpu", f"name: {resource}"))
    workload = converted(policy, Workload(signals=(Signal(series=found[name], kind="total"),)))
    assert workload.signals[0].series.values == pytest.approx(percent)
