"""Who gets what share?"""

import streamlit as st

from core.tiers import reasons
from core.tiers.compare import compared, most_notable
from core.tiers.demand import homes_in
from dashboard import state
from dashboard.charts.tiers import MOST_BUCKETS, plot_shares, plot_usage
from dashboard.widgets.cluster_upload import cluster_uploader
from dashboard.widgets.page import answer, chart, escape, title
from dashboard.widgets.tiers import detail, editor, results
from dashboard.widgets.tiers.upload import tiers_uploader

title("Tiers", "Who gets what share?", "allocations", "tiers")
cluster, plan = state.workspace().cluster, results.plan()
allocations = cluster.allocations if cluster else None
current, candidate = (
    results.admit(
        config, results.demand_of(allocations, homes_in(config) if plan.follow_guarantees else ())
    )
    for config in (plan.current, plan.candidate)
)
buckets = compared(current, candidate)

with st.sidebar:
    editor.controls(plan)

answer(reasons.headline(current, candidate) if allocations else "Load allocations to see a queue.")
with st.container():
    if plan.candidate is None:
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

with st.container():
    warnings = reasons.warnings(candidate)
    if strays := reasons.misplaced(candidate):
        warnings.append(
            f"The tasks of {reasons.names_text(strays)} are not in the tier that guarantees them. "
            "To move them there, turn on Tasks follow their guarantee."
        )
    if warnings:
        st.warning("  \n".join(map(escape, warnings)), icon=":material/warning:")

queue, reserves, suggestion, export, load = st.tabs(
    ["Queue", "Idle guarantees", "Suggest a guarantee", "Export", "Load your own"],
    key="tiers-tab",
    on_change="rerun",
)
if queue.open:
    with queue:
        detail.show_queue(current, candidate)
if reserves.open:
    with reserves:
        detail.show_reserves(candidate)
if suggestion.open:
    with suggestion:
        detail.show_suggestion(plan.candidate, candidate)
if export.open:
    with export:
        detail.show_downloads(plan.candidate, candidate)
if load.open:
    with load:
        cluster_uploader("tiers-cluster")
        tiers_uploader("tiers-upload")
