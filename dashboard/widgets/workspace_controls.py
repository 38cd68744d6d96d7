"""Controls for the workspace as a whole: which service is open, and starting again."""

import streamlit as st

from dashboard.session import state
from dashboard.widgets.mirror import mirror
from sample_data.company import load_workspace


def service_picker() -> None:
    held = state.workspace()
    if len(names := held.service_names) > 1:
        st.selectbox(
            "Service",
            names,
            help="Each service has its own policy, metrics and world.",
            **mirror("service", held.service_name, _select),
        )


def _select(name: str) -> None:
    if name in (names := state.workspace().service_names):
        state.select(names.index(name))


def start_again_button() -> None:
    if state.workspace() != load_workspace():
        with st.popover("Start again", icon=":material/restart_alt:", width="stretch"):
            st.markdown("This drops all data, changes and scenarios, and loads the sample.")
            st.caption("Undo brings them back.")
            again = state.changing("Start again", lambda _: load_workspace())
            st.button("Start again from the sample", type="primary", on_click=again)
