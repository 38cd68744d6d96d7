"""Cost against risk on the training days."""

import math
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go

from core.scaling.changes import differences
from core.scaling.policy import Policy
from core.scaling.scores import Scores
from core.scaling.tuning import verdict
from core.scaling.tuning.result import Point, Tuning
from core.wording import number, percent, plural, span
from dashboard.charts import style

_MARKS = {
    "Current": (style.CURRENT, "diamond", 16),
    verdict.RECOMMENDED: (style.CANDIDATE, "star", 20),
    verdict.SAFEST: (style.INFO, "square-open", 15),
    verdict.CHEAPEST_SAFE: (style.WARNING, "triangle-up-open", 16),
}
_LEAST_SHOWN = 1e-7


def policy_at(tuning: Tuning, trace: int, point: int) -> Policy:
    """The policy behind a point of `plot_frontier`."""
    if trace == 0:
        return tuning.policy_at(tuning.frontier[point])
    return [tuning.baseline, *verdict.offers(tuning).values()][trace - 1].policy


def plot_frontier(tuning: Tuning) -> go.Figure:
    trials = {"Current": tuning.baseline, **verdict.offers(tuning)}
    every: list[Point | Scores] = [*tuning.frontier, *(trial.train for trial in trials.values())]
    risks = [risk for one in every if (risk := one.unserved_fraction)]
    lowest = math.floor(math.log10(max(min(risks, default=1e-3), _LEAST_SHOWN)))
    highest = math.ceil(math.log10(max([*risks, 10.0**lowest])))
    # A log axis has no zero, so "none" gets a line of its own under the rest.
    none = 10 ** (lowest - 0.7)
    price = tuning.world.price
    scale = (price or 1) * verdict.MONTH_S / ((tuning.holdout_start or tuning.end) - tuning.start)

    def trace(name: str, points: Iterable[tuple[Point | Scores, str]], **looks: Any) -> style.Trace:
        points = list(points)
        shares = [one.unserved_fraction for one, _ in points]
        return {
            "type": "scatter",
            "name": name,
            "x": [one.instance_hours * scale for one, _ in points],
            "y": [max(share, _LEAST_SHOWN) if share else none for share in shares],
            "text": [f"<b>{name}</b><br>{_scores(one, scale)}<br>{how}" for one, how in points],
            "hovertemplate": "%{text}<extra></extra>",
            **looks,
        }

    traces = [
        trace(
            "Frontier",
            ((point, _settings(point.settings)) for point in tuning.frontier),
            mode="lines+markers",
            marker={"color": style.NEUTRAL, "size": 7},
            line={"color": style.faded(style.NEUTRAL, 0.5), "width": 1},
        )
    ]
    for name, trial in trials.items():
        colour, symbol, size = _MARKS[name]
        changes = differences(tuning.baseline.policy, trial.policy)
        how = _settings((change.name, change.new) for change in changes)
        marker = {"color": colour, "symbol": symbol, "size": size}
        marker["line"] = {"width": 2 if symbol.endswith("open") else 0}
        traces.append(trace(name, [(trial.train, how)], mode="markers", marker=marker))
    costs = [one.instance_hours for one in every]
    decades = [10.0**power for power in range(lowest, highest + 1)]
    return style.figure(
        traces,
        height=420,
        margin={"l": 8, "r": 8, "t": 60, "b": 8},  # The legend is wide, so it goes below the tools.
        xaxis={
            "title": {"text": f"{'Cost' if price else 'Instance-hours'} in 30 days"},
            **({"type": "log", "dtick": "D2"} if 0 < 8 * min(costs) < max(costs) else {}),
            "tickformat": ",~r",
        },
        yaxis={
            "title": {"text": "Demand unserved"},
            "type": "log",
            "range": [lowest - 1, highest + 0.15],
            "tickvals": [none, *decades],
            "ticktext": ["none", *(f"{number(100 * decade)}%" for decade in decades)],
        },
        hovermode="closest",
        hoverlabel={"align": "left"},
    )


def _scores(one: Point | Scores, scale: float) -> str:
    return (
        f"{number(one.instance_hours * scale)} in 30 days, "
        f"{style.literal(percent(one.unserved_fraction or 0))} unserved<br>"
        f"{span(one.overload_seconds or 0)} overloaded, {plural(one.reversals, 'reversal')}"
    )


def _settings(settings: Iterable[tuple[str, str]]) -> str:
    return "<br>".join(style.literal(f"{name} = {text or 'unset'}") for name, text in settings)
