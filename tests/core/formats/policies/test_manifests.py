"""Reading manifests as they come."""

import json

import pytest

from core.errors import InputError
from core.formats.policies import (
    FORMATS,
    format_of,
    read_named,
    read_policy,
    scaling_only,
    together,
)
from core.formats.policies.lint import lint_file
from core.formats.policies.reading import is_stripped
from core.scaling.changes import settings_of
from core.scaling.policy import Companion, PolicyOptions
from tests.core.formats.manifest_support import (
    CPU,
    SECRET,
    deployment,
    hpa,
    manifest,
    parsed_independently,
    scaled_object,
    source,
)
from tests.core.formats.policy_support import job, job_file

WEB = manifest("web.yaml").content.decode()


def targets(policy):
    return {check.name: (check.target_type, check.target) for check in policy.checks}


def test_a_manifest_with_its_workload():
    policy = read_policy(manifest("web.yaml"))
    assert (policy.name, policy.scales, policy.min, policy.max) == (
        "web",
        ("shop", "web", ""),
        3,
        30,
    )
    assert targets(policy) == {
        "cpu": ("Utilization", 70),
        "requests_per_second": ("AverageValue", 250),
    }
    assert (policy.checks[0].request, policy.checks[0].limit) == (0.5, 1)


AS_SAVED = {
    "crlf": WEB.replace("\n", "\r\n").encode(),
    "bom": WEB.encode("utf-8-sig"),
    "utf-16": WEB.replace("\n", "\r\n").encode("utf-16"),
    "two-boms": WEB.replace("---\n", "---\n\ufeff").encode("utf-8-sig"),
    "empty-documents": f"---\n# Source: a\n---\n{WEB}...\n---\n".encode(),
    "indented": "".join(f"  {line}" * (line != "---\n") or line for line in WEB.splitlines(True)),
    "json-array": json.dumps(parsed_independently(WEB), indent="\t"),
    "json-lines": "\n".join(map(json.dumps, parsed_independently(WEB))),
    "json-list": json.dumps({"kind": "List", "items": parsed_independently(WEB)}),
    "json-documents": "".join(f"---\n{json.dumps(one)}\n" for one in parsed_independently(WEB)),
    "other-numbers": WEB.replace(" 30", " 0x1e").replace(" 70", " 70.0").replace('"250"', "0.25k"),
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_it_is_saved_reads_as_the_clean_one(content):
    assert read_policy(source(content)) == read_policy(source(WEB))


def test_what_kubectl_prints():
    as_yaml, as_json = (read_named(manifest(name)) for name in ("hpas.yaml", "hpas.json"))
    assert list(as_yaml) == ["consumer", "docs", "api", "db", "web"]
    assert [one.policy for one in as_yaml.values()] == [one.policy for one in as_json.values()]
    api = as_yaml["api"].policy
    assert targets(api) == {"cpu": ("Utilization", 70), "api/memory": ("AverageValue", 600 * 2**20)}
    assert settings_of(api)["scaleDown.policies.Pods.periodSeconds"] == "60"
    with pytest.raises(InputError, match="5 policies: consumer, docs"):
        read_policy(manifest("hpas.yaml"))


def test_the_apis_own_list_names_the_kind_only_once():
    listed = json.loads(manifest("hpas.json").content)
    for item in listed["items"]:
        del item["kind"], item["apiVersion"]
    listed |= {"kind": "HorizontalPodAutoscalerList", "apiVersion": "autoscaling/v2"}
    assert read_policy(source(json.dumps(listed)), "db") == read_policy(manifest("hpas.json"), "db")


def test_v1_carries_the_rest_in_annotations():
    policy = read_policy(manifest("hpa-as-v1.json"))
    assert targets(policy) == {
        "rps": ("AverageValue", 0.5),
        "memory": ("AverageValue", 2**30),
        "app/cpu": ("Utilization", 65),
        "hits": ("AverageValue", 2000),
        "queue": ("Value", 30),
        "cpu": ("Utilization", 55),
    }
    assert (policy.has_behavior, policy.scale_down.window_s) == (True, 60)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (source(hpa()), {"cpu": ("Utilization", 80)}),
        (source(hpa(version="v1")), {"cpu": ("Utilization", 80)}),
        (
            source(hpa("targetCPUUtilizationPercentage: 50", version="v1")),
            {"cpu": ("Utilization", 50)},
        ),
        (source(hpa(f"metrics: [{CPU % 45}]", version="v2beta2")), {"cpu": ("Utilization", 45)}),
        (
            manifest("v2beta1.yaml"),
            {"cpu": ("Utilization", 55), "hits": ("Value", 2000), "queue": ("AverageValue", 30)},
        ),
    ],
)
def test_every_version(file, expected):
    assert targets(read_policy(file)) == expected


@pytest.mark.parametrize(
    ("written", "has_one"), [("{}", True), ("", False), ("{scaleUp: ~}", True)]
)
def test_an_empty_behavior_is_one_and_a_null_is_not(written, has_one):
    assert read_policy(source(hpa(f"behavior: {written}"))).has_behavior == has_one


def test_anchors_and_merge_keys():
    search = read_policy(manifest("anchors.yaml"), "search")
    assert (search.min, search.max, search.target.name) == (2, 20, "search")
    assert targets(search) == {"cpu": ("Utilization", 60), "backlog": ("Value", 0.5)}
    assert settings_of(search)["scaleDown.policies.Pods.value"] == "2"


def test_another_file_gives_the_requests_with_sidecars_and_without_init_containers():
    workloads = Companion(file_name="w.json", content=manifest("workloads.json").content)
    file = manifest("hpas.yaml").replace(options=PolicyOptions(companions=(workloads,)))
    cpu, memory = read_policy(file, "api").checks
    assert (cpu.request, cpu.limit, memory.request, memory.limit) == (0.5, None, 768 * 2**20, 2**30)


@pytest.mark.parametrize(
    ("workload", "request_and_limit"),
    [
        (deployment("limits: {cpu: 2}", "requests: {cpu: 0.1}, limits: {cpu: 200m}"), (2.1, 2.2)),
        (deployment("", pod="resources: {requests: {cpu: 3}, limits: {cpu: 4}}"), (3, 4)),
        (deployment("requests: {cpu: 1}", ""), (None, None)),
        (deployment("requests: {cpu: 1}").replace("Deployment", "StatefulSet"), (None, None)),
    ],
)
def test_requests_add_up_as_in_kubernetes(workload, request_and_limit):
    (cpu,) = read_policy(source(hpa(), workload)).checks
    assert (cpu.request, cpu.limit) == request_and_limit


def in_namespace(text, namespace):
    return text.replace("metadata: {", f"metadata: {{namespace: {namespace}, ")


def test_one_name_in_two_namespaces():
    parts = [
        in_namespace(text, namespace)
        for namespace, cores in (("a", 1), ("b", 2))
        for text in (hpa(), deployment(f"requests: {{cpu: {cores}}}"))
    ]
    file = source("---\n".join(parts))
    requests = {name: one.policy.checks[0].request for name, one in read_named(file).items()}
    assert requests == {"a/web": 1, "b/web": 2}
    assert lint_file(file) == ()
    broken = source("---\n".join(parts).replace("maxReplicas: 10", "maxReplicas: x", 1))
    assert read_policy(scaling_only(broken), "b/web") == read_policy(file, "b/web")


OWNED = "ownerReferences: [{kind: ScaledObject, name: web}], name: mine"


@pytest.mark.parametrize("made", [hpa(name="keda-hpa-web"), hpa().replace("name: web", OWNED, 1)])
def test_kedas_own_hpa_is_not_a_second_policy(made):
    file = source(f"{made}---\n{scaled_object()}")
    assert read_policy(file).keda
    assert lint_file(file) == ()
    with pytest.raises(InputError, match="kubectl get scaledobject web"):
        read_policy(source(made, scaled_object()))


def test_values_of_a_chart():
    policy = read_policy(manifest("values.yaml"))
    assert (policy.name, policy.min, policy.max) == ("checkout", 2, 100)
    assert (targets(policy), policy.checks[0].request) == ({"cpu": ("Utilization", 80)}, 0.25)
    assert not [one for one in policy.settings() if one.trials and "Window" in one.key]


def test_values_of_several_components():
    block = "autoscaling: {minReplicas: 1, maxReplicas: %s, targetCPU: '50', targetMemory: ''}"
    file = source(f"api:\n  {block % 4}\njobs:\n  mail:\n    {block % 6}\n")
    read = {name: (one.policy.max, targets(one.policy)) for name, one in read_named(file).items()}
    cpu = {"cpu": ("Utilization", 50)}
    assert read == {"api": (4, cpu), "jobs.mail": (6, cpu)}


def test_values_of_flux_releases():
    release = "kind: HelmRelease\nmetadata: {name: %s}\n"
    release += "spec: {values: {api: {hpa: {maxReplicas: 4}}}}\n"
    assert list(read_named(source(f"{release % 'a'}---\n{release % 'b'}"))) == ["a.api", "b.api"]


HELM, KUSTOMIZE = "helm template RELEASE", "kubectl kustomize"
MODIFIERS = "advanced: {scalingModifiers: {formula: a + b, target: '2'}}"
REFUSED = {
    "broken": (hpa("minReplicas: 2", " metrics: []"), "line 8: this is not valid YAML"),
    "broken-json": (
        '{\n"apiVersion": "autoscaling/v2",\n"kind" 1}',
        "line 3: this is not valid JSON",
    ),
    "helm-block": ("{{- if .Values.on }}\n" + hpa() + "{{- end }}\n", HELM),
    "helm-value": (hpa("minReplicas: {{ .Values.min }}"), f"line 7: .*{HELM}"),
    "helm-quoted": (hpa(name="'{{ .Release.Name }}'"), HELM),
    "helm-include": (hpa('{{ include "spec" . | nindent 2 }}', "minReplicas: 1"), HELM),
    "envsubst": (hpa("minReplicas: ${MIN}"), "line 7: .*envsubst"),
    "merge-patch": (hpa().replace("  scaleTargetRef", "  #"), KUSTOMIZE),
    "json-patch": ("- op: replace\n  path: /spec/maxReplicas\n  value: 5\n", KUSTOMIZE),
    "kustomization": ("resources:\n- hpa.yaml\n", KUSTOMIZE),
    "table": (manifest("hpas.txt").content, "kubectl get hpa NAME -o yaml"),
    "workload-only": (deployment(""), "no HorizontalPodAutoscaler"),
    "scaled-job": (scaled_object().replace("ScaledObject", "ScaledJob"), "is a ScaledJob"),
    "modifiers": (scaled_object(MODIFIERS), "line 7: It has scalingModifiers"),
    "misspelt": (hpa("minreplicas: 4"), 'line 7: .*Did you mean "minReplicas"'),
    "quoted": (hpa(most="'10'"), "line 6: .*Remove its quotes"),
    "no-is-false": (scaled_object(trigger="{type: no, metadata: {}}"), "not false.*in quotes"),
    "capital-k": (WEB.replace('"250"', "1K"), "line 51: .*averageValue must be a quantity"),
    "v2-in-v2beta1": (hpa(f"metrics: [{CPU % 5}]", version="v2beta1"), "has no field .*target"),
    "v1-in-v2": (hpa("targetCPUUtilizationPercentage: 50"), "line 7: .*under metrics"),
    "misspelt-kind": (hpa().replace("Autoscaler", "AutoScaler"), "line 2: kind must be Horiz"),
    "no-break-space": (hpa().replace("kind: H", "kind:\u00a0H"), "Line 2 has a no-break space"),
    "fenced": (f"```yaml\n{hpa()}```\n", "line 1: .*Markdown fences"),
    "other-version": (hpa(version="v3"), "line 1: apiVersion must be"),
}


@pytest.mark.parametrize(("content", "said"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_cause_and_the_way_on(content, said):
    with pytest.raises(InputError, match=said):
        read_policy(source(content))


def test_another_programs_template_is_not_helms():
    rules = "kind: ConfigMap\ndata:\n  alert: |\n    {{ $labels.pod }} is down\n---\n"
    assert read_policy(source(rules + hpa())).max == 10
    with pytest.raises(InputError, match="not valid YAML"):
        read_policy(source(rules + hpa(" minReplicas: 2")))


def test_a_job_that_holds_a_manifest_is_still_a_job():
    text = job(top=f'variable "hpa" {{\n  default = <<EOT\n{hpa()}EOT\n}}')
    assert format_of(source(text)) is FORMATS["nomad"]


def test_the_files_of_one_upload():
    autoscaler = source(hpa())
    workload = source(deployment("requests: {cpu: 2}")).replace(file_name="deployment.yml")
    nomad = job_file("threshold-pair")
    with_workload, same_job = together([workload, autoscaler, nomad])
    assert (read_policy(with_workload).checks[0].request, same_job) == (2, nomad)
    assert together([workload], in_use=autoscaler) == [with_workload]
    assert together([workload], in_use=nomad) == [workload]


@pytest.mark.parametrize(
    "name",
    ["web.yaml", "worker.yaml", "values.yaml", "hpas.yaml", "hpa-as-v1.json", "v2beta1.yaml"],
)
def test_what_is_shared_holds_only_the_spec_and_reads_the_same(name):
    whole = manifest(name)
    shared = scaling_only(whole)
    assert is_stripped(shared)
    assert scaling_only(shared) == shared
    assert not [w for w in (SECRET, "annotations", "broker", "status") if w in repr(shared)]
    for called, reading in read_named(whole).items():
        harmless = reading.policy.harmless()
        assert SECRET not in harmless.model_dump_json()
        assert read_policy(shared, called) == harmless
        assert harmless.with_secrets_of(reading.policy) == reading.policy
