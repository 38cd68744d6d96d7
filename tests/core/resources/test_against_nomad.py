"""Constraint operators and task lifecycles, judged by a real `nomad job plan`."""

import json

import pytest

from core.formats.cluster.files import Document, read_cluster
from core.resources.fit import fit
from core.resources.nomad_constraints import GLOB
from tests import servers
from tests.core.resources.test_nomad_constraints import CASES


@pytest.fixture(scope="module")
def agent():
    with servers.nomad() as agent:
        meta = [f"case{n}={case[0]}" for n, case in enumerate(CASES) if case[0]]
        agent.cli("node", "meta", "apply", *meta)
        servers.wait_for(lambda: "case0" in node_of(agent)["Meta"], "the node's meta")
        yield agent


def node_of(agent):
    return agent.get(f"/v1/node/{agent.get('/v1/nodes')[0]['ID']}")


def task(name, cpu=1, hook=None, sidecar=False):
    return {
        "Name": name,
        "Driver": "raw_exec",
        "Config": {"command": "sleep"},
        "Resources": {"CPU": cpu, "MemoryMB": 10},
        "Lifecycle": hook and {"Hook": hook, "Sidecar": sidecar},
    }


def verdicts(agent, groups):
    """For each group, whether Nomad would place it, then whether fit would."""
    job = {"ID": "trial", "Name": "trial", "TaskGroups": groups}
    body = json.dumps({"Job": job})
    plan = json.loads(agent.cli("operator", "api", "-X", "POST", "/v1/job/trial/plan", stdin=body))
    cluster = read_cluster([Document("node", node_of(agent))], jobs=[Document("job", job)])
    names = [group["Name"] for group in groups]
    return (
        {name: name not in (plan["FailedTGAllocs"] or {}) for name in names},
        {name: fit(cluster, own).fits > 0 for name, own in zip(names, cluster.jobs, strict=True)},
    )


def test_operators(agent):
    groups = [
        {
            "Name": f"case{n}",
            "Tasks": [task("main")],
            "Constraints": [{"LTarget": f"${{meta.case{n}}}", "Operand": name, "RTarget": right}],
        }
        for n, (_, name, right, _) in enumerate(CASES)
        if name != GLOB and (right or name.startswith("is_"))
    ]
    planned, ours = verdicts(agent, groups)
    assert ours == planned


@pytest.mark.parametrize(
    "tasks",
    [
        [task("a", 3000), task("b", 1500, "poststart")],
        [task("a", 3000), task("b", 1500, "poststop")],
        [task("a", 3000), task("b", 1500, "prestart")],
        [task("a"), task("b", 1500, "prestart", True), task("c", 3000, "prestart")],
        [task("a"), task("b", 1500, "prestart", True), task("c", 3000, "poststop")],
        [task("a"), task("b", 1500, "poststart", True), task("c", 3000, "prestart")],
    ],
)
def test_lifecycles(agent, tasks):
    planned, ours = verdicts(agent, [{"Name": "app", "Tasks": tasks}])
    assert ours == planned
