"""Offer newly loaded series to the service that could replay on them."""

import streamlit as st

from core.base.wording import first_few, listed, number
from core.workspace import Workspace
from core.workspace.services import successors, with_successors
from dashboard.session import state
from dashboard.widgets.page import escape, notice_row, script_of
from dashboard.widgets.uploads.own_data import open_fold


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
            st.switch_page(script_of("Replay"))
        st.button("Not now", key="offer:dismiss", type="tertiary", on_click=_dismiss)


def _use() -> None:
    state.change("Use the new metrics", with_successors(state.workspace()))


def _dismiss() -> None:
    offered = state.workspace().service.offered

    def dismissed(held: Workspace) -> Workspace:
        services = (s.replace(offered=()) if s.offered == offered else s for s in held.services)
        return held.replace(services=tuple(services))

    state.amend(dismissed)
