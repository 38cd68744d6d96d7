import pytest

from core.formats.workspace import write_workspace
from sample_data.company import load_workspace
from tests.core.impact import cases
from tests.support import INPUTS, setpoint, setpoint_json
from tests.workspaces import saved

NOMAD = INPUTS / "nomad"
WORLD = "--kind independent --capacity 1 --initial 2 --startup 1s --lag 0s --hold 1h"
SERVICE = ["impact", "web.nomad", "load.csv", *WORLD.split(), "--progress-deadline", "5m"]
CLUSTER = ["--hosts", "hosts.csv", "--allocations", "allocations.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "web.nomad": cases.POLICY.replace("NAME", "web"),
        "load.csv": "time,load\n0,2\n100,9\n200,3\n999,3\n",
        "hosts.csv": cases.HOSTS,
        "allocations.csv": cases.ALLOCATIONS,
        "tiers.csv": cases.TIERS,
        "events.csv": "id,status,time\nghost,PENDING,1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)


def test_the_document_holds_the_answers_worked_by_hand():
    found = setpoint_json(*SERVICE, *CLUSTER, "--job", "web", "--tiers", "tiers.csv")
    names = ("room", "limited_by", "seconds_without_room", "hosts_needed", "seconds_over_guarantee")
    assert [found[name] for name in names] == [8, "cpu", 100, 1, 300]
    assert found["scores"] == setpoint_json("replay", *SERVICE[1:], "--room", 8)["scores"]
    assert found["tier"]["displaced"] == ["etl-0", "etl-1"]


def test_fits_options_and_a_candidate():
    found = setpoint_json(*SERVICE, *CLUSTER, "--limit", "rack=2", "--set", "max=4")
    assert (found["job"], found["room"], found["limited_by"]) == ("web", 4, "limit:rack")
    assert [side["seconds_asked_without_room"] for side in (found, found["current"])] == [0, 100]
    assert (found["peak_asked"], found["peak_wanted"], found["seconds_without_room"]) == (4, 9, 100)
    assert found["seconds_over_guarantee"] is None


def test_a_new_job_on_hosts_alone():
    found = setpoint_json(*SERVICE, "--hosts", "hosts.csv", "--job", "new", "--cpu", 2)
    assert (found["room"], found["hosts_needed"], found["size_buckets"]) == (6, 2, [])


def test_nomads_replies_give_the_room_that_fit_gives_and_a_wait():
    cluster = ["--hosts", NOMAD / "nodes.json", "--allocations", NOMAD / "allocations.json"]
    cluster += ["--job", "default/web"]
    found = setpoint_json(*SERVICE, *cluster, "--tiers", "tiers.csv")
    assert found["room"] == setpoint_json("fit", *cluster)["room"]
    assert found["usual_wait"]["samples"] > 0
    assert found["tier"]["bucket"] == "default"


def test_a_gate_judges_the_scores_within_the_room():
    result = setpoint(*SERVICE, *CLUSTER, "--fail-if", "overload_seconds>50")
    assert result.exit_code == 1
    assert "there is room for 8" in result.stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "give --hosts"),
        ([*CLUSTER, "--job", "wbe"], "no job 'wbe'"),
        (["--hosts", "hosts.csv"], "say which with --job"),
        ([*CLUSTER, "--limit", "rak=1"], 'Did you mean "rack"'),
        ([*CLUSTER, "--events", "events.csv"], "ghost"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(flags, cause):
    result = setpoint(*SERVICE, *flags)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_workspace_alone_and_with_flags_over_it(tmp_path):
    held = load_workspace()
    held = held.with_service(candidate=held.service.current.replace(max=50))
    (tmp_path / "saved.setpoint").write_bytes(write_workspace(held))
    found = setpoint_json("impact", "--workspace", "saved.setpoint")
    assert (found["room"], found["peak_asked"], found["current"]["peak_asked"]) == (48, 50, 60)
    assert len(found["together"]["moments"][0]["services"]) == 3
    assert (
        setpoint_json("impact", "--workspace", "saved.setpoint", "--limit", "rack=5")["room"] == 60
    )
    mixed = setpoint_json("impact", "--workspace", "saved.setpoint", *CLUSTER, "--job", "web")
    assert "synthetic sample's policy and metrics" in mixed["notes"][0]


def test_more_traffic_asks_for_more():
    found = setpoint_json(*SERVICE, *CLUSTER, "--job", "web", "--traffic", 3)
    assert found["answer"].startswith("At 3× the traffic")
    assert (found["seconds_asked_without_room"], found["seconds_without_room"]) == (899, 900)


def test_a_workspaces_traffic_holds_unless_the_flag_is_given(tmp_path):
    path = saved(cases.workspace(cases.service().replace(traffic=2)), tmp_path)
    assert setpoint_json("impact", "--workspace", path)["peak_asked"] == 18
    assert setpoint_json("impact", "--workspace", path, "--traffic", 1)["peak_asked"] == 9
    assert setpoint("impact", "--workspace", path, "--traffic", "nan").exit_code == 2
