"""A job's instances for each value of an attribute, against its limit."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.cluster_usage import STACKED_LEGEND
from dashboard.charts.style import CANDIDATE, CURRENT, DANGER, Trace, faded, figure, literal

MOST_BARS = 40
_LONGEST_LABEL = 22
_STILL_FIT = {"color": faded(CANDIDATE, 0.35), "line": {"color": CANDIDATE, "width": 1.5}}


def plot_spread(spread: pd.DataFrame, attribute: str) -> go.Figure:
    """Draw `spread_table`: a bar for each value or, where they are too many, a rising outline."""
    name, limit = literal(attribute), spread["limit"].max()
    few = len(spread) <= MOST_BARS
    traces = _bars(spread) if few else _outlines(spread)
    x_axis: dict[str, object] = {"range": [0, len(spread)], "tickformat": ",d"}
    if few:
        x_axis = {
            "range": [-0.5, len(spread) - 0.5],
            "tickvals": list(range(len(spread))),
            "ticktext": [literal(_shortened(value)) for value in spread["value"]],
        }
    top = (spread["placed"] + spread["fits"]).to_numpy().max(initial=1)
    # A limit far above what fits would flatten the bars, and does not bind.
    if not pd.isna(limit) and limit <= 3 * top:
        top = max(top, limit)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": f"Limit: {limit:,}",
                "x": x_axis["range"],
                "y": [int(limit)] * 2,
                "line": {"color": DANGER, "dash": "dash", "width": 2},
                "hoverinfo": "name",
            }
        )
    title = name if few else f"{len(spread):,} values of {name}, from the fewest instances up"
    return figure(
        traces,
        340,
        barmode="stack",
        showlegend=True,
        legend=STACKED_LEGEND,
        xaxis={"title": {"text": title}, "automargin": True, **x_axis},
        yaxis={
            "title": {"text": "Instances"},
            "range": [0, float(top) * 1.12],
            "tickformat": ",d",
            **({"dtick": 1} if top < 8 else {}),
        },
    )


def _shortened(value: str) -> str:
    return value if len(value) <= _LONGEST_LABEL else f"{value[:10]}…{value[-11:]}"


def _bars(spread: pd.DataFrame) -> list[Trace]:
    over = spread["over_limit"]
    series = (
        ("Placed", spread["placed"].mask(over, 0), {"color": CURRENT}),
        ("Over the limit", spread["placed"] * over, {"color": DANGER, "pattern": {"shape": "x"}}),
        ("Still fit", spread["fits"], _STILL_FIT),
    )
    return [
        {
            "type": "bar",
            "name": name,
            "x": list(range(len(spread))),
            "y": counts.tolist(),
            "marker": marker,
            "customdata": [literal(value) for value in spread["value"]],
            "hovertemplate": "%{customdata}: %{y:,}",
        }
        for name, counts, marker in series
        if counts.any() or name == "Still fit"
    ]


def _outlines(spread: pd.DataFrame) -> list[Trace]:
    series = (
        ("With all that still fit", spread["placed"] + spread["fits"], CANDIDATE, 0.25),
        ("Placed", spread["placed"], CURRENT, 0.85),
    )
    traces = []
    for name, counts, colour, opacity in series:
        levels, widths = np.unique(counts, return_counts=True)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": name,
                "x": [0, *np.cumsum(widths).tolist()],
                "y": [int(levels[0]), *levels.tolist()],
                "line": {"color": colour, "shape": "vh"},
                "fill": "tozeroy",
                "fillcolor": faded(colour, opacity),
                "hovertemplate": "%{x:,} have up to %{y:,}",
            }
        )
    return traces
