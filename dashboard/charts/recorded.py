"""The count that was recorded, beside the replay of the current policy."""

from core.base.model import Floats, Ints
from core.scaling.curves import serving_curve, thinned
from core.scaling.replay import Replay
from dashboard.charts.colours import CURRENT, WARNING
from dashboard.charts.style import Figure, figure
from dashboard.charts.time import steps, time_axis


def plot_recorded(current: Replay, seconds: Ints, counts: Floats, first: int, stop: int) -> Figure:
    start = current.timeline.start
    traces = [
        steps(serving_curve(current, first, stop), start, "Current policy, replayed", CURRENT)
    ]
    shown = max(first, int(seconds[0])), min(stop, int(seconds[-1]) + 1)
    if shown[0] < shown[1]:
        recorded = thinned(seconds, counts, *shown)
        traces.append(steps(recorded, start, "Recorded", WARNING, "dot"))
    return figure(
        traces,
        height=320,
        xaxis=time_axis(start + first, start + stop),
        yaxis={"title": {"text": "Instances"}, "rangemode": "tozero"},
        hovermode="x unified",
    )
