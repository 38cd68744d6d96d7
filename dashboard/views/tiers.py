"""Who gets what share?"""

import streamlit as st

from core.tiers import reasons
from core.tiers.compare import compared, most_notable
from core.tiers.demand import homes_in
from dashboard import state
from dashboard.charts.tiers import MOST_BUCKETS, plot_shares, plot_usage
from dashboard.widgets.cluster_upload import allocations_uploader
from dashboard.widgets.own_data import own_data
from dashboard.widgets.page import answer, chart, escape, tabs, title
from dashboard.widgets.tiers import detail, editor, results
from dashboard.widgets.tiers.upload import tiers_uploader

title("Tiers", "Who gets what share?", "allocations", "tiers")
cluster, plan = state.workspace().cluster, results.plan()
allocations = cluster.allocations if cluster else None
own_data("allocations and tiers", allocations_uploader, tiers_uploader, needed=not allocations)
current, candidate = (
    results.admit(
        config, results.demand_of(allocations, homes_in(config) if plan.follow_guarantees else ())
    )
    for config in (plan.current, plan.candidate)
)
buckets = compared(current, candidate)

with st.sidebar:
    editor.controls(plan)

answer(
    reasons.headline(current, candidate)
    if allocations
    else "Load allocations to see who gets what."
)
if not (allocations or plan.current or plan.candidate):
    st.stop()
with st.container():
    if plan.candidate is None and allocations:
        editor.offer_draft(candidate.demand)
    if len(shown := most_notable(buckets, MOST_BUCKETS)):
        left, right = st.columns([3, 2])
        with left:
            chart(plot_usage(shown, plan.resource), "usage", "Usage against guarantee, by bucket")
        with right:
            chart(plot_shares(shown), "shares", "Current and candidate dominant shares")
    if len(shown) < len(buckets):
        st.caption(
            f"{len(shown)} of {len(buckets):,} buckets: those edited, then the most refused."
        )
editor.editor(plan, buckets)
detail.show_downloads(plan.candidate, candidate)

with st.container():
    warnings = reasons.warnings(candidate)
    if strays := reasons.misplaced(candidate):
        warnings.append(
            f"The tasks of {reasons.names_text(strays)} are not in the tier that guarantees them. "
            "To move them there, turn on Tasks follow their guarantee."
        )
    if warnings:
        st.warning("  \n".join(map(escape, warnings)), icon=":material/warning:")

tabs(
    "tiers-tab",
    {
        "Queue": lambda: detail.show_queue(current, candidate),
        "Idle guarantees": lambda: detail.show_reserves(candidate),
        "Suggest a guarantee": lambda: detail.show_suggestion(plan.candidate, candidate),
    },
)
