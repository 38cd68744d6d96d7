"""Say when work is not being saved, and let the user choose what to do about it."""

import streamlit as st

from dashboard.server.autosave import Autosave
from dashboard.session import state
from dashboard.widgets.page import escape, notice_row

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
