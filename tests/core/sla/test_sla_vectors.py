import pandas as pd
import pytest

from core.errors import InputError
from core.resources.allocations import STATUS_TYPE, Allocations, allocation_frame
from core.sla.groups import GROUPINGS, members
from core.sla.history import Window, join
from core.sla.inputs import Edges, Events
from core.sla.metrics import all_metrics, aurora_metrics
from core.sla.timings import measure
from tests.support import vectors

FIELDS = {"cpu": "cpu", "mem_mb": "ram_mb", "disk_mb": "disk_mb"}
FIELDS |= {name: name for name in ("instance", "production", "service")}


def allocations_of(tasks):
    columns = {name: [task.get(key) or 0 for task in tasks] for name, key in FIELDS.items()}
    columns["id"] = [task["id"] for task in tasks]
    columns["job"] = [f"{task['role']}/{task['env']}/{task['name']}" for task in tasks]
    columns["status"] = [task.get("status", "RUNNING") for task in tasks]
    return Allocations(frame=allocation_frame(columns))


def metrics_of(vector):
    rows = [(task["id"], *event) for task in vector["tasks"] for event in task["events"]]
    frame = pd.DataFrame(rows, columns=["id", "status", "time_ms"])
    frame = frame.astype({"id": "category", "status": STATUS_TYPE, "time_ms": "int64"})
    history = join(allocations_of(vector["tasks"]), Events(frame=frame))
    try:
        timings = measure(history, Window(vector["start_ms"], vector["end_ms"]))
    except InputError as error:
        return {"error": error.problems[0].cause.replace("-", "_")}
    return aurora_metrics(all_metrics(timings, Edges())).values


def test_groups_match_aurora():
    for vector in vectors("sla-groups"):
        allocations = allocations_of(vector["tasks"])
        found = {grouping: members(allocations, grouping, Edges()) for grouping in GROUPINGS}
        assert found == vector["expect"], vector["name"]


def test_metrics_match_aurora():
    for vector in vectors("sla-metrics"):
        expected = vector["expect"]
        close = expected if "error" in expected else pytest.approx(expected, 1e-9, 0)
        assert metrics_of(vector) == close, vector["name"]
