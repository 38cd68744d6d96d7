"""The main chart, and the stretch of time that the page looks at."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from core.base.wording import is_dated
from core.scaling.replay import Replay
from core.scaling.timeline import Timeline
from dashboard.charts.replay import plot_replay
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import chart
from dashboard.widgets.window import in_seconds, window_scale

_SPAN, _SLIDER, _CHART = "replay:span", "replay:span-slider", "replay-chart"
_SHORTEST_S = 10


class TimeAxis(NamedTuple):
    """A timeline without its samples, for callbacks: Streamlit keeps each until the tab closes."""

    start: int
    length_s: int

    def clock(self, second: int) -> datetime:
        """Without a zone, which widgets would convert to the browser's."""
        return datetime.fromtimestamp(self.start + second, UTC).replace(tzinfo=None)

    def second_of(self, time: datetime) -> int:
        return round(time.replace(tzinfo=UTC).timestamp()) - self.start

    def shown(self) -> tuple[int, int]:
        whole = (0, self.length_s)
        owner, span = st.session_state.get(_SPAN, (None, whole))
        return span if owner == self else whole

    def show(self, first: int, stop: int) -> None:
        first = max(min(first, self.length_s - _SHORTEST_S), 0)
        stop = min(max(stop, first + _SHORTEST_S), self.length_s)
        st.session_state[_SPAN] = self, (first, stop)


def axis_of(timeline: Timeline) -> TimeAxis:
    return TimeAxis(timeline.start, timeline.length_s)


def replay_chart(
    current: Replay, candidate: Replay, check: int, marked: int | None, held_out_from: int | None
) -> None:
    axis = axis_of(current.timeline)

    def zoom_to_selection() -> None:
        for box in st.session_state[_CHART].selection.box:
            ends = pd.to_datetime(list(box["x"]), format="ISO8601")
            axis.show(*sorted(map(axis.second_of, ends)))

    chart(
        plot_replay(current, candidate, check, axis.shown(), marked, held_out_from),
        key=_CHART,
        on_select=zoom_to_selection,
        selection_mode="box",
        tools=False,
        alt="Demand against capacity, the serving count and the metric, over time",
    )


def span_controls(axis: TimeAxis) -> None:
    span, whole = axis.shown(), (0, axis.length_s)
    start, end = axis.start, axis.start + axis.length_s
    scale = window_scale(1000 * start, 1000 * end, not is_dated(start))
    pairs = zip(span, whole, strict=True)
    shown = scale.positions(*(None if s == edge else 1000 * (start + s) for s, edge in pairs))

    def narrow(positions: tuple[Any, Any]) -> None:
        first, stop = in_seconds(scale.ends(positions), start, end)
        axis.show(first - start, stop - start)

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        scale.slider(
            "Time range",
            help="Narrow it, or drag across the chart, to bring back every sample.",
            **mirror(_SLIDER, shown, narrow),
        )
        st.button(
            "Show all",
            icon=":material/zoom_out_map:",
            disabled=span == whole,
            on_click=axis.show,
            args=whole,
        )
