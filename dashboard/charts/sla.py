"""Task sizes against the bucket edges, and waits and uptime against the objective."""

from typing import Any

import numpy as np
import pandas as pd

from core.base.model import Floats
from core.base.wording import number
from core.resources.amounts import amount
from core.sla.groups import SIZES, Dimension, Histogram
from core.sla.inputs import Bounds, Objective, Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.summary import MISSES, NO_DATA, exact_wait, rounded_uptime, rounded_wait
from dashboard.charts.colours import DANGER, INFO, NEUTRAL, WARNING, faded
from dashboard.charts.style import (
    Figure,
    Trace,
    dots,
    lines,
    row_bars,
    still_figure,
    tick_labels,
    titled,
    upright,
)

_LONGEST_LABEL = 26
_TIME_TICKS = {0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h"}
_TIME_TICKS |= {36000: "10 h", 604800: "7 days"}
_ABOVE: Trace = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
_DASHED = {"color": NEUTRAL, "dash": "dash", "width": 1.5}


def plot_sizes(sizes: Histogram, dimension: Dimension, bounds: Bounds) -> Figure:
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
    at_edges = [x for edge in edges.tolist() for x in (edge, edge, None)]
    dashes = lines("Edges", at_edges, [0, top, None] * len(edges), line=_DASHED, hoverinfo="skip")
    fences = np.concatenate([low[:1], edges, high[-1:]])
    # Narrow buckets would have their names collide, so those alternate between two lines.
    crowded = np.diff(fences).min() < (fences[-1] - fences[0]) / 10
    names = [
        _ABOVE | {"x": x, "text": size, "yshift": 14 * (crowded and place % 2)}
        for place, (size, x) in enumerate(zip(SIZES, (fences[1:] + fences[:-1]) / 2, strict=True))
    ]
    zeros = "; first bar includes 0" if sizes.zeros else ""
    return _figure(
        [bars, dashes],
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


def plot_bucket_totals(table: pd.DataFrame, dimension: Dimension) -> Figure:
    totals = table[dimension.column].to_numpy()
    texts = [amount(dimension.resource, total) for total in totals.tolist()]
    bars = _bars(dimension.label, totals, INFO)
    title = f"{dimension.label} asked for in all ({dimension.unit})"
    return _figure(
        [bars | {"text": texts, "textposition": "outside", "hoverinfo": "skip"}],
        xaxis=titled(title, range=[0, 1.3 * (totals.max() or 1)]),
        yaxis=_rows(table["size"].tolist()) | {"showgrid": False},
    )


def plot_waits(groups: pd.DataFrame, target: Target, objective: Objective) -> Figure:
    """Aurora's median, with the slow tail and the unfinished waits that it hides."""
    kinds = (
        ("median_s", "Median", INFO, "circle", 13),
        ("p90_s", "90th percentile", WARNING, "diamond", 10),
        ("waited_s", "Longest still waiting", DANGER, "x", 10),
    )
    seconds = groups[[kind[0] for kind in kinds]].to_numpy()
    # A wait that began as the window ended is no reason to stretch the axis.
    ended = seconds[:, :2]
    least = 0.1 if ((ended > 0) & (ended < 1)).any() else 1
    ticks = {at: text for at, text in _TIME_TICKS.items() if at >= least}
    if (seconds < least).any():
        ticks[least] = f"≤ {ticks[least]}"
    traces: list[Trace] = [
        dots(
            name,
            seconds[:, place].clip(min=least),
            np.arange(len(groups)),
            marker={"color": colour, "symbol": symbol, "size": size},
            hovertext=[rounded_wait(wait, objective.wait_s) for wait in seconds[:, place]],
            hovertemplate="%{hovertext}",
        )
        for place, (_, name, colour, symbol, size) in enumerate(kinds)
        if not np.isnan(seconds[:, place]).all()
    ]
    limit = max(objective.wait_s, least)
    shown = np.log10(np.append(seconds[~np.isnan(seconds)], limit).clip(min=least))
    rows = np.flatnonzero(np.isnan(seconds).all(axis=1))
    goal = _goal(float(np.log10(limit)), exact_wait(objective.wait_s))
    return _figure(
        traces,
        shapes=[upright(limit, NEUTRAL)],
        showlegend=True,
        annotations=[goal, *map(_no_data, rows.tolist())],
        xaxis={
            "title": {"text": f"Wait to {target} (log scale)"},
            "type": "log",
            "range": [shown.min() - 0.5, shown.max() + 0.5],
            "tickvals": list(ticks),
            "ticktext": list(ticks.values()),
            "showgrid": True,
        },
        yaxis=_rows(groups["label"].tolist()),
    )


def plot_uptime(groups: pd.DataFrame, objective: Objective) -> Figure:
    """Uptimes all lie near 100%, so the bars show what is missing from it."""
    uptimes, missing = groups[PLATFORM_UPTIME].to_numpy(), groups["uptime_verdict"] == MISSES
    down, allowed = np.nan_to_num(100 - uptimes), 100 - objective.uptime_percent
    bars = _bars("Downtime", down, [DANGER if miss else INFO for miss in missing])
    # Room for the longest bar's label.
    reach = 1.7 * (down.max(initial=allowed) or 1)
    texts = [rounded_uptime(uptime, objective.uptime_percent) for uptime in uptimes]
    labels = [
        {"x": max(x, allowed), "y": row, "xanchor": "left", "xshift": 4, "showarrow": False}
        | {"text": text + " up" * (text != NO_DATA) + ", misses" * miss}
        for row, (x, text, miss) in enumerate(zip(down, texts, missing, strict=True))
    ]
    return _figure(
        [bars | {"hoverinfo": "x"}],
        shapes=[upright(allowed, NEUTRAL)],
        annotations=[
            _goal(allowed, f"{number(objective.uptime_percent, 12)}% up", "left"),
            *labels,
        ],
        xaxis=titled("Share of time down", ticksuffix="%", range=[0, reach])
        | ({"tickvals": [0, 50, 100]} if reach > 100 else {}),
        yaxis=_rows(groups["label"].tolist()) | {"showgrid": False},
    )


def _figure(traces: list[Trace], **layout: Any) -> Figure:
    return still_figure(traces, 400, margin={"l": 8, "r": 8, "t": 56, "b": 8}, **layout)


def _bars(name: str, values: Floats, colour: str | list[str]) -> Trace:
    return row_bars(name, values, np.arange(len(values)), width=0.6, marker={"color": colour})


def _rows(labels: list[str]) -> Trace:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": tick_labels(labels, _LONGEST_LABEL),
        "range": [len(labels) - 0.5, -0.5],
        "zeroline": False,
    }


def _goal(x: float, objective: str, anchor: str = "auto") -> Trace:
    """Name the dashed line, from above."""
    return _ABOVE | {"x": x, "xanchor": anchor, "text": f"Objective: {objective}"}


def _no_data(row: int) -> Trace:
    return {"x": 0, "xref": "paper", "y": row, "text": NO_DATA, "showarrow": False}
