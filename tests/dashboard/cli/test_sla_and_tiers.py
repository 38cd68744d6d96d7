import json

import pandas as pd
import pytest

from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from sample_data import FILES, cluster
from tests.support import INPUTS, public_data, setpoint, setpoint_json

OPENB = ("--allocation-column", "gpu=num_gpu*gpu_milli", "--allocation-column", "bucket=qos")
EVENTS = ["a,PENDING,0", "a,ASSIGNED,0", "a,RUNNING,4", "a,LOST,7", "a,PENDING,10"]


@pytest.fixture
def write(tmp_path):
    def file(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return file


@pytest.fixture
def sla(write):
    tasks = write("tasks.csv", "id,job,status,cpu", "a,web,PENDING,2")
    return lambda *rows: ("sla", tasks, "--events", write("e.csv", "id,status,time", *rows))


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 3, 2, 1, 0), (2, 1, 4, 0, 3)])
def test_events_in_any_order_give_the_same_metrics(sla, order):
    found = setpoint_json(*sla(*(EVENTS[at] for at in order)), "--end", 10)
    assert found["groups"]["sla_cpu_medium_"] == ["a"]
    assert found["metrics"]["sla_web_mttr_ms"] == 4000
    assert found["metrics"]["sla_web_platform_uptime_percent"] == 50
    assert "sla_web_mtts_ms" in found["no_data"]


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        (["a,PENDING,1", "a,NAPPING,2"], 'line 3: "NAPPING"'),
        (["a,PENDING,1", "ghost,PENDING,2"], 'unknown task "ghost"'),
        (["a,RUNNING,2"], 'No PENDING comes before the RUNNING event of task "a"'),
    ],
)
def test_bad_events_are_named(sla, rows, named):
    result = setpoint(*sla(*rows))
    assert (result.exit_code, named in result.stderr) == (2, True)


def test_a_partial_history_says_what_it_leaves_out(sla):
    notes = setpoint_json(*sla("a,RUNNING,2", "ghost,PENDING,2"), "--partial")["notes"]
    assert sum("leave out 1 task" in note for note in notes) == 2


def test_a_bucket_given_twice_is_named(write):
    result = setpoint("tiers", write("t.csv", "tier,bucket,cpu", "0,ml,1", "1,ml,1", "0,ml,2"))
    assert result.exit_code == 2
    assert 'line 4: bucket "ml" of tier 0 is given twice' in result.stderr


def test_points_between_thousands_hold_for_the_whole_table():
    table = read_table(b"tier,bucket,mem_mb,network_mbps\n0,a,2.752.512,45.000\n", "tiers")
    assert read_tiers(table).current.rows[0].amounts == (0, 2752512, 45000, 0)


def test_real_pods_give_buckets_waits_and_tiers(write):
    path = public_data("cluster/openb_pod_list_default.csv")
    found, pods = setpoint_json("sla", path, *OPENB), pd.read_csv(path)
    assert sum(len(ids) for name, ids in found["groups"].items() if "_cpu_" in name) == 8152
    large = pods[pods["cpu_milli"] > 16000]
    assert found["groups"]["sla_cpu_xxlarge_"] == large["name"].tolist()
    running = large[large["pod_phase"] == "Running"]
    waits_s = running["scheduled_time"] - running["creation_time"]
    assert found["metrics"]["sla_cpu_xxlarge_mtta_ms"] == 1000 * waits_s.median() > 0

    drafted = setpoint("tiers", "--allocations", path, *OPENB, "--export", "json").stdout
    found = setpoint_json("tiers", write("tiers.json", drafted), "--allocations", path, *OPENB)
    assert [row["bucket"] for row in found["buckets"]] == ["BE", "Burstable", "Guaranteed", "LS"]
    assert [task["admitted"] for task in found["queue"]] == [True] * 897


def test_nomad_gives_buckets_and_uptime_but_no_mtta():
    nomad = INPUTS / "nomad"
    found = setpoint_json("sla", nomad / "allocations.json", "--hosts", nomad / "nodes.json")
    assert len(found["groups"]["sla_cpu_small_"]) == 18
    assert not [name for name in found["metrics"] if "mtta" in name]
    # From CreateTime, at 979,506 ms past a round number, to the Started event at 980,306.
    assert found["metrics"]["sla_default/pinned/engine_mttr_ms"] == 800
    assert found["metrics"]["sla_default/pinned/engine_job_uptime_50.00_sec"] == 40.625
    assert "sla_cluster_platform_uptime_percent" not in found["no_data"]


def test_mesos_gives_uptime_but_no_waits():
    found = setpoint_json("sla", public_data("cluster/mesos_state_1.5.0.json"))
    assert "sla_cluster_mttr_ms" in found["no_data"]
    assert "sla_cluster_platform_uptime_percent" not in found["no_data"]


def test_a_suggestion_exports_and_compares(write):
    sample = ("tiers", FILES / "tiers.csv", "--allocations", FILES / "allocations.csv")
    raised = setpoint(*sample, "--suggest", "ml", "--export", "json").stdout
    assert json.loads(raised)[-1]["cpu"] == 208
    edited = (*sample, "--candidate", write("raised.json", raised))
    assert len(setpoint_json(*edited)["newly_admitted"]) == 21
    assert "newly admits 21 tasks" in setpoint(*edited).stdout


@pytest.mark.parametrize("events", [(), ("--events", FILES / "events.csv")])
def test_sla_prints_tables_and_csv(events):
    assert "xxlarge" in setpoint("sla", FILES / "allocations.csv", *events).stdout
    rows = setpoint("sla", FILES / "allocations.csv", *events, "--csv").stdout
    assert '"RESOURCE_CPU","sla_cpu_xxlarge_","xxlarge (> 16 cores)"' in rows


def test_the_sample_files_are_what_the_script_writes():
    assert all((FILES / name).read_text() == text for name, text in cluster.generate().items())
