import pytest

from tests.support import ROOT, setpoint, setpoint_json

DATA = ROOT / "tests" / "data" / "sla"
FOLLOWING = ("--allocations", DATA / "a_f.csv", "--follow-guarantees")
TASKS = "id,status,bucket,cpu,mem_mb,disk_mb\na,RUNNING,web,2,512,0\nb,PENDING,web,2,512,{disk}\n"


@pytest.fixture
def tiers(tmp_path):
    def arguments(table, tasks):
        (tmp_path / "t.csv").write_text(table)
        (tmp_path / "a.csv").write_text(tasks)
        return "tiers", tmp_path / "t.csv", "--allocations", tmp_path / "a.csv"

    return arguments


def outcomes(*arguments):
    return [task["admitted"] for task in setpoint_json(*arguments)["queue"]]


def test_a_suggestion_holds_the_tasks_that_follow_it(tmp_path):
    asked = ("tiers", DATA / "t_f.csv", *FOLLOWING, "--suggest", "ml")
    printed = " ".join(setpoint(*asked).stdout.split())
    assert "in tier 1 is 16 cores, 4,000 MB of memory. 2 tasks follow it there" in printed
    (tmp_path / "raised.csv").write_bytes(setpoint(*asked, "--export", "csv").stdout_bytes)
    assert outcomes("tiers", tmp_path / "raised.csv", *FOLLOWING) == [True, True]
    compared = ("tiers", DATA / "t_f.csv", *FOLLOWING, "--candidate", tmp_path / "raised.csv")
    assert setpoint_json(*compared)["newly_admitted"] == ["q1"]


def test_tiers_with_no_memory_column_are_weighed_by_the_rest(tiers):
    given = tiers("bucket,cpu\nweb,4\n", TASKS.format(disk=0))
    assert outcomes(*given) == [True]
    assert setpoint_json(*given)["notes"] == ["The tiers give no memory, so it is not weighed."]
    assert outcomes(*tiers("bucket,cpu\nweb,3\n", TASKS.format(disk=0))) == [False]
    assert outcomes(*tiers("bucket,cpu,mem_mb\nweb,4,0\n", TASKS.format(disk=0))) == [False]


def test_the_headline_names_a_resource_that_no_tier_has(tiers):
    printed = setpoint(*tiers("bucket,cpu,mem_mb\nweb,4,2048\n", TASKS.format(disk=300))).stdout
    assert "Fenzo refuses 1 of 1 queued task: the tiers have no disk" in printed


def test_tasks_with_no_tier_or_guarantee_stay_in_the_first_tier(tiers):
    given = tiers("tier,bucket,cpu,mem_mb\n1,,9,9999\n2,ml,1,1\n", TASKS.format(disk=0))
    assert outcomes(*given) == outcomes(*given, "--follow-guarantees") == [True]


@pytest.mark.parametrize(
    ("name", "message"),
    [("t_head.csv", "a header but no data rows"), ("t_names.csv", "needs the tier's number")],
)
def test_unusable_tiers_are_explained(name, message):
    result = setpoint("tiers", DATA / name)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("bucket", "note"),
    [("Web", "do not get the guarantee of Web"), ("ml", "No task is in a guaranteed bucket")],
)
def test_guarantees_that_reach_no_task_are_pointed_out(tiers, bucket, note):
    given = tiers(f"bucket,cpu,mem_mb\n{bucket},4,2048\n", TASKS.format(disk=0))
    assert note in setpoint_json(*given)["notes"][0]


def test_tasks_of_unknown_size_are_asked_about(tiers):
    result = setpoint(*tiers("bucket,cpu\nweb,1\n", "id,status,bucket\na,PENDING,web\n"))
    assert (result.exit_code, "--allocation-column cpu=" in result.stderr) == (2, True)
