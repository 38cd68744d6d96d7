"""The loaded series: a preview, and how each was read."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from core.base.durations import format_duration
from core.base.model import Ints
from core.base.wording import is_dated, number, span
from core.formats.metrics import zone_of
from core.scaling.coverage import Coverage, coverage
from core.scaling.series import Series
from core.workspace.services import without_series
from dashboard.charts.series_preview import plot_series
from dashboard.session import state
from dashboard.widgets.downloads import csv_button
from dashboard.widgets.page import chart, escape
from dashboard.widgets.tables import show_table
from dashboard.widgets.uploads.metrics import metrics_uploader, zone_form
from dashboard.widgets.uploads.signals import signal_form
from dashboard.widgets.window import Ends, in_seconds, window_scale

_PREVIEW_ROWS = 200
_ROWS_IN_SIGHT = 6
_FIGURES = ("Length", "Step", "Values")

_coverage = lru_cache(maxsize=8)(coverage)
_figure = lru_cache(maxsize=8)(lambda series, *ends: plot_series(series, _coverage(series), *ends))


def show() -> None:
    with st.container():
        metrics_uploader("data-metrics")
    service = state.workspace().service
    if not service.series:
        st.info("No metrics are loaded. Upload them, or fetch them from Prometheus.")
        return
    if partial := dict.fromkeys(f"{s.source}: {w}" for s in service.series for w in s.warnings):
        st.warning("  \n".join(map(escape, partial)), icon=":material/warning:")
    series = _choose(service.series)
    covered = _coverage(series)
    _preview(series, covered)
    show_table(_summary(service.series), "Every loaded series", _FIGURES)
    notes, rows, gaps = st.columns([1.1, 1, 1], gap="medium")
    with notes:
        st.markdown(f"**How {escape(series.source or 'it')} was read**")
        st.markdown("\n".join(f"- {escape(note)}" for note in series.notes) or "As it stands.")
        if zone := zone_of(series):
            label = "Set the time zone" if series.zone_assumed else "Change the time zone"
            with st.popover(label, icon=":material/schedule:"):
                why = f"the times carry no zone, and were read in {zone}."
                zone_form(series.source, why, "data-zone")
    with rows:
        st.markdown("**First rows**")
        first = _time_column("Time", series.times[:_PREVIEW_ROWS], covered)
        # As text, since a rounded value could not be checked against the file.
        first["Value"] = [
            None if np.isnan(value) else f"{value:,.12g}" for value in series.values[:_PREVIEW_ROWS]
        ]
        show_table(pd.DataFrame(first), "The series' first rows", ["Value"], _ROWS_IN_SIGHT)
    with gaps:
        st.markdown("**Gaps, longest first**")
        _show_gaps(covered)
    with st.expander(
        "What the series mean", expanded=service.workload is None or bool(service.on_offer)
    ):
        signal_form()


def _choose(held: Sequence[Series]) -> Series:
    by_name = {one.name: one for one in held}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        name = st.selectbox("Series", list(by_name), key=f"data-series-{hash(tuple(by_name))}")
        series = by_name[name]
        how = "This series as it was read: sorted, in UTC, with plain numbers."
        csv_button("Series", "series", lambda _: _exported(series), how)
        if "metrics" not in state.workspace().sample:
            st.button(
                "Remove series",
                key=f"data-remove-{name}",
                type="tertiary",
                icon=":material/delete:",
                on_click=state.changing("Remove a series", without_series, name),
                help="Take this series out. The others from its file stay.",
            )
    return series


def _preview(series: Series, covered: Coverage) -> None:
    place = st.container()
    ends: Ends = (None, None)
    if covered.start < covered.end:
        scale = window_scale(1000 * covered.start, 1000 * covered.end, not is_dated(covered.start))
        ends = scale.slider(
            "Time range",
            key=f"data-range-{hash(scale)}",
            help="A long series is thinned, with its peaks kept. Narrow this to see every sample.",
        )
    with place:
        figure = _figure(series, *in_seconds(ends, covered.start, covered.end))
        chart(figure, "series-preview", "The chosen series over time, with its gaps")


def _time_column(name: str, seconds: Ints, covered: Coverage) -> dict[str, object]:
    if is_dated(covered.start):
        return {f"{name} (UTC)": seconds.astype("datetime64[s]")}
    return {f"{name} (s)": seconds}


def _exported(series: Series) -> pd.DataFrame:
    times: object = series.times
    if is_dated(series.times[0]):
        times = np.datetime_as_string(series.times.astype("datetime64[s]"), timezone="UTC")
    return pd.DataFrame({"time": times, "value": series.values})


@lru_cache(maxsize=4)
def _summary(held: tuple[Series, ...]) -> pd.DataFrame:
    rows = []
    for series in held:
        covered = coverage(series)
        rows.append(
            {
                "Series": series.name,
                "Unit": series.unit or None,
                "Length": span(covered.end - covered.start),
                "Step": format_duration(round(covered.step_s)),
                "Samples": covered.filled,
                "Empty": covered.empty,
                "Gaps": len(covered.gaps),
                "Values": f"{number(covered.lowest)} to {number(covered.highest)}",
            }
        )
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def _show_gaps(covered: Coverage) -> None:
    if not len(covered.gaps):
        st.caption("None: every step has a value.")
        return
    longest = covered.gaps[:_PREVIEW_ROWS]
    gaps = _time_column("After", longest[:, 0], covered) | {
        "Next value in": [span(int(end - start)) for start, end in longest]
    }
    show_table(pd.DataFrame(gaps), "The series' gaps", ["Next value in"], _ROWS_IN_SIGHT)
