"""Colours, labels and layout that all charts share. Each colour reads on light and on dark."""

import html
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

CURRENT = "#8b7fd6"
CANDIDATE = "#12a594"
NEUTRAL = "#8a9694"
DANGER = "#e5484d"
WARNING = "#e2922b"
INFO = "#3e8fe0"
CATEGORIES = (INFO, WARNING, "#d6619f", "#6aa84f", "#b08968", "#4fb6d6", "#c2a83e", NEUTRAL)

PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    # Autoscale stays: after a change to full screen, Reset axes goes back to the zoom of the time.
    "modeBarButtonsToRemove": ["lasso2d"],
}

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

Trace = dict[str, Any]
Figure = dict[str, Any]
"""Plotly's `data` and `layout`. Building its own classes from them would slow every redraw."""


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: object) -> str:
    """Keep users' text from acting as HTML, or as a hover template, in a chart."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def figure(traces: Sequence[Trace], height: int = 360, **layout: Any) -> Figure:
    """The legend goes above the data. Write `{"line": {"shape": ...}}`, never `line_shape`."""
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 36, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    }
    return {"data": list(traces), "layout": shared | layout}


def still_figure(
    traces: Sequence[Trace], height: int, xaxis: Trace, yaxis: Trace, **layout: Any
) -> Figure:
    """A figure with no zoom, no pan and no series to hide."""
    return figure(
        traces, height, xaxis=_AXIS | xaxis, yaxis=_AXIS | yaxis, legend=_LEGEND, **layout
    )


def shortened(name: str, longest: int) -> str:
    """Names tend to differ at their ends, so the middle goes."""
    if len(name) <= longest:
        return name
    head = (longest - 1) // 2
    return f"{name[:head]}…{name[head + 1 - longest :]}"


def tick_labels(names: Sequence[str], longest: int) -> list[str]:
    """If any is too long, first drop the words that all of them end with, and then start with."""
    for step in (-1, 1):
        if len(set(names)) > 1 and max(map(len, names)) > longest:
            words = [re.split(r"[./]", name)[::step] for name in names]
            alike = takewhile(
                lambda own: len(set(own)) == 1, zip(*(w[:-1] for w in words), strict=False)
            )
            if letters := sum(len(own[0]) + 1 for own in alike):
                names = [f"…{name[::step][letters:]}"[::step] for name in names]
    return [literal(shortened(name, longest)) for name in names]
