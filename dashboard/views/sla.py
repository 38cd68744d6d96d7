"""Who waits, and who is down?"""

import streamlit as st

from core.resources.cluster import Cluster
from core.sla.groups import DIMENSIONS
from core.sla.sizes import size_table
from dashboard import state
from dashboard.widgets.cluster_upload import allocations_uploader
from dashboard.widgets.own_data import own_data
from dashboard.widgets.page import answer, escape, refusals, title
from dashboard.widgets.sla import controls, detail, overview, results
from dashboard.widgets.sla.upload import events_uploader

title("SLA", "Who waits, and who is down?", "allocations", "events")
workspace = state.workspace()
allocations, choices = (workspace.cluster or Cluster()).tasks, workspace.sla_choices
own_data(
    "allocations and events", allocations_uploader, events_uploader, needed=allocations.frame.empty
)
if allocations.frame.empty:
    answer("Load allocations to see who waits and who is down.")
    st.stop()

history, found = None, None
with st.container(), refusals():
    if workspace.events:
        history = results.join(allocations, workspace.events)
        timings = results.measure(history, history.window(choices.start_ms, choices.end_ms))
        found = overview.measured(timings, choices)

with st.sidebar:
    choices = controls.size_controls(choices, has_events=found is not None)
    if history:
        controls.window_control(choices, history)
    if found:
        controls.objective_controls(choices, list(found.timings.waits), found.target)

tasks = results.counted_tasks(allocations, choices.count_ended)
with st.container():
    overview.show_overview(tasks, found, choices)
    if not workspace.events:
        st.info(
            "Events would add how long each size of task waits, and which jobs are down. "
            "Upload a table of id, status and time at the top of this page.",
            icon=":material/info:",
        )

groups, sizes, export = st.tabs(
    ["Waits and uptime", "Size buckets", "Export"],
    key="sla-tab",
    on_change="rerun",
)
if groups.open:
    with groups:
        if found:
            detail.show_groups(found.groups, found.timings, choices)
            st.caption("  \n".join(map(escape, found.timings.notes)))
        else:
            st.caption("No data: waits and uptime come from events.")
if sizes.open:
    with sizes:
        chosen = DIMENSIONS.get(choices.grouping)
        for dimension in [chosen] if chosen else DIMENSIONS.values():
            st.markdown(f"**By {dimension.label}**")
            detail.show_sizes(size_table(tasks, dimension, choices.edges))
if export.open:
    with export:
        detail.show_downloads(allocations, found.timings if found else None, choices.edges)
