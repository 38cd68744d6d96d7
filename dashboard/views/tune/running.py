"""Start a search, watch it, stop it, and keep what it finds."""

import streamlit as st

from core.workspace import Service
from dashboard.session import state
from dashboard.session.searches import Search
from dashboard.views.tune.controls import choices_in_force, training_for
from dashboard.widgets import page


def start_search() -> None:
    """Tune the selected service in the background. It goes on through a reload."""
    service, pending = state.workspace().service, state.tab().pending
    if pending.search:
        pending.search.stop()
    if service.workload:
        choices = choices_in_force(service, training_for(service))
        pending.search = Search(service, choices)


def start_button(service: Service, key: str, disabled: bool = False) -> None:
    st.button(
        "Search again" if service.tuning else "Find the best policy",
        key=key,
        type="primary",
        icon=":material/play_arrow:",
        on_click=start_search,
        disabled=disabled,
    )


def running_search() -> Search | None:
    """Show why a search failed, once. Return one whose result is not in the workspace yet."""
    pending = state.tab().pending
    if pending.search and pending.search.error:
        page.show_refusal(pending.search.error)
        pending.search = None
    return pending.search


@st.fragment(run_every=0.25)
def show_progress(search: Search) -> None:
    if search.wait(0):
        st.rerun()
    text = f"Tried {search.done:,} of {search.total:,} candidates"
    waiting = "Starting. The first search after installing compiles for a few seconds."
    st.progress(search.done / search.total, text if search.done else waiting)
    st.button("Stop and keep the best so far", icon=":material/stop:", on_click=search.stop)
