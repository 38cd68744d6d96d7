import numpy as np
import pytest
from plotly.graph_objects import Figure

from core.base.wording import moment
from core.controllers.kubernetes.metric import new_metric
from core.controllers.kubernetes.policy import KubernetesPolicy
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World
from dashboard.charts.replay import plot_replay
from dashboard.charts.time import time_axis
from tests.core.scaling.scenarios import START, policy, replayed, series


def shading(values, span=None):
    result = replayed(values, policy(max=2))
    return Figure(plot_replay(result, result, span=span)).data[-1]


def test_an_overload_is_shaded_from_its_first_second_to_its_last():
    band = shading([100, 100, 500, 500, 100])
    assert (band.name, np.nanmin(band.y)) == ("Overloaded", 0)
    assert (band.x[0], band.x[-1]) == ("2026-01-01T00:02:00", "2026-01-01T00:04:00")


def test_many_brief_overloads_become_a_strip_until_the_range_is_narrowed():
    spiky = ([100] * 19 + [500]) * 200
    assert np.nanmin(shading(spiky).y) > 500
    assert np.nanmin(shading(spiky, (0, 7200)).y) == 0


@pytest.mark.parametrize(
    ("span", "shaded"),
    [(None, ["00:07:00", "00:09:01"]), ((480, 540), ["00:08:00", "00:09:00"]), ((0, 420), [])],
)
def test_the_held_out_days_are_shaded_and_named_as_far_as_they_are_in_view(span, shaded):
    result = replayed([100] * 10, policy())
    layout = Figure(plot_replay(result, result, span=span, held_out_from=420)).layout
    assert [time[11:] for shape in layout.shapes for time in (shape.x0, shape.x1)] == shaded
    assert [label.x[11:] for label in layout.annotations] == shaded[1:]


def test_a_trace_without_dates_is_told_in_days():
    assert moment(86_400 + 3_660) == "day 2, 01:01"
    assert time_axis(0, 20 * 86_400)["tickformat"] == "Day %-j"
    assert "tickformat" not in time_axis(START, START + 20 * 86_400)


def test_starting_and_pending_pods_stand_apart_from_ready_ones():
    hpa = KubernetesPolicy(name="web", min=1, max=20, checks=(new_metric("cpu", False),))
    load = Signal(series=series([160] * 5 + [640] * 20), kind="total")
    world = World(initial=2, startup_s=120, lag_s=0, room=5)
    result = replay(hpa, prepare(Workload(signals=(load,))), world)
    traces = {trace.name: trace for trace in Figure(plot_replay(result, result)).data}

    def at(name, time):
        return traces[name].y[np.searchsorted(traces[name].x, f"2026-01-01T{time}", "right") - 1]

    names = ("Current", "Starting", "Pending")
    assert [at(name, "00:04:00") for name in names] == [2, 0, 0]
    assert [at(name, "00:06:00") for name in names] == [2, 3, 3]
    assert [at(name, "00:10:00") for name in names] == [5, 0, 3]
