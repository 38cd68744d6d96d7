import json

import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from tests.core.resources.clusters import by_host, fit_of
from tests.support import public_data


def document(content, source="file.json"):
    return parse(json.dumps(content).encode(), source)


def scalar(name, value, **more):
    return {"name": name, "type": "SCALAR", "scalar": {"value": value}, **more}


@pytest.mark.parametrize(
    ("name", "agents", "running", "open_agents"), [("1.5.0", 2, 6, 1), ("0.19.1_edited", 4, 9, 4)]
)
def test_real_master_states_load(name, agents, running, open_agents):
    path = public_data(f"cluster/mesos_state_{name}.json")
    cluster = read_cluster([parse(path.read_bytes(), path.name)])
    assert (len(cluster.hosts.frame), cluster.ledger.tasks.sum()) == (agents, running)
    assert fit_of(cluster, "host=1", cpu=1).fits == open_agents


def test_revocable_tasks_draw_on_their_own_pool_and_executors_on_the_agent():
    agent = {"id": "s1", "hostname": "a", "resources": {"cpus": 4.5, "cpus_revocable": 2}}
    task = {"name": "t", "state": "TASK_RUNNING", "slave_id": "s1"}
    framework = {
        "name": "f",
        "executors": [{"slave_id": "s1", "resources": {"cpus": 0.5}}],
        "tasks": [
            task | {"id": "1", "resources": {"cpus": 1}},
            task | {"id": "2", "resources": {"cpus_revocable": 2}},
        ],
    }
    cluster = read_cluster([document({"slaves": [agent], "frameworks": [framework]})])
    assert cluster.allocations.frame["revocable"].tolist() == [False, True]
    assert fit_of(cluster, cpu=0.5).fits == 6


def test_offers_add_up_by_host():
    rack = [{"name": "rack", "type": "TEXT", "text": {"value": "r1"}}]
    offers = [
        {"hostname": host, "attributes": rack, "resources": [own]}
        for host, own in (
            ("a", scalar("cpus", 1)),
            ("a", scalar("cpus", 2)),
            ("b", scalar("cpus", 8, revocable={})),
        )
    ]
    cluster = read_cluster([document({"type": "OFFERS", "offers": {"offers": offers}})])
    assert by_host(fit_of(cluster, "rack=5", cpu=1)) == {"a": (3, "cpu"), "b": (0, "cpu")}


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ({"containers": [{"resource": {"cpu_limit": 2, "disk_limit_mb": 9}}]}, "pod"),
        (
            {
                "name": "web",
                "defaultSpec": {
                    "containers": [{"resource": {"cpuLimit": 1.5, "diskLimitMb": 9}}],
                    "initContainers": [{"resource": {"cpuLimit": 0.5}}],
                },
            },
            "web",
        ),
    ],
)
def test_a_pod_sums_its_containers_and_warns_of_its_lost_disk(spec, name):
    [job] = read_cluster(jobs=[document(spec, "pod.json")]).jobs
    assert (job.job, job.size.cpu, job.size.disk) == (name, 2, 0)
    assert "9 MB do not count" in job.notes[0]


def test_a_resource_config_keeps_its_disk():
    config = {"name": "web", "defaultConfig": {"resource": {"memLimitMb": 64, "diskLimitMb": 9}}}
    [job] = read_cluster(jobs=[document(config)]).jobs
    assert (job.size.mem, job.size.disk) == (64, 9)


def test_negative_sizes_are_refused_with_their_place():
    with pytest.raises(InputError, match=r"offer 1: .*negative"):
        read_cluster([document([{"hostname": "a", "resources": [scalar("cpus", -1)]}])])
    with pytest.raises(InputError, match=r"pod spec: .*negative"):
        read_cluster(jobs=[document({"containers": [{"resource": {"cpu_limit": -1}}]})])


def test_a_hosts_offers_add_up_with_the_revocable_kept_apart():
    lent = scalar("cpus", 8) | {"revocable": {}}
    offered = (("a", [scalar("cpus", 1), lent]), ("b", []), ("a", [scalar("cpus", 2), lent]))
    offers = [{"hostname": host, "resources": resources} for host, resources in offered]
    frame = read_cluster([document(offers)]).hosts.frame
    assert frame[["host", "cpu", "revocable_cpu"]].values.tolist() == [["a", 3, 16], ["b", 0, 0]]
