"""Fetch a cluster and its scaling policies from Nomad."""

from typing import NamedTuple

import streamlit as st

from core.base.wording import plural
from core.formats.cluster.files import Document, read_cluster
from core.formats.events import events_in
from core.formats.policies import read_policy
from core.resources.cluster import Cluster
from core.scaling.policy import PolicySource
from core.workspace.cluster_changes import own_cluster, with_cluster
from dashboard.session import state
from dashboard.sources.endpoints import NOMAD, Endpoint
from dashboard.sources.nomad import ALL_NAMESPACES, Snapshot, fetch_snapshot, policy_file
from dashboard.views.data.live import connected, endpoint_fields
from dashboard.widgets.page import escape, refusals
from dashboard.widgets.uploads.policy import keep_policy

_FETCHED = "nomad-fetched"
_SOURCE = "Nomad"


class _Fetched(NamedTuple):
    summary: str
    notes: list[str]
    policies: dict[str, bytes]


def from_nomad() -> None:
    where = endpoint_fields(NOMAD)
    if where is None:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        namespace = st.text_input(
            "Namespace",
            placeholder="all",
            key="nomad-namespace",
            persist_state="session",
            help="Narrows the jobs and policies. Allocations always come from every namespace, "
            "since all of them take up room.",
        )
        asked = st.button("Fetch", type="primary", icon=":material/cloud_download:")
    st.caption(
        "Nodes, allocations and placement rules replace the loaded cluster. A token needs `read` "
        "on nodes and on each namespace. No job's environment, config or templates are kept."
    )
    if asked:
        with refusals():
            st.session_state[_FETCHED] = _fetch(where(), namespace.strip() or ALL_NAMESPACES)
            st.rerun()
    elif fetched := st.session_state.get(_FETCHED):
        st.success(escape(fetched.summary), icon=":material/check:")
        for note in fetched.notes:
            st.warning(escape(note), icon=":material/visibility_off:")
        if fetched.policies:
            _offer_policies(fetched.policies)


def _fetch(where: Endpoint, namespace: str) -> _Fetched:
    with connected(where) as (connection, progress):
        snapshot = fetch_snapshot(connection, namespace, progress)
    if snapshot.nodes or snapshot.allocations:
        _keep_cluster(snapshot)
    summary = (
        f"Fetched {plural(len(snapshot.nodes), 'node')}, "
        f"{plural(len(snapshot.allocations), 'allocation')}, {plural(len(snapshot.jobs), 'job')} "
        f"and {plural(len(snapshot.policies), 'scaling policy', 'scaling policies')} "
        f"from {where.described}."
    )
    return _Fetched(summary, snapshot.notes, dict(sorted(map(policy_file, snapshot.policies))))


def _keep_cluster(snapshot: Snapshot) -> None:
    nodes, allocations, jobs = (
        [Document(_SOURCE, items)] if items else []
        for items in (snapshot.nodes, snapshot.allocations, snapshot.jobs)
    )
    cluster = read_cluster(nodes, allocations, jobs)
    if tasks := cluster.allocations:
        # What may be missing must stay in sight wherever the cluster is used.
        cluster = cluster.replace(allocations=tasks.replace(notes=(*tasks.notes, *snapshot.notes)))
    events = events_in(allocations, tasks) if tasks else None
    held = state.workspace()
    replaces = own_cluster(held) != Cluster()
    name = "Replace the cluster with Nomad’s" if replaces else "Fetch Nomad’s cluster"
    state.change(name, with_cluster(held, cluster, events))


def _offer_policies(policies: dict[str, bytes]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Scaling policy", list(policies), help="Each is named namespace/job/group."
        )
        in_use = state.workspace().service.source.content == policies[name]
        asked = st.button(
            "Use this policy",
            type="primary",
            disabled=in_use,
            help="It becomes a service of its own, or brings that service up to date.",
        )
    if in_use:
        st.caption("This policy is in use. Fetch from Prometheus now offers its queries.")
    if asked:
        with refusals():
            source = PolicySource(
                file_name=f"{name.replace('/', '.')}.json", content=policies[name]
            )
            keep_policy(source, read_policy(source))
            st.rerun()
