"""How much of each resource is used, and how much of what is free is stranded."""

from collections.abc import Sequence

from core.base.wording import percent, plural
from core.resources.amounts import RESOURCE_LABELS, RESOURCE_NAMES, amount
from core.resources.scalar import RESOURCES
from core.resources.usage import Stranded, Usage, stranded_totals
from dashboard.charts.colours import CATEGORIES, INFO, NEUTRAL, WARNING, faded
from dashboard.charts.style import Figure, Trace, still_figure

_PATTERNS = dict(zip(RESOURCES, ("", "\\", ".", "x"), strict=True))


def plot_usage(totals: Sequence[Usage]) -> Figure:
    wholes = [
        max(total.capacity, total.used + total.revocable + total.unavailable + total.free)
        for total in totals
    ]
    labels = list(map(_usage_label, totals, wholes))
    markers = {
        "used": {"color": INFO},
        "revocable": {"color": WARNING, "pattern": {"shape": "/", "solidity": 0.7}},
        "unavailable": {"color": NEUTRAL, "pattern": {"shape": "x", "solidity": 0.4}},
        "free": {"color": faded(NEUTRAL, 0.25)},
    }
    traces: list[Trace] = []
    for part, marker in markers.items():
        values = [getattr(total, part) for total in totals]
        shares = [value / whole for value, whole in zip(values, wholes, strict=True)]
        if any(values):
            hover = [amount(total.resource, getattr(total, part)) for total in totals]
            traces.append(_bar(part.capitalize(), shares, labels, marker) | {"customdata": hover})
    return _stacked(traces, labels, "Share of the cluster", 340, range=[0, 1.05], dtick=0.25)


def _usage_label(total: Usage, whole: float) -> str:
    name = RESOURCE_LABELS[total.resource]
    if not total.capacity:
        return f"<b>{name}: none on hosts</b><br>{amount(total.resource, whole)} held"
    used = percent(total.used / total.capacity)
    return f"<b>{name}: {used} used</b><br>{amount(total.resource, total.free)} free"


def plot_stranded(parts: Sequence[Stranded], totals: Sequence[Usage]) -> Figure:
    capacity = {total.resource: total.capacity for total in totals}
    labels = {
        name: f"<b>{RESOURCE_LABELS[name]}</b><br>{amount(name, total)}"
        for name, total in stranded_totals(parts).items()
    }
    traces: list[Trace] = []
    # The first two colours mean used and revocable, in the chart above this one.
    for short_of, colour in zip(RESOURCES, CATEGORIES[-len(RESOURCES) :], strict=False):
        if alike := [part for part in parts if part.short_of == short_of]:
            bar = _bar(
                f"On hosts short of {RESOURCE_NAMES[short_of]}",
                [part.amount / capacity[part.resource] for part in alike],
                [labels[part.resource] for part in alike],
                {"color": colour, "pattern": {"shape": _PATTERNS[short_of], "solidity": 0.7}},
            )
            hover = [f"{amount(p.resource, p.amount)} on {plural(p.hosts, 'host')}" for p in alike]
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
) -> Figure:
    return still_figure(
        traces,
        height,
        barmode="stack",
        bargap=0.4,
        showlegend=True,
        xaxis={"title": {"text": title}, "tickformat": ".3~%", **axis},
        yaxis={"autorange": "reversed", "categoryarray": labels},
    )
