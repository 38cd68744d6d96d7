import pytest

from core.formats.policies import pick
from core.formats.policies.lint import lint_candidate, lint_file
from core.scaling.changes import apply_settings
from core.scaling.finding import errors_in
from tests.core.formats.manifest_support import (
    CPU,
    deployment,
    hpa,
    manifest,
    scaled_object,
    source,
    table,
    vpa,
)


@pytest.mark.parametrize("row", table("hpa-validation.tsv"), ids=lambda row: row["case"])
def test_what_the_api_server_rejects_is_an_error(row):
    is_wrong = row["verdict"] == "rejected" or row["case"] == "tolerance-negative"
    assert len(errors_in(lint_file(source(row["manifest"])))) == is_wrong


def cpu_at(percent, *lines):
    return hpa(f"metrics: [{CPU % percent}]", *lines)


def paused(key, value):
    annotations = f"annotations: {{autoscaling.keda.sh/{key}: '{value}'}}, name: web"
    return scaled_object().replace("name: web", annotations, 1)


def redis(activation):
    return f"{{type: redis, metadata: {{listLength: '5', activationListLength: '{activation}'}}}}"


SIZED, TIGHT = "requests: {cpu: 1}", "limits: {cpu: 1}"
SIDECAR = "initContainers: [{name: proxy, restartPolicy: Always}]"
BY_CPU = "{type: cpu, metricType: Utilization, metadata: {value: '60'}}"
OF_X = (CPU % 60).replace(
    "Resource, resource: {", "ContainerResource, containerResource: {container: x, "
)
ONLY_MEMORY = (
    "resourcePolicy: {containerPolicies: [{containerName: '*', controlledResources: [memory]}]}"
)

FOUND = [
    ("missing-request error 7", cpu_at(60), deployment(SIZED, "")),
    ("missing-request error 7", cpu_at(60), deployment(SIZED, pod=SIDECAR)),
    ("missing-request error 4", hpa(), deployment("")),
    (
        "missing-request error 6",
        scaled_object("minReplicaCount: 1", trigger=BY_CPU),
        deployment(""),
    ),
    ("unknown-container warning 7", hpa(f"metrics: [{OF_X}]"), deployment(SIZED)),
    (
        "unknown-target warning 5",
        hpa().replace("Deployment, name: web", "Deployment, name: wbe"),
        deployment(SIZED),
    ),
    ("removed-api error 1", hpa(version="v2beta1")),
    ("removed-api error 1", hpa(version="v2beta2")),
    ("two-autoscalers error 5", hpa(), hpa(name="second")),
    ("two-autoscalers error 5", hpa(), scaled_object()),
    ("resource-only-zero error 4", scaled_object(trigger=BY_CPU)),
    ("resource-only-zero error 7", scaled_object("minReplicaCount: 0", trigger=BY_CPU)),
    ("idle-not-zero error 7", scaled_object("idleReplicaCount: 1", "minReplicaCount: 2")),
    ("idle-not-zero error 7", scaled_object("idleReplicaCount: 0")),
    ("unreachable-target error 7", cpu_at(91), deployment(TIGHT)),
    ("unreachable-target error 7", cpu_at(182), deployment(f"{SIZED}, limits: {{cpu: 2}}")),
    ("replicas-pinned warning 12", f"{hpa()}---\n{deployment(SIZED, top=['replicas: 3'])}"),
    ("replicas-pinned warning 5", hpa(), deployment(SIZED, top=["replicas: 3"])),
    ("replicas-pinned error 5", hpa(), deployment(SIZED, top=["replicas: 0"])),
    ("replicas-pinned warning 5", scaled_object(), deployment(SIZED, top=["replicas: 0"])),
    ("missing-suffix warning 7", cpu_at(60), deployment("requests: {cpu: 500}")),
    (
        "missing-suffix warning 7",
        cpu_at(350).replace("Utilization, averageUtilization", "AverageValue, averageValue"),
    ),
    ("memory-ratchet warning 7", cpu_at(60).replace("cpu", "memory")),
    ("fixed-range warning 6", hpa("minReplicas: 10")),
    ("vpa-conflict warning 8", f"{hpa()}---\n{vpa()}"),
    ("cooldown-unused warning 7", scaled_object("cooldownPeriod: 60", "minReplicaCount: 1")),
    ("cooldown-unused warning 7", scaled_object("cooldownPeriod: 300", "minReplicaCount: 1")),
    ("null-is-zero warning 6", scaled_object().replace("'false'", "'true'")),
    ("null-is-zero warning 6", scaled_object().replace("ignoreNullValues", "query")),
    ("activation-above-target warning 6", scaled_object(trigger=redis(6))),
    ("tolerance-version warning 9", hpa("behavior:", "  scaleUp:", "    tolerance: 0.05")),
    ("tolerance-version warning 7", hpa("behavior: {scaleDown: {tolerance: 100m}}")),
    ("paused warning 3", paused("paused", "true")),
    ("paused warning 3", paused("paused-replicas", "0")),
    ("paused warning 3", paused("paused-scale-in", "true")),
    ("duplicate-key warning 6", hpa("maxReplicas: 20")),
    ("duplicate-key warning 6", hpa("<<: {maxReplicas: 20}")),
    ("duplicate-name warning 1", f"{hpa()}---\n{hpa()}"),
    ("invalid-value error 6", scaled_object().replace("'10'", "10")),
    ("invalid-value error 5", hpa().replace("apiVersion: apps/v1, ", "")),
    ("invalid-value error 3", hpa(name="web, labels: {version: 1.2}")),
    ("invalid-value error 3", hpa(name="Web")),
    ("invalid-bounds error 4", scaled_object("minReplicaCount: 101")),
    ("unknown-field error 7", scaled_object("cooldown: 60")),
    ("unknown-trigger error 6", scaled_object().replace("prometheus", "promethues")),
    ("disabled warning 12", manifest("values.yaml").content.replace(b"true", b"no")),
    ("chart-default warning 1", "autoscaling:\n  maxReplicas: 5\n"),
    ("chart-value warning 16", manifest("values.yaml").content.replace(b"# targetM", b"targetGpu")),
]


@pytest.mark.parametrize("case", FOUND, ids=lambda case: case[0])
def test_each_rule_with_its_line(case):
    expected, *files = case
    (finding,) = lint_file(source(*files))
    assert f"{finding.rule} {finding.severity} {finding.line}" == expected
    assert finding.fix
    assert finding.policy


LIVE = deployment(SIZED, top=["replicas: 3"]).replace("name: web", "name: web, uid: a1")
SOUND = {
    "no-workload": [cpu_at(95)],
    "a-limit-is-the-request": [cpu_at(90), deployment(TIGHT)],
    "one-container-has-no-limit": [cpu_at(95), deployment(TIGHT, SIZED)],
    "pod-level-request": [hpa(), deployment("", pod=f"resources: {{{SIZED}}}")],
    "an-init-container": [hpa(), deployment(SIZED, pod="initContainers: [{name: migrate}]")],
    "the-live-count": [hpa(), LIVE],
    "vpa-off": [hpa(), vpa("updatePolicy: {updateMode: 'Off'}")],
    "vpa-on-memory": [hpa(), vpa(ONLY_MEMORY)],
    "idle-zero": [scaled_object("idleReplicaCount: 0", "minReplicaCount: 2", "cooldownPeriod: 9")],
    "activation-at-target": [scaled_object(trigger=redis(5))],
    "activation-never-at-zero": [scaled_object("minReplicaCount: 1", trigger=redis(6))],
    "resumed": [paused("paused", "false")],
    "web": [manifest("web.yaml").content],
    "worker": [manifest("worker.yaml").content],
    "anchors": [manifest("anchors.yaml").content],
}


@pytest.mark.parametrize("files", SOUND.values(), ids=SOUND)
def test_a_near_miss_is_sound(files):
    assert lint_file(source(*files)) == ()


def test_a_candidate_is_linted_against_the_workload():
    reading = pick(source(cpu_at(60), deployment(TIGHT)), None)
    changes = {"check.cpu.target": "95", "check.memory.type": "Utilization"}
    findings = lint_candidate(reading, apply_settings(reading.policy, changes))
    assert [(one.rule, one.line) for one in findings] == [
        ("unreachable-target", 7),
        ("missing-request", None),
        ("memory-ratchet", None),
    ]
    assert "only above 104.5%" in findings[0].message


def test_the_zero_that_the_server_prints_into_v1_and_then_rejects():
    (error,) = errors_in(lint_file(manifest("hpa-as-v1.json")))
    assert ("targetValue above 0" in error.message, error.line) == (True, 12)


def test_every_fault_is_reported_at_once():
    file = source(hpa("minReplicas: 0", f"metrics: [{CPU % 0}]", "behavior: {scaleUp: []}"))
    assert [finding.line for finding in errors_in(lint_file(file))] == [7, 8, 9]
