import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import events_in, read_events_file
from core.workspace.cluster_changes import with_cluster, with_events, with_more_events
from core.workspace.tier_changes import with_drafted_tiers, with_plan, with_tiers
from sample_data.company import load_workspace
from tests.support import ROOT

DATA = ROOT / "tests" / "data" / "sla"
EVENTS = read_events_file((DATA / "e_ns.csv").read_bytes(), "e_ns.csv")
TASKS = (DATA / "a_ns.csv").read_text()


def with_tasks(workspace, text=TASKS):
    documents = [parse(text.encode(), "tasks.csv")]
    cluster = read_cluster((), documents)
    return with_cluster(workspace, cluster, events_in(documents, cluster.tasks))


def statuses(workspace):
    return workspace.cluster.tasks.frame["status"].tolist()


def events(*rows, name="more.csv"):
    return read_events_file("\n".join(["id,status,time", *rows]).encode(), name)


def test_statuses_come_from_the_events_whichever_is_loaded_first():
    events_first = with_tasks(with_more_events(load_workspace(), EVENTS))
    tasks_first = with_more_events(with_tasks(load_workspace()), EVENTS)
    assert statuses(events_first) == statuses(tasks_first) == ["RUNNING", "PENDING", "FINISHED"]
    assert statuses(with_events(tasks_first, None)) == ["RUNNING"] * 3


def test_a_stated_status_stays():
    tasks = with_tasks(load_workspace(), "id,status,cpu\nx1,,1\nx2,KILLED,1\nx3,,1\nx4,,1\n")
    assert statuses(with_events(tasks, EVENTS)) == ["RUNNING", "KILLED", "FINISHED", "RUNNING"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,created,started,end_time\na,0,5,9\nb,0,5,\nc,0,,", ["FINISHED", "RUNNING", "PENDING"]),
        ("id,created,scheduled_time\na,0,5\nb,0,", ["RUNNING", "PENDING"]),
        ("id,created\na,0\nb,3", ["RUNNING", "RUNNING"]),
    ],
)
def test_columns_of_times_tell_the_status(text, expected):
    assert statuses(with_tasks(load_workspace(), text)) == expected


def test_the_users_events_are_never_joined_with_the_sample():
    loaded = with_more_events(load_workspace(), EVENTS)
    assert (loaded.events, loaded.cluster, loaded.tiers) == (EVENTS, None, None)
    assert loaded.sample == {"policy", "metrics"}


def test_a_second_file_adds_in_either_order_and_an_overlap_counts_once():
    later, empty = events("x3,FINISHED,1000", "x2,RUNNING,2000"), with_tasks(load_workspace())
    for first, second in ((EVENTS, later), (later, EVENTS)):
        both = with_more_events(with_more_events(empty, first), second)
        assert len(both.events.frame) == 7
        assert statuses(both) == ["RUNNING", "RUNNING", "FINISHED"]


def test_dates_and_seconds_of_a_trace_are_not_mixed():
    dated = events("x2,RUNNING,2026-05-01T10:00:00Z")
    with pytest.raises(InputError, match="others count seconds"):
        with_more_events(with_more_events(load_workspace(), EVENTS), dated)


def test_tiers_drafted_from_the_sample_go_with_it():
    drafted = with_drafted_tiers(with_tiers(load_workspace(), None))
    assert drafted.tiers.current
    assert with_tasks(drafted).tiers is None


def test_new_tiers_keep_the_choices():
    following = with_plan(load_workspace(), follow_guarantees=True)
    assert with_tiers(following, load_workspace().tiers).tiers.follow_guarantees
