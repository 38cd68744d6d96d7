"""Charts that show all there is at once, so that nothing in them needs a mouse."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from dashboard.charts.style import Trace, figure

_AXIS = {"fixedrange": True, "automargin": True}
_LEGEND = {
    "orientation": "h",
    "traceorder": "normal",
    # From the chart's own edge, so that long row labels do not make it wrap.
    "xref": "container",
    "x": 0,
    "yref": "container",
    "y": 1,
    "yanchor": "top",
    "itemclick": False,
    "itemdoubleclick": False,
}


def still_figure(
    traces: Sequence[Trace], height: int, xaxis: Trace, yaxis: Trace, **layout: Any
) -> go.Figure:
    """A figure with no zoom, no pan and no series to hide."""
    return figure(
        traces, height, xaxis=_AXIS | xaxis, yaxis=_AXIS | yaxis, legend=_LEGEND, **layout
    )
