"""Fetch from the live sources, Nomad and Prometheus."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import streamlit as st

from core.base.durations import parse_typed_duration
from core.base.wording import first_few, plural
from core.formats.cluster.files import Document, read_cluster
from core.formats.events import events_in
from core.formats.metrics import read_metrics
from core.formats.typed import time_range
from core.resources.cluster import Cluster
from core.scaling.policy import Policy, PolicySource
from core.scaling.series import Series
from core.workspace.cluster_changes import own_cluster, with_cluster
from dashboard.server.visitors import is_shared
from dashboard.session import state
from dashboard.sources.connection import Connection, Progress
from dashboard.sources.endpoints import (
    NOMAD,
    PROMETHEUS,
    TENANT_HEADER,
    Endpoint,
    Service,
    configured_address,
    endpoint,
)
from dashboard.sources.nomad import ALL_NAMESPACES, Snapshot, fetch_snapshot, policy_file
from dashboard.sources.prometheus import Query, Range, fetch_metrics
from dashboard.widgets.page import escape, refusals
from dashboard.widgets.uploads.metrics import keep_series
from dashboard.widgets.uploads.policy import keep_policy

_OPERATORS = "This dashboard is shared, so only its operator can change this."
_FROM_NOMAD = "nomad-fetched"
_SOURCE = "Nomad"
_FROM_PROMETHEUS = "prometheus-fetched"


def _endpoint_fields(service: Service, has_tenants: bool = False) -> Callable[[], Endpoint] | None:
    """Ask where to connect. None if this dashboard may connect nowhere."""
    shared = is_shared()
    variable, token_variable = service.address_variable, service.variable("TOKEN")
    configured = None
    with refusals():
        configured = configured_address(service)
    if shared and not configured:
        st.info(
            "This dashboard is shared, so it connects only where its operator allows: to the "
            f"address in `{variable}`, which is not set. You can still run `setpoint fetch` "
            "yourself, and upload the files.",
            icon=":material/lock:",
        )
        return None
    columns = st.columns([2, 1, 1] if has_tenants else [2, 1])
    address = columns[0].text_input(
        "Address",
        configured or service.usual_address,
        disabled=shared,
        key=f"{service.name}-address",
        persist_state="session",
        help=_OPERATORS
        if shared
        else f"Starts as `{variable}`. Parameters after a `?` go with every request. Setpoint only "
        "reads, and follows no redirect.",
    )
    # The field leaves out the parameters of the environment's address, which may hold a key.
    typed = None if address.strip() in ("", configured) else address

    def inherited(suffix: str) -> str:
        is_inherited = configured and not typed and service.setting(suffix)
        return f"from {service.variable(suffix)}" if is_inherited else "none"

    token = columns[1].text_input(
        "Token",
        type="password",
        autocomplete="off",
        placeholder=inherited("TOKEN"),
        key=f"{service.name}-token",
        help=f"Never saved. `{token_variable}` goes only to the address in `{variable}`.",
    )
    tenant = ""
    if has_tenants:
        tenant = columns[2].text_input(
            "Tenant",
            placeholder=inherited("TENANT"),
            disabled=shared,
            key=f"{service.name}-tenant",
            persist_state="session",
            help=_OPERATORS if shared else f"For Mimir and Cortex. Sent as `{TENANT_HEADER}`.",
        )
    return lambda: endpoint(service, typed, token, tenant, configured_only=shared)


@contextmanager
def _connected(where: Endpoint) -> Iterator[tuple[Connection, Progress]]:
    bar = st.progress(0, "Connecting")
    shown = (0.0, "")

    def progress(fraction: float, doing: str) -> None:
        nonlocal shown
        if (now := (round(fraction, 2), doing)) != shown:
            shown = now
            bar.progress(*now)

    try:
        with Connection(where) as connection:
            yield connection, progress
    finally:
        bar.empty()


class _Fetched(NamedTuple):
    summary: str
    notes: list[str]
    policies: dict[str, bytes]


def from_nomad() -> None:
    """Fetch a cluster and its scaling policies."""
    where = _endpoint_fields(NOMAD)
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
            st.session_state[_FROM_NOMAD] = _fetch_cluster(
                where(), namespace.strip() or ALL_NAMESPACES
            )
            st.rerun()
    elif fetched := st.session_state.get(_FROM_NOMAD):
        st.success(escape(fetched.summary), icon=":material/check:")
        for note in fetched.notes:
            st.warning(escape(note), icon=":material/visibility_off:")
        if fetched.policies:
            _offer_policies(fetched.policies)


def _fetch_cluster(where: Endpoint, namespace: str) -> _Fetched:
    with _connected(where) as (connection, progress):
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
            file_name = f"{name.replace('/', '.')}.json"
            keep_policy(PolicySource(file_name=file_name, content=policies[name]))
            st.rerun()


def from_prometheus() -> None:
    """Fetch metrics, with queries suggested from the policy."""
    where = _endpoint_fields(PROMETHEUS, has_tenants=True)
    if where is None:
        return
    text = st.text_area(
        "Query",
        placeholder='sum(rate(http_requests_total{job="web"}[5m]))',
        height=68,
        key="prometheus-query",
        persist_state="session",
        help="Any PromQL. A total across instances replays best, as it needs no recorded count.",
    )
    held = state.workspace()
    suggested = _suggestions(held.service.current, is_users="policy" not in held.sample)
    queries = [Query(text)] * bool(text.strip()) + suggested
    with st.container(horizontal=True, vertical_alignment="bottom"):
        last = _duration("Last", ("24h", "7d", "14d", "30d", "90d"), "How far back to go.")
        step = _duration("Step", ("15s", "1m", "5m", "15m"), "The time between points.")
        end = st.text_input(
            "Until",
            placeholder="now",
            key="prometheus-until",
            persist_state="session",
            help="A time such as 2026-03-04 or 2026-03-04 18:00, in UTC unless it has a zone.",
        )
        asked = st.button("Fetch", type="primary", icon=":material/cloud_download:")
    if asked:
        with refusals():
            ends = time_range(None, end, last, int(time.time()))
            source = where()
            series = _fetch_series(source, queries, Range(*ends, parse_typed_duration(step)))
            keep_series(series)
            names = first_few([one.name for one in series], 5, "“{}”")
            warnings = dict.fromkeys(warning for one in series for warning in one.warnings)
            st.session_state[_FROM_PROMETHEUS] = (
                f"Loaded {names} from {source.described}.",
                warnings,
            )
            st.rerun()
    elif fetched := st.session_state.pop(_FROM_PROMETHEUS, None):
        summary, warnings = fetched
        st.success(f"{escape(summary)} The Metrics tab has a preview.", icon=":material/check:")
        for warning in warnings:
            st.warning(escape(warning), icon=":material/warning:")


def _duration(label: str, usual: tuple[str, ...], help_text: str) -> str:
    chosen = st.selectbox(
        label,
        usual,
        index=1,
        accept_new_options=True,
        key=f"prometheus-{label}",
        persist_state="session",
        help=f"{help_text} You can type another.",
    )
    return chosen or usual[1]


def _suggestions(policy: Policy, is_users: bool) -> list[Query]:
    """Offer each check's own query, and the usual ones for what the policy scales."""
    noun = policy.terms.check
    offered = [
        (f"The query of {noun} **{escape(check.name)}**", Query(check.promql, check.name), True)
        for check in policy.checks
        if check.promql
    ]
    with st.expander(escape(f"Suggested queries for {policy.name}"), is_users):
        usual = policy.whereabouts
        place = {
            name: column.text_input(name, text, help="As it is named in the cluster.").strip()
            for column, (name, text) in zip(st.columns(len(usual)), usual.items(), strict=True)
        }
        offered += [
            (escape(one.meaning), Query(one.promql, one.name), one.is_needed)
            for one in policy.suggestions(place)
        ]
        chosen = []
        for at, (label, query, is_needed) in enumerate(offered):
            left, right = st.columns([1, 2], vertical_alignment="center")
            right.code(query.text, language=None, wrap_lines=True)
            key = f"prometheus-suggestion-{at}-{query.name}-{is_users}"
            if left.checkbox(label, is_needed and is_users, key=key):
                chosen.append(query)
    return chosen


def _fetch_series(where: Endpoint, queries: list[Query], span: Range) -> list[Series]:
    with _connected(where) as (connection, progress):
        content = fetch_metrics(connection, queries, span, progress)
    # A source for each query, so that a repeated one is offered in place of its earlier series.
    return [
        series
        for query, line in zip(queries, content.splitlines(), strict=True)
        for series in read_metrics(line, f"Prometheus: {' '.join(query.text.split())}")
    ]
