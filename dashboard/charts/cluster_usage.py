"""How much of each resource is used, and how much of what is free is stranded."""

from collections.abc import Sequence

import plotly.graph_objects as go

from core.resources.explain import RESOURCE_LABELS, RESOURCE_NAMES, amount
from core.resources.scalar import RESOURCES
from core.resources.usage import Stranded, Usage
from core.wording import percent, plural
from dashboard.charts.style import CATEGORIES, INFO, NEUTRAL, WARNING, Trace, faded, figure

STACKED_LEGEND = {
    "orientation": "h",
    "x": 0,
    "y": 1.01,
    "yanchor": "bottom",
    "traceorder": "normal",
}
_PATTERNS = dict(zip(RESOURCES, ("", "/", ".", "x"), strict=True))


def plot_usage(totals: Sequence[Usage]) -> go.Figure:
    wholes = [max(own.capacity, own.used + own.revocable + own.free) for own in totals]
    labels = [
        f"<b>{RESOURCE_LABELS[own.resource]}</b><br>{amount(own.resource, own.free)} free"
        if own.capacity
        else f"<b>{RESOURCE_LABELS[own.resource]}</b><br>{amount(own.resource, whole)} held"
        for own, whole in zip(totals, wholes, strict=True)
    ]
    markers = {
        "used": {"color": INFO},
        "revocable": {"color": WARNING, "pattern": {"shape": "/", "solidity": 0.7}},
        "free": {"color": faded(NEUTRAL, 0.25)},
    }
    traces: list[Trace] = []
    for part, marker in markers.items():
        values = [getattr(own, part) for own in totals]
        shares = [value / whole for value, whole in zip(values, wholes, strict=True)]
        if any(values):
            traces.append(
                {
                    **_bar(part.capitalize(), shares, labels, marker),
                    "text": [percent(s) if part == "used" and s > 0.2 else "" for s in shares],
                    "textfont": {"color": "white"},
                    "textangle": 0,
                    "customdata": [amount(o.resource, getattr(o, part)) for o in totals],
                }
            )
    return _stacked(traces, labels, "Share of the cluster", 340, range=[0, 1.05], dtick=0.25)


def plot_stranded(parts: Sequence[Stranded], totals: Sequence[Usage]) -> go.Figure:
    capacity = {own.resource: own.capacity for own in totals}
    lost = {name: sum(own.amount for own in parts if own.resource == name) for name in RESOURCES}
    labels = {
        name: f"<b>{RESOURCE_LABELS[name]}</b><br>{amount(name, total)}"
        for name, total in lost.items()
        if total
    }
    traces: list[Trace] = []
    for short_of, colour in zip(RESOURCES, CATEGORIES, strict=False):
        if own := [part for part in parts if part.short_of == short_of]:
            bar = _bar(
                f"On hosts short of {RESOURCE_NAMES[short_of]}",
                [part.amount / capacity[part.resource] for part in own],
                [labels[part.resource] for part in own],
                {"color": colour, "pattern": {"shape": _PATTERNS[short_of], "solidity": 0.7}},
            )
            hover = [f"{amount(p.resource, p.amount)} on {plural(p.hosts, 'host')}" for p in own]
            traces.append(bar | {"customdata": hover})
    height = 110 + 55 * len(labels)
    return _stacked(traces, list(labels.values()), "Stranded share of the cluster", height)


def _bar(name: str, shares: list[float], labels: list[str], marker: object) -> Trace:
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "x": shares,
        "y": labels,
        "marker": marker,
        "hovertemplate": "%{customdata} (%{x:.1%})",
    }


def _stacked(
    traces: list[Trace], labels: list[str], title: str, height: int, **axis: object
) -> go.Figure:
    return figure(
        traces,
        height,
        barmode="stack",
        bargap=0.4,
        showlegend=True,
        legend=STACKED_LEGEND,
        xaxis={"title": {"text": title}, "tickformat": ".3~%", **axis},
        yaxis={"autorange": "reversed", "automargin": True, "categoryarray": labels},
    )
