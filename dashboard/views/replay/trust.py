"""Can I trust this? The replay of the current policy against what really ran."""

from functools import lru_cache

import streamlit as st

from core.base.durations import format_duration
from core.base.wording import number, percent, told_apart
from core.scaling.calibration import Agreement, agreement, best_fit, recorded_counts
from core.scaling.replay import Replay
from dashboard.charts.replay import plot_recorded
from dashboard.views.replay.fields import change
from dashboard.views.replay.timespan import axis_of
from dashboard.widgets.page import chart

_POOR_FIT = 0.1


def trust(current: Replay) -> None:
    if not (recorded := recorded_counts(current)):
        st.markdown(
            "Load the count that really ran, and this tab shows how closely the replay follows it "
            "and which start-up time and lag fit best. In Prometheus, it is:"
        )
        st.code(current.policy.count_query, language="promql", wrap_lines=True)
        return
    today, best = agreement(current, *recorded), _best_fit(current)
    error, least_error = told_apart(number, today.mean_error, best.mean_error)
    st.markdown(
        f"The replay of the current policy is **{error} instances** from "
        f"the recorded count on average ({percent(today.relative_error)}), and equals it "
        f"{percent(today.exact_share)} of the time."
    )
    if best.mean_error < today.mean_error:
        startup, lag = format_duration(best.startup_s), format_duration(best.lag_s)
        row = st.container(horizontal=True, vertical_alignment="center")
        row.markdown(
            f"A start-up of **{startup}** and a lag of **{lag}** fit best, with an error of "
            f"{least_error} instances.",
            width="content",
        )
        if row.button("Use these"):
            change({"startup": startup, "lag": lag}, "Use the best-fitting start-up and lag")
            st.rerun()
    else:
        st.caption("No other start-up time and lag fit better.")
    if best.relative_error > _POOR_FIT:
        st.warning(
            "Even the best fit is far off. Check the signal's kind, and that this policy was the "
            "one running, with no scaling by hand, during the recording."
        )
    figure = plot_recorded(current, *recorded, *axis_of(current.timeline).shown())
    chart(figure, "recorded-chart", "The recorded count beside the replayed one")


@lru_cache(maxsize=4)
def _best_fit(current: Replay) -> Agreement:
    recorded = recorded_counts(current)
    assert recorded
    return best_fit(current, *recorded)
