"""The count that was recorded, beside the replay of the current policy."""

import numpy as np
import plotly.graph_objects as go

from core.model import Floats, Ints
from core.scaling.curves import serving_curve, thinned
from core.scaling.replay import Replay
from dashboard.charts.style import CURRENT, WARNING, figure
from dashboard.charts.time import steps, time_axis


def plot_recorded(
    current: Replay, seconds: Ints, counts: Floats, first: int, stop: int
) -> go.Figure:
    start = current.timeline.start
    traces = [
        steps(serving_curve(current, first, stop), start, "Current policy, replayed", CURRENT)
    ]
    shown = slice(max(np.searchsorted(seconds, first) - 1, 0), np.searchsorted(seconds, stop))
    if len(seconds[shown]):
        recorded = thinned(seconds[shown], counts[shown], int(seconds[shown][-1]) + 1)
        traces.append(steps(recorded, start, "Recorded", WARNING, "dot"))
    return figure(
        traces,
        height=320,
        xaxis=time_axis(start + first, start + stop),
        yaxis={"title": {"text": "Instances"}, "rangemode": "tozero"},
        hovermode="x unified",
    )
