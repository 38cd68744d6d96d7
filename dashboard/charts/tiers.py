"""Each bucket's usage against its guarantee, and its share before and after an edit."""

import numpy as np
import pandas as pd

from core.tiers.admission import keys_of
from core.tiers.config import Resource
from core.tiers.reasons import UNITS
from dashboard.charts.colours import CANDIDATE, CURRENT, DANGER, INFO, NEUTRAL, faded
from dashboard.charts.style import Figure, Trace, figure, literal, row_bars, shortened

MOST_BUCKETS = 12
_LONGEST_NAME = 20
_LOG_FROM = 50
"""A bucket with no guarantee has a tiny weight, and so a share in the thousands."""
_CHARACTER_PX = 7
_SIDES = (
    ("Current", "current_", CURRENT, "triangle-down", -1),
    ("Candidate", "", CANDIDATE, "triangle-up", 1),
)


def plot_buckets(buckets: pd.DataFrame, resource: Resource) -> Figure:
    """Takes rows of `compared`. The gap between a bar and its mark is idle guarantee."""
    names = [f"{shortened(name, _LONGEST_NAME)} · tier {tier}" for tier, name in keys_of(buckets)]
    shares = _shares(buckets)
    is_wide = bool(np.nanmax([trace["x"] for trace in shares], initial=0) > _LOG_FROM)
    share_title = f"Dominant share{' (log)' * is_wide}: lowest goes first"
    left = 12 + _CHARACTER_PX * max(map(len, names))
    return figure(
        _usage(buckets, resource) + shares,
        110 + 38 * max(len(names), 3),
        barmode="stack",
        margin={"l": left, "r": 8, "t": 40, "b": 52, "autoexpand": False},
        legend={"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        xaxis=_panel(0, 0.64, f"Usage and guarantee ({UNITS[resource]})"),
        xaxis2=_panel(0.69, 1, share_title) | {"type": "log" if is_wide else "linear"},
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": list(map(literal, names)),
            "range": [len(names) - 0.4, -0.6],
            "automargin": False,
            "fixedrange": True,
            "zeroline": False,
            "showgrid": False,
        },
    )


def _panel(left: float, right: float, title: str) -> Trace:
    shared = {"anchor": "y", "showgrid": True, "automargin": False, "fixedrange": True}
    return shared | {"domain": [left, right], "title": {"text": title, "standoff": 8}}


def _usage(buckets: pd.DataFrame, resource: Resource) -> list[Trace]:
    rows = np.arange(len(buckets))
    parts = (
        ("usage", "Running", {"color": faded(NEUTRAL, 0.7)}),
        ("admitted", "Admitted", {"color": INFO}),
        ("refused", "Refused", {"color": faded(DANGER, 0.8), "pattern": {"shape": "/"}}),
    )
    traces: list[Trace] = [
        row_bars(name, buckets[f"{part}_{resource}"].to_numpy(), rows, hoverinfo="x+name")
        | {"marker": marker, "width": 0.42}
        for part, name, marker in parts
    ]
    return traces + [
        {"type": "scatter", "mode": "markers", "name": f"{side} guarantee", "hoverinfo": "x+name"}
        | {"x": buckets[f"{prefix}guarantee_{resource}"].to_numpy(), "y": rows + 0.3 * way}
        | {"marker": {"color": colour, "symbol": symbol, "size": 12}, "legendgroup": side}
        for side, prefix, colour, symbol, way in _SIDES
    ]


def _shares(buckets: pd.DataFrame) -> list[Trace]:
    """The current bar is above the candidate's, as with the marks."""
    return [
        row_bars(
            side,
            buckets[f"{prefix}dominant_share"].to_numpy(),
            np.arange(len(buckets)) + 0.17 * way,
            legendgroup=side,
            showlegend=False,
            xaxis="x2",
            width=0.3,
            marker={"color": colour},
            hovertext=buckets[f"{prefix}dominant_share_set_by"].fillna("").tolist(),
            hovertemplate="%{x:.3g} %{hovertext}",
        )
        for side, prefix, colour, _, way in _SIDES
    ]
