"""What closes resources to a job although they look free."""

import json

import pytest

from core.errors import InputError
from core.formats.cluster.files import Document, read_cluster
from core.impact.together import place_together
from core.resources import explain
from core.resources.headroom import hosts_needed
from core.resources.usage import usage
from tests.core.resources.clusters import by_host, cluster_of, fit_of
from tests.support import INPUTS, ROOT


def reply(name, folder=ROOT / "tests" / "data" / "cluster"):
    return json.loads((folder / name).read_text())


def cluster_from(hosts, allocations=None, *jobs):
    tasks = [Document("allocations", allocations)] if allocations else []
    return read_cluster([Document("hosts", hosts)], tasks, [Document("job", job) for job in jobs])


def gpu_job(name, count, job="web"):
    document = reply("gpu_job.json") | {"ID": job}
    document["TaskGroups"][0]["Tasks"][0]["Resources"]["Devices"] = [{"Name": name, "Count": count}]
    return document


def test_a_system_job_is_on_every_node_and_only_a_new_node_takes_another():
    nomad = INPUTS / "nomad"
    cluster = cluster_from(reply("nodes.json", nomad), reply("allocations.json", nomad))
    found = fit_of(cluster, job="node-agent")
    assert (found.fits, found.placed) == (0, 3)
    assert explain.headline(found).endswith("it runs once on every node.")
    expansion = hosts_needed(found, 5)
    assert (expansion.hosts, expansion.limit_that_fits) == (2, None)
    assert fit_of(cluster, "host=4", job="node-agent").fits == 0


@pytest.mark.parametrize(
    ("name", "count", "fits"),
    [
        ("nvidia/gpu/A100", 1, 1),
        ("nvidia/gpu/T4", 1, 3),
        ("nvidia/gpu", 1, 4),
        ("gpu", 2, 1),
        ("gpu", 4, 0),
    ],
)
def test_a_request_is_served_from_the_gpus_of_one_model(name, count, fits):
    found = fit_of(cluster_from(reply("gpu_nodes.json"), None, gpu_job(name, count)), job="web")
    assert (found.fits, found.limited_by) == (fits, "gpu")


@pytest.mark.parametrize(("model", "fits"), [("A100", 0), ("T4", 1)])
def test_a_gpu_in_use_counts_against_its_own_model(model, fits):
    device = {"Vendor": "nvidia", "Type": "gpu", "Name": model, "DeviceIDs": ["x"]}
    task = {"ID": "a", "JobID": "j", "TaskGroup": "g", "NodeID": "n1", "ClientStatus": "running"}
    task["AllocatedResources"] = {"Tasks": {"t": {"Devices": [device]}}}
    cluster = cluster_from(reply("gpu_nodes.json"), [task], reply("gpu_job.json"))
    assert fit_of(cluster, job="default/web").fits == fits


def test_two_services_do_not_both_get_the_one_gpu_of_a_model():
    jobs = (gpu_job("nvidia/gpu/A100", 1, job) for job in ("a", "b"))
    cluster = cluster_from(reply("gpu_nodes.json"), None, *jobs)
    seats = place_together([fit_of(cluster, job=job) for job in ("a", "b")], [1, 1])
    assert sum(seat.gets for seat in seats) == 1


def test_a_list_of_nodes_with_only_their_os_is_not_taken_for_whole_replies():
    with pytest.raises(InputError, match="Add each node's own reply"):
        fit_of(cluster_from(reply("os_nodes.json"), None, reply("linux_job.json")), job="web")
    both = [*reply("gpu_nodes.json"), *reply("os_nodes.json")]
    assert fit_of(cluster_from(both, None, reply("linux_job.json")), job="web").fits > 0


@pytest.mark.parametrize(
    ("in_use", "others"),
    [(None, 2), ([{"name": "cpus", "scalar": {"value": 1}, "role": "*"}], 1)],
)
def test_what_mesos_reserves_for_a_role_is_open_to_that_roles_jobs_alone(in_use, others):
    agent = {"id": "s", "hostname": "a", "resources": {"cpus": 8}, "used_resources_full": in_use}
    agent["reserved_resources"] = {"shop": {"cpus": 6}}
    task = {"id": "1", "name": "web", "state": "TASK_RUNNING", "slave_id": "s"}
    task |= {"role": "shop/eu", "resources": {"cpus": 1}}
    cluster = cluster_from({"slaves": [agent], "frameworks": [{"name": "m", "tasks": [task]}]})
    assert by_host(fit_of(cluster, cpu=1)) == {"a": (others, "constraint:reserved_for")}
    assert fit_of(cluster, job="web").fits == 7
    assert usage(cluster)[0].free == others


RACKS = "host,cpu,mem_mb,rack,zone\na,4,15000,R1,east\nb,4,15000,r1,west\nc,4,15000,R2,west\n"


@pytest.mark.parametrize("only", ["zone=East", "zone!=East", "zone=west|East"])
def test_a_value_that_no_host_has_lists_those_that_exist(only):
    warning = explain.warnings(fit_of(cluster_of(RACKS), only=only, cpu=1))[0]
    assert warning == "No host's zone is 'East'. The hosts have east, west."


def test_racks_that_differ_only_in_case_are_pointed_out():
    [warning] = explain.warnings(fit_of(cluster_of(RACKS), "rack=1", cpu=1))
    assert "count as different: 'R1' and 'r1'" in warning


def test_a_host_that_is_just_too_small_does_not_read_as_large_enough():
    found = fit_of(cluster_of(RACKS), mem=15001)
    [check] = [check for check in explain.check_host(found, "a") if check.allows == 0]
    assert (check.rule, check.found) == ("Needs 14.649 GB of memory", "14.648 GB free")
