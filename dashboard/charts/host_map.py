"""Every host as one cell, coloured by how full it is."""

import math

import numpy as np
import plotly.graph_objects as go

from core.model import Floats, Ints
from core.resources.cluster import Cluster
from core.resources.hosts import Attribute
from core.resources.scalar import RESOURCES
from core.resources.usage import fullness, overcommitted
from dashboard.charts.style import DANGER, INFO, NEUTRAL, Trace, faded, figure, literal

MOST_GROUPS, _MOST_ROWS = 48, 12
_SCALE = [[0, faded(INFO, 0.1)], [0.6, faded(INFO, 0.45)], [1, INFO]]


def plot_hosts(cluster: Cluster, resource: str | None, group_by: str) -> go.Figure:
    """Colour by one resource or, with None, by each host's fullest."""
    hosts, used = cluster.require_hosts(), fullness(cluster)
    share = used[:, RESOURCES.index(resource)] if resource else np.fmax.reduce(used, axis=1)
    x, y, x_axis = _cells(share, hosts.attribute(group_by), group_by)
    shape = (int(y.max()) + 1, int(x.max()) + 1)
    shares, names = np.full(shape, np.nan, np.float32), np.full(shape, "", object)
    shares[y, x], names[y, x] = share, [literal(name) for name in hosts.names.tolist()]
    small = shape[1] > MOST_GROUPS
    traces: list[Trace] = [
        {
            "type": "heatmap",
            "z": shares,
            "text": names.tolist(),
            "zmin": 0,
            "zmax": 1,
            "xgap": 0 if small else 3,
            "ygap": 0 if small else 3,
            "colorscale": _SCALE,
            "colorbar": {"title": {"text": "In use"}, "tickformat": ".0%", "thickness": 12},
            "hoverongaps": False,
            "hovertemplate": "%{text}: %{z:.0%}<extra></extra>",
        }
    ]
    for name, marked, symbol, colour in (
        ("Overcommitted", overcommitted(cluster).any(axis=1), "x", DANGER),
        ("Takes no new tasks", ~hosts.eligible, "diamond", NEUTRAL),
    ):
        if marked.any():
            marker = {"symbol": symbol, "color": colour, "size": 6 if small else 14}
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": f"{name}: {marked.sum():,}",
                    "x": x[marked],
                    "y": y[marked],
                    "marker": marker | {"line": {"color": "white", "width": 0 if small else 1}},
                    "showlegend": True,
                    "hoverinfo": "skip",
                }
            )
    plain = {"showgrid": False, "zeroline": False}
    return figure(
        traces,
        min(170 + 22 * shape[0], 420),
        xaxis=plain | {"range": [-0.5, shape[1] - 0.5], "automargin": True, **x_axis},
        yaxis=plain | {"range": [-0.5, shape[0] - 0.5], "visible": False},
    )


def _cells(share: Floats, attribute: Attribute, name: str) -> tuple[Ints, Ints, dict[str, object]]:
    """Give each value of the attribute a block of columns, with its fullest hosts first."""
    size, labels = len(share), [*map(literal, attribute.values), "(none)"]
    groups = np.full(size, len(attribute.values))
    groups[attribute.hosts[::-1]] = attribute.codes[::-1]
    title = f"Hosts by {literal(name)}, fullest first"
    if len(attribute.values) > MOST_GROUPS:
        groups[:], labels, title = 0, [""], f"{size:,} hosts, fullest first"
    present, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    rows = int(counts.max())
    if rows > _MOST_ROWS or len(counts) == 1:
        rows = math.ceil(math.sqrt(size / 4))
    widths = -(-counts // rows)
    gap = int(widths.max() > 1)
    lefts = np.cumsum(widths + gap) - widths - gap
    rank = np.empty(size, dtype=np.int64)
    rank[np.lexsort((-np.nan_to_num(share, nan=-1), groups))] = np.arange(size)
    rank -= (np.cumsum(counts) - counts)[groups]
    axis: dict[str, object] = {
        "title": {"text": title},
        "tickvals": (lefts + (widths - 1) / 2).tolist(),
        "ticktext": [labels[code] for code in present],
    }
    return lefts[groups] + rank // rows, rank % rows, axis
