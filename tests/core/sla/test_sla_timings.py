import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats.events import read_events_file
from core.resources.allocations import allocation_frame
from core.sla.groups import DIMENSIONS, Move, histogram, moves, size_table
from core.sla.history import join
from core.sla.inputs import Edges, Objective
from core.sla.metrics import group_metrics, usual_wait
from core.sla.summary import HIDDEN_MISS, NO_DATA, judged, rounded_uptime
from core.sla.timings import measure
from tests.allocations import read_allocations

CPU = DIMENSIONS["RESOURCE_CPU"]
TASKS = read_allocations(
    b"id,job,status,cpu\na,web,RUNNING,1\nb,web,RUNNING,1\nc,web,PENDING,1\nd,db,FAILED,9\n", "a"
)
EVENTS = read_events_file(
    b"id,status,time\na,PENDING,0\na,RUNNING,10\nb,PENDING,0\nb,RUNNING,30\nc,PENDING,5\n", "e"
)


def web_and_db(end_ms):
    history = join(TASKS, EVENTS)
    metrics = group_metrics(measure(history, history.window(None, end_ms)), "JOB", Edges())
    table = judged(metrics, "RUNNING", Objective(wait_s=60)).set_index("label")
    return table.loc["web"], table.loc["db"]


def test_a_task_that_still_waits_shows_beside_a_good_median():
    web, db = web_and_db(105_000)
    assert web[["median_s", "p90_s", "waiting", "waited_s"]].tolist() == [20, 28, 1, 100]
    assert web["wait_verdict"] == HIDDEN_MISS
    assert db["wait_verdict"] == db["uptime_verdict"] == NO_DATA


def test_an_earlier_window_counts_who_waited_then():
    web, _ = web_and_db(20_000)
    assert web[["median_s", "waiting", "waited_s"]].tolist() == [10, 2, 20]


def test_the_usual_wait_comes_from_tasks_of_the_same_size():
    history = join(TASKS, EVENTS)
    timings = measure(history, history.window())
    assert usual_wait(timings, Edges(), 0.5)[1:] == (20, 28, 2)
    assert usual_wait(timings, Edges(), 9) is None


def test_moving_an_edge_counts_the_tasks_that_change_bucket():
    edges = Edges(cpu=(0.5, 4, 8, 16))
    assert moves(TASKS.frame, CPU, Edges(), edges) == [Move("small", "medium", 3)]
    with pytest.raises(ValueError, match="above the one before"):
        Edges(cpu=(4, 4, 8, 16))


def test_any_downtime_reads_below_100():
    assert [rounded_uptime(own) for own in (99.99999, 99.9, 100)] == ["99.999%", "99.9%", "100%"]


@given(
    st.lists(st.floats(0, 1e9), max_size=20),
    st.lists(st.floats(0.01, 1e6), min_size=4, max_size=4, unique=True),
)
def test_the_histogram_agrees_with_the_buckets(sizes, bounds):
    tasks = allocation_frame({"id": list(map(str, range(len(sizes)))), "cpu": sizes})
    edges = Edges(cpu=tuple(sorted(bounds)))
    bars = histogram(tasks, CPU, edges)
    expected = size_table(tasks, CPU, edges)["tasks"].tolist()
    assert np.bincount(bars.size, bars.tasks, 5).tolist() == expected
