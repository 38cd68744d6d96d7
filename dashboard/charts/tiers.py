"""Each bucket's usage against its guarantee, and its share before and after an edit."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.tiers.config import Resource
from core.tiers.reasons import UNITS
from dashboard.charts.style import (
    CANDIDATE,
    CURRENT,
    DANGER,
    INFO,
    NEUTRAL,
    Trace,
    faded,
    figure,
    literal,
)

MOST_BUCKETS = 12
_LONGEST_NAME = 24


def plot_usage(buckets: pd.DataFrame, resource: Resource) -> go.Figure:
    """Takes rows of `compared`. The gap between a bar and its mark is idle guarantee."""
    rows = np.arange(len(buckets))
    parts = (
        ("usage", "Running", {"color": faded(NEUTRAL, 0.7)}),
        ("admitted", "Admitted", {"color": INFO}),
        ("refused", "Refused", {"color": faded(DANGER, 0.8), "pattern": {"shape": "/"}}),
    )
    traces: list[Trace] = [
        {"type": "bar", "orientation": "h", "name": name, "marker": marker, "width": 0.55}
        | {"x": buckets[f"{part}_{resource}"].to_numpy(), "y": rows, "hoverinfo": "x+name"}
        for part, name, marker in parts
    ]
    marks = (
        (f"current_guarantee_{resource}", "Current guarantee", CURRENT, "triangle-down", -0.36),
        (f"guarantee_{resource}", "Candidate guarantee", CANDIDATE, "triangle-up", 0.36),
    )
    traces += [
        {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "x+name"}
        | {"x": buckets[column].to_numpy(), "y": rows + offset}
        | {"marker": {"color": colour, "symbol": symbol, "size": 12}}
        for column, name, colour, symbol, offset in marks
    ]
    return _by_bucket(
        traces, buckets, {"title": {"text": f"Usage and guarantee ({UNITS[resource]})"}}, "stack"
    )


def plot_shares(buckets: pd.DataFrame) -> go.Figure:
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": buckets[f"{prefix}dominant_share"].to_numpy(),
            "y": np.arange(len(buckets)),
            "marker": {"color": faded(colour, opacity), "line": {"color": colour, "width": 1.5}},
            "hovertext": buckets[f"{prefix}dominant_share_set_by"].fillna("").tolist(),
            "hovertemplate": "%{x:.3g} %{hovertext}",
        }
        for prefix, name, colour, opacity in (
            ("current_", "Current", CURRENT, 0.3),
            ("", "Candidate", CANDIDATE, 1),
        )
    ]
    # A bucket with no guarantee has a tiny weight, and so a share in the thousands.
    wide = np.nanmax([trace["x"] for trace in traces], initial=0) > 50
    title = f"Dominant share{', log scale' * bool(wide)}<br>(lowest goes first)"
    axis = {"title": {"text": title}, "type": "log" if wide else "linear"}
    return _by_bucket(traces, buckets, axis, "group")


def _by_bucket(traces: list[Trace], buckets: pd.DataFrame, xaxis: Trace, mode: str) -> go.Figure:
    names = [
        f"{literal(name[:_LONGEST_NAME])}{'…' * (len(name) > _LONGEST_NAME)} · tier {tier}"
        for tier, name in zip(buckets["tier"].tolist(), buckets["bucket"].tolist(), strict=True)
    ]
    return figure(
        traces,
        160 + 34 * max(len(names), 3),
        barmode=mode,
        # Room for the longer legend in both charts, so that their rows line up.
        margin={"l": 8, "r": 8, "t": 84, "b": 8},
        legend={"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        xaxis=xaxis | {"showgrid": True},
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": names,
            "range": [len(names) - 0.4, -0.6],
            "automargin": True,
            "zeroline": False,
            "showgrid": False,
        },
    )
