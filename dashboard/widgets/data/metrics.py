"""The loaded series: a preview, and how each was read."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from core.durations import format_duration
from core.formats.csv_export import write_csv
from core.model import Ints
from core.scaling.coverage import Coverage, coverage
from core.scaling.series import EARLIEST_EPOCH_S, Series
from core.wording import number, span
from dashboard import state
from dashboard.charts.series_preview import plot_series
from dashboard.widgets.metrics_upload import metrics_uploader, zone_form
from dashboard.widgets.page import chart, escape
from dashboard.widgets.signals import signal_form

_PREVIEW_ROWS = 200
_TABLE_HEIGHT = 248
_WIDEST_NAME_PX = 290

_coverage = lru_cache(maxsize=8)(coverage)
_figure = lru_cache(maxsize=8)(lambda series: plot_series(series, _coverage(series)))


def show() -> None:
    with st.container():
        metrics_uploader("data-metrics")
    service = state.workspace().service
    if not service.series:
        st.info("No metrics are loaded. Upload them, or fetch them from Prometheus.")
        return
    series = _choose(service.series)
    covered = _coverage(series)
    chart(_figure(series), "series-preview", alt="The chosen series over time, with its gaps")
    _show_summary(service.series)
    notes, rows, gaps = st.columns([1.1, 1, 1], gap="medium")
    with notes:
        st.markdown(f"**How {escape(series.source or 'it')} was read**")
        st.markdown("\n".join(f"- {escape(note)}" for note in series.notes) or "As it stands.")
        if series.zone_assumed:
            with st.popover("Set the time zone", icon=":material/schedule:"):
                zone_form(series.source, "the times carry no zone.", "data-zone")
    with rows:
        st.markdown("**First rows**")
        first = _frame(series, _PREVIEW_ROWS)
        st.dataframe(first, hide_index=True, height=_TABLE_HEIGHT, placeholder="empty")
    with gaps:
        st.markdown("**Gaps, longest first**")
        _show_gaps(covered)
    with st.expander("What the series mean", expanded=service.workload is None):
        signal_form()


def _choose(held: Sequence[Series]) -> Series:
    by_name = {one.name: one for one in held}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Series",
            list(by_name),
            key=f"data-series-{hash(tuple(by_name))}",
            label_visibility="collapsed",
        )
        series = by_name[name]
        st.download_button(
            "Series as CSV",
            lambda: write_csv(_frame(series)),
            "series.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            help="This series as it was read: sorted, in UTC, with plain numbers.",
        )
        if "metrics" not in state.workspace().sample:
            st.button(
                "Remove series",
                icon=":material/delete:",
                on_click=_remove,
                args=(name,),
                help="Take this series out. The others from its file stay.",
            )
    return series


def _remove(name: str) -> None:
    held = state.workspace()
    state.keep(held.with_series(tuple(one for one in held.service.series if one.name != name)))


def _times(seconds: Ints, dated: bool) -> object:
    if not dated:
        return seconds
    return np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC")


def _frame(series: Series, rows: int | None = None) -> pd.DataFrame:
    times = _times(series.times[:rows], series.times[0] >= EARLIEST_EPOCH_S)
    return pd.DataFrame({"time": times, "value": series.values[:rows]})


def _show_summary(held: tuple[Series, ...]) -> None:
    longest = max(len(one.name) for one in held)
    names = st.column_config.Column(width=min(_WIDEST_NAME_PX, 40 + 7 * longest))
    narrow = dict.fromkeys(("Step", "Empty", "Gaps"), st.column_config.Column(width=56))
    st.dataframe(_summary(held), hide_index=True, column_config={"Series": names, **narrow})


@lru_cache(maxsize=4)
def _summary(held: tuple[Series, ...]) -> pd.DataFrame:
    rows = []
    for series in held:
        covered = coverage(series)
        rows.append(
            {
                "Series": series.name,
                "Unit": series.unit or "–",
                "Length": span(covered.end - covered.start),
                "Step": format_duration(round(covered.step_s)),
                "Samples": f"{covered.filled:,}",
                "Empty": f"{covered.empty:,}",
                "Gaps": f"{len(covered.gaps):,}",
                "Values": f"{number(covered.lowest)} to {number(covered.highest)}",
            }
        )
    return pd.DataFrame(rows)


def _show_gaps(covered: Coverage) -> None:
    if not len(covered.gaps):
        st.caption("None: every step has a value.")
        return
    longest = covered.gaps[:_PREVIEW_ROWS]
    gaps = {
        "after": _times(longest[:, 0], covered.start >= EARLIEST_EPOCH_S),
        "next value in": [span(int(end - start)) for start, end in longest],
    }
    st.dataframe(
        pd.DataFrame(gaps), hide_index=True, height=_TABLE_HEIGHT if len(longest) > 6 else "content"
    )
