"""Task sizes against the bucket edges, and waits and uptime against the objective."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.sla.groups import SIZES, Dimension
from core.sla.inputs import Bounds, Objective, Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.sizes import Histogram
from core.sla.summary import rounded_uptime
from core.sla.verdicts import MISSES, length
from core.wording import number, span
from dashboard.charts.style import DANGER, INFO, NEUTRAL, WARNING, Trace, faded, figure, literal

MOST_GROUPS = 12
_HEIGHT = 400
_LONGEST_LABEL = 32
_TIME_TICKS = {0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h"}
_TIME_TICKS |= {36000: "10 h", 604800: "7 days"}
_DASHED = {"color": NEUTRAL, "dash": "dash", "width": 1.5}


def plot_sizes(sizes: Histogram, dimension: Dimension, bounds: Bounds) -> go.Figure:
    """Sizes span many doublings, so the axis is logarithmic, with a tick at each edge."""
    low, high, edges = np.log2(sizes.low), np.log2(sizes.high), np.log2(bounds)
    texts = [f"{number(a)}–{number(b)}" for a, b in zip(sizes.low, sizes.high, strict=True)]
    texts[0] = f"up to {number(sizes.high[0])}"
    bars = {
        "type": "bar",
        "name": "Tasks",
        "x": (low + high) / 2,
        "y": sizes.tasks,
        "width": (high - low) * 0.92,
        "marker": {"color": [faded(INFO, 0.6 if size % 2 else 1) for size in sizes.size]},
        "hovertext": [
            f"{SIZES[size]}: {text} {dimension.unit}"
            for size, text in zip(sizes.size, texts, strict=True)
        ],
        "hovertemplate": "%{hovertext}<br>%{y:,} tasks<extra></extra>",
    }
    top = 1.05 * max(1, int(sizes.tasks.max()))
    lines = {
        "type": "scatter",
        "name": "Edges",
        "mode": "lines",
        "x": [x for edge in edges.tolist() for x in (edge, edge, None)],
        "y": [0, top, None] * len(edges),
        "line": _DASHED,
        "hoverinfo": "skip",
    }
    fences = np.concatenate([low[:1], edges, high[-1:]])
    # Narrow buckets would have their names collide, so those alternate between two lines.
    crowded = np.diff(fences).min() < (fences[-1] - fences[0]) / 10
    names = [
        {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
        | {"text": size, "yshift": 14 * (crowded and place % 2)}
        for place, (size, x) in enumerate(zip(SIZES, (fences[1:] + fences[:-1]) / 2, strict=True))
    ]
    zeros = "; first bar includes 0" if sizes.zeros else ""
    return figure(
        [bars, lines],
        _HEIGHT,
        showlegend=False,
        annotations=names,
        xaxis={
            "title": {"text": f"{dimension.label} per task ({dimension.unit}, log scale{zeros})"},
            "tickvals": edges.tolist(),
            "ticktext": [number(bound, 6) for bound in bounds],
            "range": [fences[0], fences[-1]],
            "zeroline": False,
        },
        yaxis={"title": {"text": "Tasks"}, "range": [0, top], "tickformat": ",d"}
        | ({"dtick": 1} if top < 8 else {}),
    )


def plot_bucket_totals(table: pd.DataFrame, dimension: Dimension) -> go.Figure:
    bars = {
        "type": "bar",
        "name": dimension.label,
        "orientation": "h",
        "x": table[dimension.column].to_numpy(),
        "y": np.arange(len(table)),
        "marker": {"color": INFO},
        "hovertemplate": "%{x:,.0f}<extra></extra>",
    }
    return figure(
        [bars],
        _HEIGHT,
        xaxis={"title": {"text": f"{dimension.label} asked for in all ({dimension.unit})"}},
        yaxis=_rows(table["size"].tolist()),
    )


def plot_waits(groups: pd.DataFrame, target: Target, objective: Objective) -> go.Figure:
    """Aurora's median, with the slow tail and the unfinished waits that it hides."""
    kinds = (
        ("median_s", "Median", INFO, "circle", 13),
        ("p90_s", "90th percentile", WARNING, "diamond", 10),
        ("waited_s", "Longest still waiting", DANGER, "x", 10),
    )
    seconds = groups[[kind[0] for kind in kinds]].to_numpy()
    least = 0.1 if ((seconds > 0) & (seconds < 1)).any() else 1
    traces: list[Trace] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": seconds[:, place].clip(min=least),
            "y": np.arange(len(groups)),
            "marker": {"color": colour, "symbol": symbol, "size": size},
            "hovertext": [length(own) for own in seconds[:, place]],
            "hovertemplate": "%{hovertext}",
        }
        for place, (_, name, colour, symbol, size) in enumerate(kinds)
    ]
    limit = max(objective.wait_s, least)
    shown = np.log10(np.append(seconds[~np.isnan(seconds)], limit).clip(min=least))
    rows = np.flatnonzero(np.isnan(seconds).all(axis=1))
    title = f"Wait to {target} (log scale; dashed: objective of {span(objective.wait_s)})"
    return figure(
        traces,
        _HEIGHT,
        shapes=[_upright(limit)],
        annotations=[_no_data(row) for row in rows.tolist()],
        xaxis={
            "title": {"text": title},
            "type": "log",
            "range": [shown.min() - 0.5, shown.max() + 0.5],
            "tickvals": list(_TIME_TICKS),
            "ticktext": list(_TIME_TICKS.values()),
            "showgrid": True,
        },
        yaxis=_rows(groups["label"].tolist()),
    )


def plot_uptime(groups: pd.DataFrame, objective: Objective) -> go.Figure:
    """Uptimes all lie near 100%, so the bars show what is missing from it."""
    uptimes, missing = groups[PLATFORM_UPTIME].to_numpy(), groups["uptime_verdict"] == MISSES
    down, allowed = np.nan_to_num(100 - uptimes), 100 - objective.uptime_percent
    bars = {
        "type": "bar",
        "name": "Downtime",
        "orientation": "h",
        "x": down,
        "y": np.arange(len(groups)),
        "width": 0.6,
        "marker": {"color": [DANGER if miss else INFO for miss in missing]},
        "hoverinfo": "x",
    }
    labels = [
        {"x": max(x, allowed), "y": row, "xanchor": "left", "xshift": 4, "showarrow": False}
        | {"text": rounded_uptime(uptime) + " up" * (not np.isnan(uptime)) + ", misses" * miss}
        for row, (x, uptime, miss) in enumerate(zip(down, uptimes, missing, strict=True))
    ]
    return figure(
        [bars],
        _HEIGHT,
        shapes=[_upright(allowed)],
        annotations=labels,
        xaxis={
            "title": {"text": "Time down (%; dashed: objective)"},
            "range": [0, 1.7 * (down.max(initial=allowed) or 1)],
        },
        yaxis=_rows(groups["label"].tolist()),
    )


def _rows(labels: list[str]) -> Trace:
    cut = [own if len(own) <= _LONGEST_LABEL else f"…{own[1 - _LONGEST_LABEL :]}" for own in labels]
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [literal(label) for label in cut],
        "range": [len(labels) - 0.5, -0.5],
        "automargin": True,
        "zeroline": False,
    }


def _upright(x: float) -> Trace:
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": _DASHED}


def _no_data(row: int) -> Trace:
    return {"x": 0, "xref": "paper", "y": row, "text": "no data", "showarrow": False}
