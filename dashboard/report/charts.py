"""The dashboard's charts, cut down and sized for paper."""

import json
from typing import NamedTuple

from plotly.io import to_json

from core.base.wording import moment
from core.decision.judge import Decision
from core.impact.assess import Impact
from core.scaling.overload import telling_moment
from dashboard.charts.colours import INFO, faded
from dashboard.charts.impact import plot_counts
from dashboard.charts.replay import plot_replay
from dashboard.charts.style import Figure
from dashboard.charts.time import dates

_WIDTH = 840
_CLOSE_UP_S = 8 * 3600
_MOST_SIGNALS = 4


class Chart(NamedTuple):
    title: str
    caption: str
    figure: Figure


def load_charts(decision: Decision) -> list[Chart]:
    """The whole recording for each signal, then the hours that were hardest for each policy."""
    timeline, checks = decision.current.timeline, decision.candidate.policy.checks
    signals = timeline.workload.signals
    readers = {timeline.workload.index_for(check): at for at, check in enumerate(checks)}
    shown = sorted(readers, key=lambda index: signals[index].capacity is None)[:_MOST_SIGNALS]
    charts = []
    for index in shown:
        figure = _load(decision, readers[index], None)
        if decision.held_out and decision.cut is not None:
            _mark_held_out(
                figure, timeline.start + decision.cut, timeline.start + timeline.length_s
            )
        caption = "Grey is the demand. The lower panel counts the instances that serve it."
        if signals[index].capacity:
            caption = (
                "Grey is the demand, and a line is what a policy’s instances could carry. Space "
                "between them is paid for and unused; grey above a line is overload. The lower "
                "panel counts the instances."
            )
        name = f": {signals[index].name}" * (len(shown) > 1)
        charts.append(Chart(f"The whole recording{name}", caption, figure))
    if timeline.length_s < 3 * _CLOSE_UP_S:
        return charts
    drawn: list[int] = []
    for name, result in (("current policy", decision.current), ("candidate", decision.candidate)):
        second = telling_moment(result, 0, timeline.length_s)
        is_new = all(abs(second - other) > _CLOSE_UP_S // 2 for other in drawn)
        if is_new and result.scores.overload_seconds:
            drawn.append(second)
            first = min(max(second - _CLOSE_UP_S // 2, 0), timeline.length_s - _CLOSE_UP_S)
            figure = _load(decision, readers[shown[0]], (first, first + _CLOSE_UP_S))
            caption = f"The hours around {moment(timeline.start + second)}."
            charts.append(Chart(f"The {name}’s longest overload", caption, figure))
    return charts


def room_chart(impact: Impact) -> Chart:
    caption = "A policy gets no more instances than the lower of the room and what the tier admits."
    if not (impact.fit or impact.standing):
        return Chart("Instances asked for", "No limit is known.", _paper(plot_counts(impact)))
    return Chart("Instances asked for, against the limits", caption, _paper(plot_counts(impact)))


def _load(decision: Decision, check: int, span: tuple[int, int] | None) -> Figure:
    """Without the third panel, which explains a policy to those who tune it."""
    figure = _paper(plot_replay(decision.current, decision.candidate, check, span))
    figure["data"] = [trace for trace in figure["data"] if trace.get("yaxis") != "y3"]
    layout = figure["layout"]
    del layout["yaxis3"]
    layout["xaxis"]["anchor"] = "y2"
    layout["yaxis"]["domain"], layout["yaxis2"]["domain"] = [0.38, 1], [0, 0.31]
    layout |= {"height": 390, "dragmode": "zoom"}
    for axis in ("yaxis", "yaxis2"):
        layout[axis]["title"]["standoff"] = 12
    layout["margin"] |= {"l": 100, "t": 36, "b": 60, "r": 24}
    return figure


def _mark_held_out(figure: Figure, first: int, stop: int) -> None:
    x0, x1 = dates([first, stop])
    figure["layout"]["shapes"] = [
        {"type": "rect", "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}
        | {"layer": "below", "fillcolor": faded(INFO, 0.08), "line": {"width": 0}}
    ]
    figure["layout"]["annotations"] = [
        {"text": "Held-out days", "x": x1, "xanchor": "right", "showarrow": False}
        | {"yref": "paper", "y": 1, "yanchor": "bottom"}
    ]


def _paper(drawn: Figure) -> Figure:
    # A fixed width: a browser prints before a responsive chart has redrawn.
    figure: Figure = json.loads(to_json(drawn, validate=False))
    axis = {"gridcolor": "#e8ecea", "zerolinecolor": "#c9d1ce", "ticklabelstandoff": 4}
    figure["layout"] |= {
        "width": _WIDTH,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#3b4745"},
        "template": {"layout": {"xaxis": axis, "yaxis": axis}},
    }
    return figure
