"""Start a search, watch it, stop it, and keep what it finds."""

import streamlit as st

from core.workspace import Service
from dashboard import state
from dashboard.searches import Search
from dashboard.widgets import page

_KEY = "running_search"


def start_search() -> None:
    """Tune the selected service in the background. The Tune page shows and collects it."""
    service = state.workspace().service
    if earlier := st.session_state.get(_KEY):
        earlier[1].stop()
    if service.workload:
        search = Search(service.current, service.workload, service.world, service.tuning_choices)
        st.session_state[_KEY] = state.workspace().selected, search


def start_button(service: Service, key: str, disabled: bool = False) -> None:
    st.button(
        "Search again" if service.tuning else "Find the best policy",
        key=key,
        type="primary",
        icon=":material/play_arrow:",
        on_click=start_search,
        disabled=disabled,
    )


def collect_search() -> Search | None:
    """Keep a finished search's result. Return the search if it is still running."""
    if _KEY not in st.session_state:
        return None
    running: tuple[int, Search] = st.session_state[_KEY]
    index, search = running
    if not search.wait(0):
        return search
    del st.session_state[_KEY]
    held = state.workspace()
    if search.error:
        page.show_refusal(search.error)
    elif index < len(held.services) and held.services[index].current == search.policy:
        tuned = held.replace(selected=index).with_service(tuning=search.result)
        state.keep(tuned.replace(selected=held.selected))
    return None


@st.fragment(run_every=0.25)
def show_progress(search: Search) -> None:
    if search.wait(0):
        st.rerun()
    text = f"Tried {search.done:,} of {search.total:,} candidates"
    waiting = "Starting. The first search after installing compiles for a few seconds."
    st.progress(search.done / search.total, text if search.done else waiting)
    st.button("Stop and keep the best so far", icon=":material/stop:", on_click=search.stop)
