"""The new count against the metric, for one decision."""

import numpy as np

from core.scaling.calculator import Response
from core.scaling.policy import Band
from dashboard.charts.colours import CANDIDATE, INFO, NEUTRAL, WARNING, faded
from dashboard.charts.style import Figure, Trace, figure, literal


def plot_response(
    response: Response,
    band: Band | None,
    metric: tuple[str, float],
    new_count: int,
) -> Figure:
    def line(name: str, counts: object, colour: str, dash: str) -> Trace:
        style = {"color": colour, "shape": "hvh", "dash": dash, "width": 2}
        return {"type": "scatter", "name": name, "x": response.metric, "y": counts, "line": style}

    name, value = metric
    traces = [
        line("Without clamps, min and max", response.unclamped, NEUTRAL, "dot"),
        line("New count", response.new_count, CANDIDATE, "solid"),
        {
            "type": "scatter",
            "mode": "markers",
            "name": "This decision",
            "x": [value],
            "y": [new_count],
            "marker": {"color": WARNING, "size": 13, "symbol": "diamond"},
        },
    ]
    shapes = []
    if band:
        low, high = np.clip(band[:2], response.metric[0], response.metric[-1]).tolist()
        shapes.append(
            {"type": "rect", "x0": low, "x1": high, "yref": "paper", "y0": 0, "y1": 1}
            | {"fillcolor": faded(INFO, 0.18), "line": {"width": 0}, "layer": "below"}
            | {"showlegend": True, "name": band.name}
        )
    return figure(
        traces,
        shapes=shapes,
        xaxis={"title": {"text": f"Metric, as {literal(name)} sees it"}},
        yaxis={"title": {"text": "New count (instances)"}, "rangemode": "tozero"},
    )
