"""The smallest files that a user would type, through the commands, with answers worked by hand."""

import pytest

from tests.support import INPUTS, setpoint, setpoint_json

NOMAD = INPUTS / "nomad"
POLICY = """scaling "web" {
  min = 1
  max = 10 # the budget
  policy {
    check "cpu" {
      query = "avg_cpu"
      strategy "target-value" { target = 70 }
    }
    target "nomad-target" {
      Job   = "shop"
      Group = "web"
    }
  }
}
"""


@pytest.fixture
def file(tmp_path):
    def write(text):
        path = tmp_path / f"file-{len(list(tmp_path.iterdir()))}"
        path.write_text(text)
        return path

    return write


def by_host(answer):
    return [(host["host"], host["fits"], host["limited_by"]) for host in answer["hosts"]]


def test_inspect(file):
    (series,) = setpoint_json("inspect", file("time,load\n0,1\n60,\n120,3\n"))["series"]
    assert (series["name"], series["unit"]) == ("load", "")
    assert (series["times"], series["values"]) == ([0, 60, 120], [1, None, 3])
    assert setpoint("inspect", file("load\n1\n2\n")).exit_code == 2


def test_lint_and_export(file):
    edited = setpoint("export", file(POLICY), "--set", "max=20", "--set", "check.cpu.target=65")
    assert edited.stdout == POLICY.replace("10", "20").replace("70", "65")
    for finding in setpoint_json("lint", file(POLICY))["findings"]:
        assert finding.keys() >= {"rule", "severity", "message", "line"}
    assert setpoint("lint", file(POLICY.replace("min = 1", "min = 11"))).exit_code == 1
    assert setpoint("lint", file(POLICY[:-3])).exit_code == 2


def test_fit_with_two_host_files_and_rows_with_no_job(file):
    hosts = (
        "--hosts",
        file("host,cpu,mem_mb\na,4,1024\n"),
        "--hosts",
        file("host,cpu,mem_mb\nb,2,0\n"),
    )
    tasks = file(
        "host,status,cpu,mem_mb\na,running,1,0\na,complete,3,0\n,pending,9,0\n,running,9,0\n"
    )
    answer = setpoint_json("fit", *hosts, "--allocations", tasks, "--cpu", 0.5, "--mem", 128)
    assert (answer["fits"], by_host(answer)) == (6, [("a", 6, "cpu"), ("b", 0, "mem")])


def test_fit_counts_every_value_of_an_attribute(file):
    hosts = file("host,cpu,mem_mb,rack\na,9,9,r1|r2\nb,9,9,r2\nc,9,9,r3\nd,9,9,\n")
    tasks = file("id,job,host,cpu,mem_mb\n1,web,a,1,1\n")
    answer = setpoint_json(
        "fit", "--hosts", hosts, "--allocations", tasks, "--job", "web", "--limit", "rack=1"
    )
    assert (answer["fits"], answer["limited_by"]) == (1, "limit:rack")
    assert [fits for _, fits, _ in by_host(answer)] == [0, 0, 1, 0]
    assert by_host(answer)[3][2] == "constraint:rack"


def test_fit_in_mhz_is_what_nomad_planned():
    files = ("--hosts", NOMAD / "nodes.json", "--allocations", NOMAD / "allocations.json")
    answer = setpoint_json("fit", *files, "--cpu", "500MHz")
    # The largest tasks that `nomad job plan` placed there had 2,250 and 1,754 MHz.
    assert {("node-1", 4, "cpu"), ("node-3", 3, "cpu")} < set(by_host(answer))


def test_sla_from_time_zero(file):
    tasks = file("id,cpu\na,1\nb,1.5\n")
    rows = "a,pending,0\na,running,10\nb,pending,0\nb,running,30\nb,lost,50\nb,running,70\n"
    events = file("id,status,time\n" + rows)
    answer = setpoint_json("sla", tasks, "--events", events, "--start", 0, "--end", 110)
    assert answer["groups"]["sla_cpu_small_"] == ["a"]
    assert answer["groups"]["sla_cpu_medium_"] == ["b"]
    assert answer["metrics"]["sla_cluster_mttr_ms"] == 20_000
    assert answer["metrics"]["sla_cluster_platform_uptime_percent"] == pytest.approx(16000 / 180)
    assert setpoint("sla", tasks, "--events", file("id,status,time\nc,running,1\n")).exit_code == 2


def test_sla_takes_the_last_event_by_default(file):
    events = file("id,status,time\na,PENDING,0\na,RUNNING,7\n")
    answer = setpoint_json("sla", file("id\na\n"), "--events", events)
    assert answer["metrics"]["sla_cluster_mttr_ms"] == 7000


def test_tiers_with_allocations_that_name_no_tier(file):
    tiers = file("tier,bucket,cpu\n0,,10\n0,a,6\n0,b,2\n1,c,4\n")
    tasks = file(
        "id,bucket,status,cpu\nr,a,running,3\nb1,b,pending,2\nb2,b,pending,3\nc1,c,pending,4\n"
    )
    answer = setpoint_json("tiers", tiers, "--allocations", tasks)
    names = ("tier", "bucket", "allocation_share", "dominant_share")
    assert [tuple(bucket[name] for name in names) for bucket in answer["buckets"]] == [
        (0, "a", 0.75, pytest.approx(0.4)),
        (0, "b", 0.25, 0),
        (1, "c", 1, 0),
    ]
    queue = [(task["id"], task["admitted"], bool(task["reason"])) for task in answer["queue"]]
    assert queue == [("b1", True, True), ("b2", False, True), ("c1", True, True)]
    assert setpoint("tiers", file("tier,bucket,cpu\n0,a,1\n0,a,2\n")).exit_code == 2
