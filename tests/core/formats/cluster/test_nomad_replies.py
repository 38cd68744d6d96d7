import csv
import json

import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from tests.allocations import read_allocations
from tests.core.resources.clusters import by_host, fit_of
from tests.support import INPUTS

NOMAD = INPUTS / "nomad"
NODES = ["node-1", "node-2", "node-3"]
WEB = "default/web/frontend"


def reply(name):
    return json.loads((NOMAD / f"{name}.json").read_text())


def load(hosts=NODES, allocations=("allocations",), jobs=()):
    def documents(parts):
        replies = [reply(part) if isinstance(part, str) else part for part in parts]
        return [parse(json.dumps(own).encode(), "reply.json") for own in replies]

    return read_cluster(documents(hosts), documents(allocations), documents(jobs))


def web_with(job=(), group=()):
    definition = reply("job-web") | dict(job)
    definition["TaskGroups"][0] |= dict(group)
    return definition


def constraint(left, operator, right=""):
    return {"Constraints": [{"LTarget": left, "Operand": operator, "RTarget": right}]}


@pytest.mark.parametrize("hosts", [["nodes"], NODES, ["cli-node-status", *NODES]])
def test_the_largest_task_is_what_nomad_planned(hosts):
    cluster = load(hosts)
    with (NOMAD / "headroom-from-job-plan.tsv").open() as lines:
        plans = list(csv.DictReader(lines, delimiter="\t"))
    assert plans
    for plan in plans:
        field, reason = ("cpu_mhz", "cpu") if plan["resource"] == "cpu_mhz" else ("mem", "mem")
        for column, fits in (("largest_that_fits", 1), ("smallest_refused", 0)):
            result = fit_of(cluster, **{field: float(plan[column])})
            assert by_host(result)[plan["node"]] == (fits, reason), plan


def test_allocations_in_auroras_terms():
    frame = load().allocations.frame
    api = frame[(frame["job"] == "payments/api/api") & (frame["host"] == "node-3")].iloc[0]
    assert api[["cpu_mhz", "cpu", "mem_mb", "bucket"]].tolist() == [1000, 1 / 3, 576, "payments"]
    assert frame["status"].value_counts()[["RUNNING", "FINISHED", "FAILED"]].tolist() == [13, 3, 2]
    assert frame[frame["job"] == "default/node-agent/agent"]["instance"].is_unique


def test_allocations_without_nodes_say_what_a_core_is_taken_as():
    allocations = read_allocations((NOMAD / "allocations.json").read_bytes(), "allocations.json")
    assert "2,500 MHz" in allocations.notes[0]
    assert load().allocations.notes == ()


@pytest.mark.parametrize(
    ("parts", "request_line"),
    [
        ({"hosts": ["nodes-default"]}, "/v1/nodes?resources=true"),
        ({"hosts": ["cli-node-status"]}, "/v1/nodes?resources=true"),
        ({"allocations": ["allocations-default"]}, "/v1/allocations?namespace=*&resources=true"),
        ({"allocations": ["cli-job-allocs-web"]}, "/v1/allocations?namespace=*&resources=true"),
        ({"allocations": ["cli-job-status-web"]}, "/v1/allocations?namespace=*&resources=true"),
        ({"jobs": ["jobs"]}, "?namespace=default"),
        ({"hosts": ["allocations"]}, "holds Nomad allocations"),
        ({"hosts": ["node-1"]}, "unknown host 'node-3'"),
        ({"allocations": ["allocations", "allocations-page1"]}, "is a duplicate"),
        ({"hosts": [reply("node-1") | {"NodeResources": {"Cpu": 4}}]}, "node 1 (node-1): a field"),
    ],
)
def test_unusable_replies_say_what_would_do(parts, request_line):
    with pytest.raises(InputError) as refusal:
        load(**parts)
    assert request_line in str(refusal.value)


def test_pages_and_empty_replies_load():
    assert len(load(allocations=["allocations-page1", "allocations-page2"]).tasks.frame) == 6
    assert "unknown namespace" in load(allocations=["allocations-unknown-namespace"]).notes[0]


def test_a_rack_needs_each_nodes_own_reply():
    with pytest.raises(InputError, match="GET /v1/node/7f9484e5"):
        fit_of(load(["nodes"]), "rack=2", job=WEB)
    for name in ("rack", "meta.rack", "${meta.rack}"):
        assert fit_of(load(["nodes", *NODES]), f"{name}=2", job=WEB).limited_by == "limit:rack"


def test_a_drained_node_takes_nothing_though_an_older_reply_says_eligible():
    cluster = load(["nodes-one-drained", *NODES], ["allocations-after-drain"])
    assert list(by_host(fit_of(cluster, cpu_mhz=100)).values()).count((0, "ineligible")) == 1


def test_nodes_of_one_name_stay_apart():
    cluster = load([*NODES, reply("node-1") | {"ID": "old", "Status": "down"}])
    assert cluster.ledger.tasks.tolist() == [3, 5, 5, 0]


def test_a_job_name_may_be_shortened_where_that_is_clear():
    assert fit_of(load(), job="api").demand.size.cpu_mhz == 1000
    with pytest.raises(InputError, match="default/web/frontend, payments/web/frontend"):
        fit_of(load(), job="web")


def test_distinct_hosts_and_reserved_cores():
    cluster = load(allocations=["allocations-page1"], jobs=["job-api", "job-pinned"])
    assert {fits for fits, _ in by_host(fit_of(cluster, job="api")).values()} == {1}
    assert by_host(fit_of(cluster, job="pinned")) == {
        "node-1": (0, "constraint:node_class"),
        "node-2": (0, "constraint:node_class"),
        "node-3": (1, "cpu"),
    }


@pytest.mark.parametrize(
    ("job", "group", "node", "expected"),
    [
        ({}, {}, "node-1", (7, "cpu")),
        ({"Datacenters": ["dc1"]}, {}, "node-3", (0, "constraint:datacenter")),
        ({"NodePool": "gpu"}, {}, "node-1", (0, "constraint:node_pool")),
        ({"NodePool": "all"}, {}, "node-1", (7, "cpu")),
        (constraint("${meta.rack}", "!=", "r1"), {}, "node-1", (0, "constraint:rack")),
        ({}, constraint("${meta.rack}", "distinct_property", "3"), "node-1", (1, "limit:rack")),
        ({}, constraint("", "distinct_hosts", "false"), "node-1", (7, "cpu")),
        ({}, {"Networks": [{"ReservedPorts": [{"Value": 22}]}]}, "node-1", (0, "port")),
        ({}, {"Networks": [{"ReservedPorts": [{"Value": 22}]}]}, "node-3", (2, "port")),
        ({}, {"Networks": [{"ReservedPorts": [{"Value": 30111}]}]}, "node-2", (1, "port")),
        (
            {},
            {"Volumes": {"v": {"Type": "host", "Source": "v"}}},
            "node-1",
            (0, "constraint:volume"),
        ),
    ],
)
def test_a_definitions_rules(job, group, node, expected):
    assert by_host(fit_of(load(jobs=[web_with(job, group)]), job=WEB))[node] == expected


@pytest.mark.parametrize(
    ("group", "name"),
    [
        (constraint("${meta.rack}", "near", "r1"), "near r1"),
        (constraint("${node.region}", "=", "eu"), "node.region"),
        ({"Volumes": {"data": {"Type": "csi", "Source": "data"}}}, "csi volume data"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_by_name(group, name):
    cluster = load(jobs=[web_with(group=group)])
    with pytest.raises(InputError, match=f"Cannot evaluate .*{name}"):
        fit_of(cluster, job=WEB)
    assert fit_of(cluster, job="api").fits > 0


def test_a_definition_keeps_no_secret():
    job = reply("cli-job-inspect-web")
    task = job["Job"]["TaskGroups"][0]["Tasks"][0]
    task |= {"Env": {"KEY": "hunter2"}, "Templates": [{"EmbeddedTmpl": "hunter2"}]}
    [definition] = load(jobs=[job]).jobs
    assert definition.size.mem == 256
    assert "hunter2" not in definition.model_dump_json()
