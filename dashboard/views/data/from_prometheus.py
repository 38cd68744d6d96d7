"""Fetch metrics from Prometheus, with queries suggested from the policy."""

import time

import streamlit as st

from core.base.durations import parse_typed_duration
from core.base.wording import first_few
from core.formats.metrics import read_metrics
from core.formats.typed import time_range
from core.scaling.policy import Policy
from core.scaling.series import Series
from dashboard.session import state
from dashboard.sources.endpoints import PROMETHEUS, Endpoint
from dashboard.sources.prometheus import Query, Range, fetch_metrics, job_queries
from dashboard.views.data.live import connected, endpoint_fields
from dashboard.widgets.page import escape, refusals
from dashboard.widgets.uploads.metrics import keep_series

_FETCHED = "prometheus-fetched"
_MEANINGS = {"cpu": "CPU, in % of what each instance was given", "count": "Instances that ran"}


def from_prometheus() -> None:
    where = endpoint_fields(PROMETHEUS, has_tenants=True)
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
            series = _fetch(source, queries, Range(*ends, parse_typed_duration(step)))
            keep_series(series)
            names = first_few([one.name for one in series], 5, "“{}”")
            warnings = dict.fromkeys(warning for one in series for warning in one.warnings)
            st.session_state[_FETCHED] = f"Loaded {names} from {source.described}.", warnings
            st.rerun()
    elif fetched := st.session_state.pop(_FETCHED, None):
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
    """Offer each check's own query, and the CPU and count of the group that the policy scales."""
    offered = [
        (f"The query of check **{escape(check.name)}**", Query(check.promql, check.name))
        for check in policy.checks
        if check.promql
    ]
    ticked = len(offered) * is_users
    with st.expander(
        "Suggested queries: the policy's checks, and its group's CPU and count", is_users
    ):
        namespace, job, group = policy.scales
        usual = {"Job": job or policy.name, "Group": group, "Namespace": namespace}
        place = [
            column.text_input(name, text, help="As Nomad names it.")
            for column, (name, text) in zip(st.columns(3), usual.items(), strict=True)
        ]
        offered += [(_MEANINGS[query.name], query) for query in job_queries(*place)]
        chosen = []
        for at, (label, query) in enumerate(offered):
            left, right = st.columns([1, 2], vertical_alignment="center")
            right.code(query.text, language=None, wrap_lines=True)
            if left.checkbox(label, at < ticked, key=f"prometheus-suggestion-{at}-{query.name}"):
                chosen.append(query)
    return chosen


def _fetch(where: Endpoint, queries: list[Query], span: Range) -> list[Series]:
    with connected(where) as (connection, progress):
        content = fetch_metrics(connection, queries, span, progress)
    # A source for each query, so that a repeated one is offered in place of its earlier series.
    return [
        series
        for query, line in zip(queries, content.splitlines(), strict=True)
        for series in read_metrics(line, f"Prometheus: {' '.join(query.text.split())}")
    ]
