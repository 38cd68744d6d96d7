"""Choose which of the loaded services the pages show."""

import streamlit as st

from dashboard.session import state
from dashboard.widgets.mirror import mirror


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
