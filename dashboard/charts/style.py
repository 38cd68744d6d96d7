"""The frame, the traces and the labels that all charts share."""

import html
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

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


def titled(title: str, **axis: Any) -> Trace:
    return {"title": {"text": title}, **axis}


def lines(name: str, x: object, y: object, **looks: Any) -> Trace:
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, **looks}


def dots(name: str, x: object, y: object, **looks: Any) -> Trace:
    return lines(name, x, y, mode="markers", **looks)


def row_bars(name: str, x: object, y: object, **looks: Any) -> Trace:
    return {"type": "bar", "orientation": "h", "name": name, "x": x, "y": y, **looks}


def area(name: str, x: object, y: object, fill: str, outline: str) -> Trace:
    """Shade the shapes with these corners. The outline keeps a narrow one visible."""
    edge = {"color": outline, "width": 1}
    return lines(name, x, y, fill="toself", fillcolor=fill, line=edge, hoverinfo="skip")


def upright(x: object, colour: str) -> Trace:
    """A dashed line from the bottom of a chart to its top."""
    line = {"color": colour, "width": 1.5, "dash": "dash"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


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
                lambda column: len(set(column)) == 1, zip(*(w[:-1] for w in words), strict=False)
            )
            if letters := sum(len(column[0]) + 1 for column in alike):
                names = [f"…{name[::step][letters:]}"[::step] for name in names]
    return [literal(shortened(name, longest)) for name in names]
