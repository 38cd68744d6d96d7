"""Colours and layout that all charts share. Each colour reads on light and on dark."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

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

Trace = dict[str, Any]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: object) -> str:
    """Keep users' text from acting as HTML, or as a hover template, in a chart."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def figure(traces: Sequence[Trace], height: int = 360, **layout: Any) -> go.Figure:
    """Build a figure from plain nested dicts, with the legend above the data.

    Plotly's validation is off, since it costs more than the rest of a redraw. So shorthands
    such as `line_shape` do not work; write `{"line": {"shape": ...}}`.
    """
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 36, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "template": {},
    }
    return go.Figure({"data": list(traces), "layout": shared | layout}, _validate=False)
