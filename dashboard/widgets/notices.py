"""Notices above every page: work that is not being saved, and metrics that are not in use yet."""

import streamlit as st

from core.base.wording import first_few, listed, number
from core.workspace import Workspace
from core.workspace.services import successors, with_successors
from dashboard.server.autosave import Autosave
from dashboard.session import state
from dashboard.widgets.page import escape, notice_row, script_of
from dashboard.widgets.uploads.own_data import open_fold

_POLL_S = 3
# A new session is the one sure way to reset every widget.
_REOPEN = "<script>location.replace(location.pathname)</script>"


@st.fragment(run_every=_POLL_S)
def saving_notices() -> None:
    """It polls, since saves end after the page is drawn, and other tabs act at any time."""
    tab = state.tab()
    if (autosave := tab.autosave) is None:
        st.warning(
            "This browser sends no cookie, so your work lasts only as long as this tab. "
            "Download it from the Workspace page to keep it.",
            icon=":material/cookie_off:",
        )
        return
    if tab.is_behind:
        _conflict(autosave)
    if autosave.failure:
        with notice_row():
            advice = "The Workspace page can download what this tab holds."
            st.error(escape(f"{autosave.failure} {advice}"), icon=":material/save:")
            if not autosave.is_saved:
                st.button("Try again", key="saving:again", on_click=state.save_again)
    if autosave.set_aside:
        with notice_row():
            st.warning(escape(autosave.set_aside), icon=":material/inventory_2:")
            st.button(
                "Dismiss", key="saving:dismiss", on_click=setattr, args=(autosave, "set_aside", "")
            )


def _conflict(autosave: Autosave) -> None:
    other = "Another Setpoint server" if autosave.changed_elsewhere else "Another tab"
    with notice_row():
        st.warning(
            f"{other} has changed the workspace. This tab is not being saved until you choose.",
            icon=":material/tab_duplicate:",
        )
        theirs = st.button(
            "Load the other's work", key="saving:theirs", help="Drop what this tab shows."
        )
        st.button(
            "Keep this tab's work",
            key="saving:mine",
            on_click=state.overwrite_saved,
            help="Save what this tab shows in place of the other's changes.",
        )
    if theirs:
        autosave.give_way()
        st.html(_REOPEN, unsafe_allow_javascript=True)


def offer_new_series() -> None:
    """Offer newly loaded series to the service that could replay on them."""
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
                on_click=state.changing("Use the new metrics", with_successors),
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
        st.button("Not now", key="offer:dismiss", type="tertiary", on_click=_dismiss_offer)


def _dismiss_offer() -> None:
    offered = state.workspace().service.offered

    def dismissed(held: Workspace) -> Workspace:
        services = (s.replace(offered=()) if s.offered == offered else s for s in held.services)
        return held.replace(services=tuple(services))

    state.amend(dismissed)
