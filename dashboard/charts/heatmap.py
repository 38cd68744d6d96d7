"""One score over two settings."""

import math

import numpy as np
import plotly.graph_objects as go

from core.scaling.tuning.heatmap import Axis, HeatMap
from core.wording import number, percent, span
from dashboard.charts import style

MEASURES = {
    "Waste": ("waste", 1, "instance-hours", style.WARNING),
    "Unserved": ("unserved", 100, "% of demand", style.DANGER),
    "Overload": ("overload_s", 1 / 60, "minutes", style.DANGER),
    "Reversals": ("reversals", 1, "reversals", style.INFO),
}


def plot_heat_map(heat: HeatMap, measure: str) -> go.Figure:
    field, scale, unit, colour = MEASURES[measure]
    values = np.where(np.isfinite(heat.marks[field]), heat.marks[field] * scale, np.nan)
    # Scores span many powers of ten, and the small ones are those that matter.
    positive = values[values > 0]
    least, most = (positive.min(), positive.max()) if len(positive) else (1, 1)
    ticks = np.unique([float(f"{tick:.2g}") for tick in np.geomspace(least, most, 5)])
    rows, columns = np.nonzero(heat.passes)
    cells = {
        "type": "heatmap",
        "z": np.log10(np.maximum(values, least / 2)).tolist(),
        "text": [
            [_hover(heat, row, column) for column in range(values.shape[1])]
            for row in range(len(values))
        ],
        "hovertemplate": "%{text}<extra></extra>",
        "colorscale": [[0, style.faded(colour, 0.06)], [1, colour]],
        "colorbar": {
            "title": {"text": unit, "side": "right"},
            "tickvals": np.log10(ticks).tolist(),
            "ticktext": [number(tick) for tick in ticks],
            "thickness": 12,
        },
        "xgap": 1,
        "ygap": 1,
    }
    dots = {"type": "scatter", "mode": "markers", "hoverinfo": "skip", "showlegend": True}
    passing = dots | {"name": "Within the limits, with a margin", "x": columns, "y": rows}
    passing["marker"] = {"color": style.CANDIDATE, "size": 6}
    x, y = (axis.labels.index(axis.chosen) for axis in (heat.across, heat.down))
    chosen = dots | {"name": "Recommended", "x": [x], "y": [y]}
    chosen["marker"] = {"color": style.CANDIDATE, "size": 18, "symbol": "star"}
    return style.figure(
        [cells, passing, chosen], height=480, xaxis=_axis(heat.across), yaxis=_axis(heat.down)
    )


def _axis(axis: Axis) -> dict[str, object]:
    return {
        "title": {"text": style.literal(axis.name)},
        "tickvals": list(range(len(axis.labels))),
        "ticktext": list(axis.labels),
        "range": [-0.5, len(axis.labels) - 0.5],
        "showgrid": False,
        "zeroline": False,
    }


def _hover(heat: HeatMap, row: int, column: int) -> str:
    mark = heat.marks[row, column]
    lines = [
        f"{heat.across.name} = {heat.across.labels[column]}",
        f"{heat.down.name} = {heat.down.labels[row]}",
    ]
    if math.isfinite(mark["waste"]):
        lines += [
            f"{number(mark['waste'])} instance-hours wasted",
            f"{percent(mark['unserved'])} unserved, {span(mark['overload_s'])} overloaded",
            f"{number(mark['reversals'])} reversals",
        ]
    return "<br>".join(map(style.literal, lines))
