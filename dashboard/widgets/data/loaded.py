"""What is loaded apart from metrics, each part beside its uploader."""

from collections.abc import Sequence
from typing import get_args

import pandas as pd
import streamlit as st

from core.inventory import Holding
from core.wording import plural
from core.workspace import Part
from dashboard import state
from dashboard.widgets.cluster_upload import cluster_uploader
from dashboard.widgets.page import escape
from dashboard.widgets.policy_upload import policy_uploader
from dashboard.widgets.sla.upload import events_uploader
from dashboard.widgets.tiers.upload import tiers_uploader

_PREVIEW_ROWS = 200
_LONGEST_LABEL = 44
_BADGES = {
    "yours": ":green-badge[:material/check: Yours]",
    "sample": ":orange-badge[Sample]",
    "none": ":gray-badge[None]",
}


def overview(holdings: Sequence[Holding]) -> None:
    for row in (holdings[:3], holdings[3:]):
        for column, holding in zip(st.columns(3), row, strict=True):
            facts = " · ".join(filter(None, map(_short, (holding.summary, holding.source))))
            column.markdown(
                f"**{holding.part.capitalize()}** {_BADGES[holding.owner]}  \n"
                f":small[{escape(facts or 'Nothing is loaded')}]"
            )


def reset_button() -> None:
    held = state.workspace()
    if held.sample == set(get_args(Part)):
        return
    with st.popover("Back to the sample", icon=":material/restart_alt:", width="stretch"):
        st.markdown("This drops all that you loaded, and any changes to the candidate.")
        st.button("Drop my data", type="primary", on_click=state.start_again)


def policy() -> None:
    service = state.workspace().service
    detail, upload = st.columns([2, 1], gap="large")
    with upload:
        policy_uploader("data-policy")
    with detail:
        read = service.current
        st.markdown(
            f"**{escape(read.name)}** from {escape(service.source.file_name)}: {read.min:,} to "
            f"{read.max:,} instances, {plural(len(read.checks), 'check')}."
        )
        bound = dict(service.workload.bindings) if service.workload else {}
        only = service.workload.signals[0].name if service.workload and not bound else ""
        for check in read.checks:
            signal = bound.get(check.name, only) if check.query else ""
            reads = f", replayed on the series **{escape(signal)}**" if signal else ""
            st.markdown(f"Check **{escape(check.name)}** ({escape(check.source)}){reads}")
            if check.query:
                st.code(check.query.strip(), language=None, wrap_lines=True)


def cluster() -> None:
    cluster_uploader("data-cluster")
    held = state.workspace().cluster
    if held and held.hosts:
        hosts = held.hosts.frame.head(_PREVIEW_ROWS)[["host", "cpu", "mem_mb", "disk_mb", "gpu"]]
        names = [name for name in held.hosts.attribute_names if name not in hosts][:8]
        attributes = {name: held.hosts.attribute(name).texts[:_PREVIEW_ROWS] for name in names}
        _preview("Hosts", hosts.assign(**attributes), len(held.hosts.frame))
    if held and held.allocations:
        frame = held.allocations.frame
        shown = ["id", "job", "host", "status", "cpu", "mem_mb", "disk_mb", "gpu", "tier", "bucket"]
        _preview("Allocations", frame.head(_PREVIEW_ROWS)[shown], len(frame))


def events() -> None:
    held = state.workspace().events
    detail, upload = st.columns([2, 1], gap="large")
    with upload:
        events_uploader("data-events")
    with detail:
        if held is None:
            st.info("No task events are loaded. The SLA page needs them for waits and uptime.")
            return
        first = held.frame.head(_PREVIEW_ROWS)
        ms = first["time_ms"]
        time = ms / 1000 if held.relative else pd.to_datetime(ms, unit="ms")
        label = "seconds from the start" if held.relative else "time (UTC)"
        _preview("Events", first[["id", "status"]].assign(**{label: time}), len(held.frame))
        _notes(held.notes)


def tiers() -> None:
    plan = state.workspace().tiers
    detail, upload = st.columns([2, 1], gap="large")
    with upload:
        tiers_uploader("data-tiers")
    with detail:
        if plan is None or plan.current is None:
            st.info("No tiers are loaded. The Tiers page needs them for shares and guarantees.")
            return
        rows = pd.DataFrame([row.model_dump() for row in plan.current.rows[:_PREVIEW_ROWS]])
        _preview("Tiers", rows.replace("", "(capacity)"), len(plan.current.rows))
        _notes(plan.notes)


def _preview(name: str, first: pd.DataFrame, rows: int) -> None:
    extent = f"the first {len(first):,} of " if rows > len(first) else ""
    st.markdown(f"**{name}** :gray[· {extent}{plural(rows, 'row')}, as read]")
    # A category column would carry all its values to the browser, not only those shown.
    plain = first.astype(dict.fromkeys(first.select_dtypes("category"), "str"))
    st.dataframe(plain, hide_index=True, height=283 if len(first) > 7 else "content")


def _notes(notes: Sequence[str]) -> None:
    if notes:
        st.caption("  \n".join(map(escape, notes)))


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
