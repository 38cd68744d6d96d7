"""Offer newly loaded series to the service that could replay on them."""

import streamlit as st

from core.loading import successors, with_successors
from core.wording import first_few, listed, number
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets.own_data import open_fold
from dashboard.widgets.page import escape, notice_row


def offer_new_series() -> None:
    held = state.workspace()
    service = held.service
    if not (service.workload and service.on_offer):
        return
    signals, new = service.workload.signals, successors(service)
    sources = first_few(dict.fromkeys(series.source for series in service.on_offer), 3)
    in_use = listed([f"“{signal.name}” from {signal.series.source}" for signal in signals])
    with notice_row():
        st.info(
            escape(f"{sources} is loaded, but {held.service_name} still replays on {in_use}."),
            icon=":material/new_releases:",
        )
        if new:
            meanings = (
                f"{s.kind}, capacity {number(s.capacity, 6)}" if s.capacity else s.kind
                for s in signals
                if s.name in new
            )
            st.button(
                escape(f"Use it, as {' and '.join(meanings) or 'the recorded count'}"),
                key="offer:use",
                type="primary",
                on_click=_use,
                help=escape("; ".join(f"{s.name} in place of {old}" for old, s in new.items())),
            )
        if st.button(
            "Choose…",
            key="offer:choose",
            type="secondary" if new else "primary",
            help="Say which series each check reads.",
        ):
            open_fold("metrics and policy")
            st.switch_page("views/replay.py")
        st.button("Not now", key="offer:dismiss", type="tertiary", on_click=_dismiss)


def _use() -> None:
    state.change("Use the new metrics", with_successors(state.workspace()))


def _dismiss() -> None:
    offered = state.workspace().service.offered

    def dismissed(held: Workspace) -> Workspace:
        services = (s.replace(offered=()) if s.offered == offered else s for s in held.services)
        return held.replace(services=tuple(services))

    state.amend(dismissed)
