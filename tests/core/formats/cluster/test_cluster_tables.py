import json

import pytest

from core.errors import InputError, Question
from core.formats.cluster.files import ClusterOptions, parse, read_cluster
from core.formats.tabular.mapping import Match
from core.resources.cluster import ClusterChoices
from core.workspace.cluster_changes import own_cluster, with_cluster
from sample_data.company import load_workspace
from tests.allocations import read_allocations
from tests.core.resources.clusters import cluster_of, fit_of
from tests.support import public_data


def allocations(text, *matches, **options):
    mapping = ClusterOptions(allocation_columns=list(map(Match.parse, matches)), **options)
    return read_allocations(text.encode(), "a.csv", mapping).frame


def test_defaults():
    frame = allocations("id,cpu\nx,1\ny,\n")
    columns = ["job", "status", "cpu", "instance", "production", "service", "revocable"]
    assert frame[columns].to_numpy().tolist() == [
        ["unnamed", "RUNNING", 1, 0, True, True, False],
        ["unnamed", "RUNNING", 0, 1, True, True, False],
    ]


def test_statuses_in_any_case_and_pending_with_a_host_holds_its_place():
    frame = allocations(
        "id,host,status\n1,a,pending\n2,,Pending\n3,a,COMPLETE\n4,a,\n5,a,killing\n"
    )
    assert frame["status"].tolist() == ["STARTING", "PENDING", "FINISHED", "RUNNING", "KILLING"]


SIZED_JOBS = "name,job,Replicas,cpu\nweb,web,3,2\nold,old,0,1\ndb,db,,8\n"


def test_a_column_of_replicas_is_asked_about():
    with pytest.raises(InputError, match='as many tasks as "Replicas" says') as refusal:
        allocations(SIZED_JOBS)
    assert "count=COLUMN, or count= to leave it out" in refusal.value.problems[0].flag
    assert allocations(SIZED_JOBS, "count=")["id"].tolist() == ["web", "old", "db"]


def test_a_row_can_stand_for_several_tasks():
    frame = allocations(SIZED_JOBS, "count=Replicas")
    assert frame[["id", "instance", "cpu"]].to_numpy().tolist() == [
        ["web#1", 0, 2],
        ["web#2", 1, 2],
        ["web#3", 2, 2],
        ["db", 0, 8],
    ]
    assert allocations("job,count\na,2\nb,1\n", "count=count")["id"].tolist() == ["1", "2", "3"]
    assert allocations("job,count\na,0\n", "count=count").empty
    with pytest.raises(InputError, match="18,000,000 tasks are more than the limit"):
        allocations("job,count\na,9000000\nb,9000000\n", "count=count")


def test_a_header_alone_is_an_empty_cluster():
    assert fit_of(cluster_of("host,cpu\na,4\n", "id,job,host,cpu\r\n"), cpu=1).fits == 4


def test_missing_instances_follow_the_jobs_highest():
    frame = allocations("id,job,instance\n1,a,\n2,b,\n3,a,4\n4,a,\n")
    assert frame["instance"].tolist() == [5, 0, 4, 6]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("id,cpu,mem_mb\nx,0.5,2048\n", []),
        ("ID;CPU;Mem (MB)\nx;0,5;2048\n", []),
        ("name,cpu_milli,Memory (GiB)\nx,500,2\n", []),
        ("id,cpu,memory\nx,500m,2Gi\n", []),
        ("id,cpu,mem_mb\nx,0.5 cores,2 GB\n", []),
        ("id,cpu,mem_mb\nx,500,2\n", ["cpu=cpu:millicores", "mem=mem_mb:GB"]),
        ("k,n,each,ram\nx,2,250,2147483648\n", ["id=k", "cpu=n*each:m", "mem_mb=ram:bytes"]),
        (json.dumps([{"id": "x", "cpu": 0.5, "mem_mb": 2048}]), []),
    ],
)
def test_other_names_and_units(text, matches):
    assert allocations(text, *matches).loc[0, ["id", "cpu", "mem_mb"]].tolist() == ["x", 0.5, 2048]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("id,memory\nx,4\n", "--allocation-column mem_mb="),
        ("id,cpu_request,cpu_limit\nx,1,2\n", "--allocation-column cpu="),
        ("id,cpu_mhz\nx,500\n", "--mhz-per-core"),
    ],
)
def test_doubt_is_a_question_that_names_its_flag(text, flag):
    with pytest.raises(InputError) as refusal:
        allocations(text)
    [question] = refusal.value.problems
    assert isinstance(question, Question)
    assert question.flag.startswith(flag)


def test_megahertz_with_a_core_speed():
    assert allocations("id,cpu_mhz\nx,500\n", mhz_per_core=2000)["cpu"].tolist() == [0.25]


@pytest.mark.parametrize(
    ("hosts", "tasks", "message"),
    [
        ("a,4\na,4", "x,a,1,", r"hosts.csv, line 3: .*duplicate"),
        ("a,4\n,4", "x,a,1,", r"hosts.csv, line 3: .*needs a host"),
        ("a,-4", "x,a,1,", r"hosts.csv, line 2: .*negative"),
        ("a,4", "x,a,1,\ny,z,1,", r"allocations.csv, line 3: .*unknown host 'z'"),
        ("a,4", "x,a,1,\nx,a,1,", r"allocations.csv, line 3: .*'x' is a duplicate"),
        ("a,4", "x,a,1,\ny,a,3 parsecs,", r"allocations.csv, line 3: .*unknown unit"),
        ("a,4", "x,a,1,\ny,a,1,asleep", r"allocations.csv, line 3: .*not an Aurora or Nomad"),
    ],
)
def test_bad_input_is_named_with_its_line(hosts, tasks, message):
    with pytest.raises(InputError, match=message):
        cluster_of(f"host,cpu\n{hosts}\n", f"id,host,cpu,status\n{tasks}\n")


def test_several_files_of_each_kind_join():
    hosts = [parse(b"host,cpu,rack\na,4,r1\n", "1"), parse(b"host,cpu,rack\nb,4,r1|r2\n", "2")]
    tasks = [parse(b"job,host,cpu\nw,a,1\n", "3"), parse(b"job,host,cpu\nw,b,1\n", "4")]
    cluster = read_cluster(hosts, tasks)
    assert cluster.allocations.frame["instance"].tolist() == [0, 1]
    assert cluster.hosts.attribute("rack").texts == ["r1", "r1|r2"]
    assert fit_of(cluster, "rack=3", job="w", mem=0).fits == 1


def test_the_real_gpu_cluster_loads_with_its_published_totals():
    hosts, pods = (
        parse(public_data(f"cluster/openb_{name}.csv").read_bytes(), name)
        for name in ("node_list_all_node", "pod_list_default")
    )
    matches = [Match.parse("gpu=num_gpu*gpu_milli:milli"), Match.parse("bucket=qos")]
    cluster = read_cluster([hosts], [pods], options=ClusterOptions(allocation_columns=matches))
    nodes, tasks = cluster.hosts.frame, cluster.allocations.frame
    assert (len(nodes), nodes["cpu"].sum(), nodes["gpu"].sum()) == (1523, 125_514, 6212)
    assert (~cluster.hosts.attribute("model").present).sum() == 310
    assert (len(tasks), round(tasks["cpu"].sum()), tasks["mem_mb"].sum()) == (
        8152,
        85_436,
        303_546_211,
    )
    assert tasks["gpu"].sum() == pytest.approx(6086.8)
    assert tasks["bucket"].value_counts().tolist() == [4647, 3398, 100, 7]


def test_the_users_hosts_replace_the_whole_sample_cluster():
    sample = load_workspace()
    cluster = read_cluster([parse(b"host,cpu\na,4\n", "h")], held=own_cluster(sample))
    changed = with_cluster(sample, cluster)
    assert (changed.cluster.allocations, changed.events, changed.tiers) == (None, None, None)
    assert (changed.sample, changed.cluster_choices) == ({"policy", "metrics"}, ClusterChoices())
