import io

import pandas as pd
import pytest

from tests.support import ROOT, setpoint, setpoint_json

DATA = ROOT / "tests" / "data" / "sla"
NO_STATUS = ("sla", DATA / "a_ns.csv", "--events", DATA / "e_ns.csv")


def printed(*arguments):
    return " ".join(setpoint(*arguments).stdout.split())


def test_statuses_come_from_the_events():
    assert "a median 40 s to RUNNING. 1 task is still waiting." in printed(*NO_STATUS)
    assert setpoint_json(*NO_STATUS)["metrics"]["sla_dev_mttr_ms"] == 40_000


def test_the_queue_of_tiers_comes_from_the_events_too():
    tasks = ("tiers", "--allocations", DATA / "a_ns.csv")
    assert "3 tasks with no status or events are taken as running." in printed(*tasks)
    queue = setpoint_json(*tasks, "--events", DATA / "e_ns.csv")["queue"]
    assert [task["id"] for task in queue] == ["x2"]


def test_tasks_that_are_all_outside_production_are_measured():
    text = printed("sla", DATA / "a_np.csv", "--events", DATA / "e_np.csv")
    assert text.startswith("Tasks wait a median 40 s to RUNNING.")
    assert "These are the non-production tasks." in text


def test_a_second_file_of_events_adds(tmp_path):
    (tmp_path / "later.csv").write_text("id,status,time\nx2,RUNNING,2000\n")
    found = setpoint_json(*NO_STATUS, "--events", tmp_path / "later.csv")
    assert found["metrics"]["sla_dev_mttr_ms"] == 1_020_000


@pytest.mark.parametrize("flags", [(), ("--partial",)])
def test_events_for_no_known_task_are_refused(flags):
    result = setpoint("sla", DATA / "a_f.csv", "--events", DATA / "e_ns.csv", *flags)
    assert (result.exit_code, "No event is for a task in a_f.csv" in result.stderr) == (2, True)


def test_files_can_leave_ended_tasks_out_of_the_size_buckets():
    groups = setpoint_json(*NO_STATUS, "--skip-ended")["groups"]
    assert (groups["sla_cpu_medium_"], len(groups["sla_dev_"])) == (["x1", "x2"], 3)
    table = pd.read_csv(io.StringIO(setpoint(*NO_STATUS, "--skip-ended", "--csv").stdout))
    assert table.set_index("group")["tasks"][["sla_cpu_medium_", "sla_dev_"]].tolist() == [2, 3]


def test_an_empty_size_is_not_taken_for_a_small_one(tmp_path):
    (tasks := tmp_path / "a.csv").write_text("id,cpu,mem_mb\na,2,512\nb,n/a,512\n")
    asked = setpoint("sla", tasks)
    assert (asked.exit_code, "--empty-as-zero" in asked.stderr) == (2, True)
    assert setpoint_json("sla", tasks, "--empty-as-zero")["groups"]["sla_cpu_small_"] == ["b"]


def test_an_empty_guarantee_is_asked_about(tmp_path):
    (tiers := tmp_path / "t.csv").write_text("bucket,cpu,mem_mb\n,20,9000\nml,4,n/a\n")
    asked = setpoint("tiers", tiers)
    assert (asked.exit_code, "--empty-as-zero" in asked.stderr) == (2, True)
    assert '"ml",4.0,0.0' in printed("tiers", tiers, "--empty-as-zero", "--export", "csv")


def test_tiers_in_mhz_take_the_speed_that_they_ask_for(tmp_path):
    (tiers := tmp_path / "t.csv").write_text("bucket,cpu_mhz,mem_mb\nml,4000,100\n")
    assert "--mhz-per-core" in setpoint("tiers", tiers).stderr
    assert '"ml",2.0,100.0' in printed("tiers", tiers, "--mhz-per-core", "2000", "--export", "csv")


def test_a_size_with_no_column_is_not_shown_as_small():
    text = printed(*NO_STATUS)
    assert ("sla_cpu_medium_" in text, "CPU medium" in text) == (True, True)
    assert ("sla_ram_small_" in text, "RAM small" in text) == (False, False)
