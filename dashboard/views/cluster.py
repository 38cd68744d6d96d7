"""Does it fit? Use per resource and host, room for more, spread, and what binds."""

from functools import partial

import streamlit as st

from core.resources.cluster import Cluster
from core.resources.fit import fit_job
from core.wording import plural
from dashboard import state
from dashboard.widgets import cluster_detail as detail
from dashboard.widgets.cluster_upload import cluster_uploader
from dashboard.widgets.own_data import own_data
from dashboard.widgets.page import answer, answering, tabs, title
from dashboard.widgets.what_if import what_if_controls

title("Cluster", "Does it fit?", "hosts", "allocations")
workspace = state.workspace()
cluster = workspace.cluster or Cluster()
own_data("hosts and allocations", cluster_uploader, needed=not cluster.hosts)

fit = None
if cluster.hosts:
    with st.sidebar:
        choices = what_if_controls(cluster, workspace.cluster_choices)
    state.keep(workspace.replace(cluster_choices=choices))
    with st.container(), answering("What fits cannot be worked out yet."):
        fit = fit_job(cluster, choices)
        detail.show_answer(fit, choices)
elif cluster.allocations:
    answer(f"Add hosts to see what fits beside {plural(len(cluster.tasks.frame), 'allocation')}.")
else:
    answer("Load hosts and allocations to see what fits.")

if fit is None:
    if cluster.hosts or cluster.allocations:
        detail.show_usage(cluster)
    st.stop()

spread, resources = st.columns([5, 4], gap="medium")
with spread:
    detail.show_spread(fit)
with resources:
    detail.show_usage(cluster)

tabs(
    "cluster-tab",
    {
        "Hosts": partial(detail.show_hosts, fit),
        "Stranded capacity": partial(detail.show_stranded, fit),
        "After a failure": partial(detail.show_losses, fit, choices),
        "Why not this host?": partial(detail.show_why_not, fit),
    },
)
