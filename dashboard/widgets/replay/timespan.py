"""The main chart, and the stretch of time that the page looks at."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import streamlit as st

from core.scaling.replay import Replay
from core.scaling.timeline import Timeline
from dashboard.charts.replay import plot_replay
from dashboard.charts.style import PLOTLY_CONFIG
from dashboard.widgets.replay.mirror import mirror

_SPAN, _SLIDER, _CHART = "replay:span", "replay:span-slider", "replay-chart"
_SHORTEST_S = 60


def clock(timeline: Timeline, second: int) -> datetime:
    """Without a zone, which widgets would convert to the browser's."""
    return datetime.fromtimestamp(timeline.start + second, UTC).replace(tzinfo=None)


def second_of(timeline: Timeline, time: datetime) -> int:
    return round(time.replace(tzinfo=UTC).timestamp()) - timeline.start


def shown_span(timeline: Timeline) -> tuple[int, int]:
    whole = (0, timeline.length_s)
    owner, span = st.session_state.get(_SPAN, (None, whole))
    return span if owner == (timeline.start, timeline.length_s) else whole


def show_span(timeline: Timeline, first: int, stop: int) -> None:
    first = max(min(first, timeline.length_s - _SHORTEST_S), 0)
    stop = min(max(stop, first + _SHORTEST_S), timeline.length_s)
    st.session_state[_SPAN] = (timeline.start, timeline.length_s), (first, stop)


def replay_chart(current: Replay, candidate: Replay, check: int, marked: int | None) -> None:
    timeline = current.timeline

    def zoom_to_selection() -> None:
        for box in st.session_state[_CHART].selection.box:
            ends = pd.to_datetime(list(box["x"]), format="ISO8601")
            show_span(timeline, *sorted(second_of(timeline, end) for end in ends))

    st.plotly_chart(
        plot_replay(current, candidate, check, shown_span(timeline), marked),
        key=_CHART,
        on_select=zoom_to_selection,
        selection_mode="box",
        config=PLOTLY_CONFIG | {"displayModeBar": False},
        alt="Demand against capacity, the serving count and the metric, over time",
    )


def span_controls(timeline: Timeline) -> None:
    first, stop = span = shown_span(timeline)
    row = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    row.slider(
        "Time range",
        clock(timeline, 0),
        clock(timeline, timeline.length_s),
        value=(clock(timeline, 0), clock(timeline, timeline.length_s)),
        step=timedelta(seconds=max(timeline.length_s // 120_000 * 60, 1)),
        format="D MMM HH:mm",
        **mirror(
            _SLIDER,
            (clock(timeline, first), clock(timeline, stop)),
            lambda ends: show_span(timeline, *(second_of(timeline, end) for end in ends)),
        ),
        help="Narrow it, or drag across the chart, to bring back every sample.",
    )
    row.button(
        "Show all",
        icon=":material/zoom_out_map:",
        disabled=span == (0, timeline.length_s),
        on_click=show_span,
        args=(timeline, 0, timeline.length_s),
    )
