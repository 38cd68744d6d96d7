"""A job's instances for each value of an attribute, against its limit."""

import numpy as np
import pandas as pd

from dashboard.charts.colours import CANDIDATE, CURRENT, DANGER, faded
from dashboard.charts.style import Figure, Trace, literal, still_figure, tick_labels

_MOST_BARS = 40
_LONGEST_LABEL = 18


def plot_spread(spread: pd.DataFrame, attribute: str) -> Figure:
    """Draw `spread_table`: a bar for each value or, where they are too many, a rising outline."""
    name, limit = literal(attribute), spread["limit"].max()
    few = len(spread) <= _MOST_BARS
    traces = _bars(spread) if few else _outlines(spread)
    x_axis: dict[str, object] = {"range": [0, len(spread)], "tickformat": ",d"}
    if few:
        x_axis = {
            "range": [-0.5, len(spread) - 0.5],
            "tickvals": list(range(len(spread))),
            "ticktext": tick_labels(spread["value"].tolist(), _LONGEST_LABEL),
            "ticklabeloverflow": "allow",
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
    title = name if few else f"{name}: all {len(spread):,}, from the fewest instances up"
    return still_figure(
        traces,
        340,
        barmode="stack",
        showlegend=True,
        xaxis={"title": {"text": title}, **x_axis},
        yaxis={
            "title": {"text": "Instances"},
            "range": [0, float(top) * 1.12],
            "tickformat": ",d",
            **({"dtick": 1} if top < 8 else {}),
        },
    )


def _bars(spread: pd.DataFrame) -> list[Trace]:
    over = spread["over_limit"]
    # A bar of no height would still show its outline.
    outline = {"color": CANDIDATE, "width": np.where(spread["fits"], 1.5, 0).tolist()}
    series = (
        ("Placed", spread["placed"].mask(over, 0), {"color": CURRENT}),
        ("Over the limit", spread["placed"] * over, {"color": DANGER, "pattern": {"shape": "x"}}),
        ("Still fit", spread["fits"], {"color": faded(CANDIDATE, 0.35), "line": outline}),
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
        if counts.any() or (name == "Still fit" and not spread["placed"].any())
    ]


def _outlines(spread: pd.DataFrame) -> list[Trace]:
    series = [("Still fit", spread["placed"] + spread["fits"], CANDIDATE, 0.25)]
    if spread["placed"].any():
        series = [
            ("With all that still fit", *series[0][1:]),
            ("Placed", spread["placed"], CURRENT, 0.85),
        ]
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
