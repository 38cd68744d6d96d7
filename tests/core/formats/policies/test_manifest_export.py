import json
import random

import pytest

from core.errors import InputError
from core.formats.export import export_policies, export_policy
from core.formats.policies import as_new_file, forms_of, read_named, read_policy, scaling_only
from core.formats.policies.kubernetes.write import unmet
from core.formats.syntax.positions import Text
from core.formats.syntax.yaml.nodes import documents
from core.scaling.changes import apply_settings
from tests.core.formats.manifest_support import (
    CPU,
    exported,
    hpa,
    manifest,
    parsed_independently,
    scaled_object,
    some_changes,
    source,
    table,
)

WINDOW = "scaleDown.stabilizationWindowSeconds"
EDITS = {
    "values-alone": (
        "web.yaml",
        {"min": "2", "check.cpu.target": "65", "check.requests_per_second.target": "0.5"},
        {"3   #": "2   #", "Utilization: 70": "Utilization: 65", '"250"': '"500m"'},
    ),
    "a-new-block": (
        "web.yaml",
        {WINDOW: "60", "scaleDown.policies.Pods.value": "2"},
        {
            '"250"\n': '"250"\n  behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 60\n'
            "      policies:\n        - type: Pods\n          value: 2\n"
            "          periodSeconds: 15\n"
        },
    ),
    "an-empty-behavior": ("web.yaml", {"behavior": "set"}, {'"250"\n': '"250"\n  behavior: {}\n'}),
    "a-scaled-object": (
        "worker.yaml",
        {"min": "1", WINDOW: "60", "check.rabbitmq.target": "30", "check.requests.activation": "1"},
        {
            "  maxRep": "  minReplicaCount: 1\n  maxRep",
            "  triggers:": "  advanced:\n    horizontalPodAutoscalerConfig:\n      behavior:\n"
            "        scaleDown:\n          stabilizationWindowSeconds: 60\n  triggers:",
            "'25'": "'30'",
            '"2.5"\n': '"2.5"\n      activationThreshold: "1"\n',
        },
    ),
    "a-schedule": (
        "worker.yaml",
        {"check.cron.start": "30 7 * * 1-5", "check.cron.desiredReplicas": "6"},
        {"0 8 * * 1-5": '"30 7 * * 1-5"', '"4"': '"6"'},
    ),
    "helm-values": (
        "values.yaml",
        {"max": "20", "check.cpu.target": "60", "check.memory.type": "Utilization"},
        {"100": "20", "80\n  #": "60\n  targetMemoryUtilizationPercentage: 80\n  #"},
    ),
    "v2beta1": (
        "v2beta1.yaml",
        {"check.cpu.target": "60", "check.hits.target": "1500", "check.queue.type": "Value"},
        {"55": "60", "2k": '"1500"', "targetAverageValue: 30": 'targetValue: "30"'},
    ),
    "v1-annotations": (
        "hpa-as-v1.json",
        {WINDOW: "90", "check.rps.target": "0.75", "check.cpu.target": "60"},
        {
            r"StabilizationWindowSeconds\":60": r"StabilizationWindowSeconds\":90",
            r"targetAverageValue\":\"500m": r"targetAverageValue\":\"750m",
            'Percentage": 55': 'Percentage": 60',
        },
    ),
}


@pytest.mark.parametrize(("name", "changes", "replaced"), EDITS.values(), ids=EDITS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_every_other_byte_stays(name, changes, replaced, encoding, newline):
    before = after = manifest(name).content.decode()
    for old, new in replaced.items():
        assert after.count(old) == 1
        after = after.replace(old, new)
    before, after = (text.replace("\n", newline).encode(encoding) for text in (before, after))
    assert exported(source(before), changes).content == after
    assert exported(source(before), {}).content == before


def test_the_default_metric_is_written_out_when_it_matters():
    with_memory = exported(source(hpa()), {"check.memory.type": "Utilization"})
    assert [c.name for c in read_policy(source(with_memory.content)).checks] == ["cpu", "memory"]
    v1 = hpa(version="v1")
    edited = exported(source(v1), {"check.cpu.target": "60"})
    assert edited.text == v1 + "  targetCPUUtilizationPercentage: 60\n"


@pytest.mark.parametrize(("name", "other"), [("api", "search"), ("search", "api")])
@pytest.mark.parametrize(
    "changes",
    [
        {"min": "4"},
        {"check.cpu.target": "50"},
        {"scaleUp.policies.Pods.value": "9"},
        {"behavior": ""},
    ],
)
def test_a_value_behind_an_anchor_changes_only_here(name, other, changes):
    file = manifest("anchors.yaml")
    edited = source(exported(file, changes, name).content)
    assert read_policy(edited, name) == apply_settings(read_policy(file, name), changes)
    assert read_policy(edited, other) == read_policy(file, other)


def test_two_autoscalers_of_one_list_at_once():
    file = manifest("anchors.yaml")
    wanted = [
        read_policy(file, name).replace(max=most) for name, most in (("api", 5), ("search", 6))
    ]
    export = export_policies(file, wanted)
    assert [one.policy for one in read_named(source(export.content)).values()] == wanted
    assert [patch["spec"] for patch in parsed_independently(export.patch)] == [
        {"maxReplicas": 5},
        {"maxReplicas": 6},
    ]


@pytest.mark.parametrize("row", table("hpa-validation.tsv"), ids=lambda row: row["case"])
def test_any_manifest_that_parses_is_edited(row):
    expected = json.loads(row["manifest"])
    expected["spec"]["maxReplicas"] = 20
    assert json.loads(exported(source(row["manifest"]), {"max": "20"}).text) == expected


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        (hpa("minReplicas: 11"), {"min": "2"}, hpa("minReplicas: 2")),
        (hpa("minReplicas: 0"), {"min": "1"}, hpa("minReplicas: 1")),
        (
            hpa("behavior: {scaleDown: {stabilizationWindowSeconds: 4000}}"),
            {WINDOW: "300"},
            hpa("behavior: {scaleDown: {stabilizationWindowSeconds: 300}}"),
        ),
        (
            hpa(f"metrics: [{CPU % 62.5}]"),
            {"check.cpu.target": "62"},
            hpa(f"metrics: [{CPU % 62}]"),
        ),
        (
            hpa("behavior: {scaleUp: {tolerance: -1}}"),
            {"scaleUp.tolerance": ""},
            hpa("behavior: {scaleUp: {}}"),
        ),
    ],
)
def test_an_export_mends_a_value_that_could_not_be_read(before, changes, after):
    export = exported(source(before), changes)
    assert (export.text, export.notes) == (after, ())


def test_a_fault_that_stays_is_noted():
    file = source(scaled_object("maxReplicaCount: 5", "advanced: {scalingModifiers: {formula: a}}"))
    export = exported(file, {"max": "8"})
    assert "maxReplicaCount: 8" in export.text
    assert export.notes[0].startswith("Line 8 still has a fault. It has scalingModifiers")


@pytest.mark.parametrize(
    ("file", "changes", "said"),
    [
        (source(hpa(version="v1")), {WINDOW: "60"}, "autoscaling/v1 cannot hold behavior"),
        (
            source(hpa(version="v1")),
            {"check.memory.type": "Utilization"},
            "cannot hold that metric",
        ),
        (manifest("v2beta1.yaml"), {"behavior": "set"}, "v2beta1 cannot hold behavior"),
        (source(hpa(version="v2beta2")), {"scaleUp.tolerance": "0.05"}, "cannot hold a tolerance"),
        (manifest("values.yaml"), {WINDOW: "60"}, "add behavior: {} to the block"),
    ],
)
def test_a_change_that_the_file_cannot_hold_is_said_so(file, changes, said):
    with pytest.raises(InputError, match=said):
        exported(file, changes)
    candidate = apply_settings(read_policy(file), changes)
    assert "autoscaling/v2\n" in forms_of(candidate)["standalone"].write(candidate)


def test_values_that_pass_a_behavior_on_can_hold_one():
    before = "autoscaling:\n  maxReplicas: 5\n  behavior: {}\n"
    after = exported(source(before), {WINDOW: "60"})
    assert after.text.endswith("behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 60\n")
    assert (after.command, after.patch) == ("", "")
    assert exported(source(after.content), {"behavior": ""}).text == before


def test_how_to_deploy():
    export = exported(manifest("web.yaml"), {"scaleUp.tolerance": "0.05"})
    assert export.command == "kubectl apply -f web.yaml"
    assert str(export.requires) == "This policy needs Kubernetes 1.35 or later, for tolerance."
    shared = exported(scaling_only(manifest("web.yaml")), {"max": "9"})
    assert (shared.kind, shared.command) == ("excerpt", "")


def test_a_new_file_for_another_service():
    policy = read_policy(as_new_file(read_policy(manifest("web.yaml")), "mine"))
    assert (policy.name, policy.target.name, policy.max) == ("mine", "mine", 30)


@pytest.mark.parametrize(
    "name",
    ["web.yaml", "worker.yaml", "values.yaml", "anchors.yaml", "v2beta1.yaml", "hpa-as-v1.json"],
)
def test_an_edited_file_reads_back_as_the_candidate(name):
    draw, file, edits = random.Random(name), manifest(name), 0
    for step in range(40):
        file = file if step % 5 else manifest(name)
        before = {called: reading.policy for called, reading in read_named(file).items()}
        policy = draw.choice(list(before.values()))
        try:
            candidate = apply_settings(policy, some_changes(draw, policy))
        except InputError:
            continue
        if candidate.has_behavior and policy.file_holds == "no-behavior":
            continue
        try:
            export = export_policy(file, candidate)
        except InputError as error:
            if "cannot hold" not in str(error):
                raise
            continue
        file, edits = file.replace(content=export.content), edits + 1
        after = {called: reading.policy for called, reading in read_named(file).items()}
        assert unmet(after.pop(policy.name), candidate) == ()
        assert after.items() <= before.items()
        values = [document.value for document in documents(Text(name, export.content))]
        assert values == parsed_independently(export.text)
    assert edits >= 4
