"""Choose which of the loaded services the pages show."""

import streamlit as st

from dashboard import state
from dashboard.widgets.page import show_in


def service_picker() -> None:
    held = state.workspace()
    if len(held.services) > 1:
        st.selectbox(
            "Service",
            range(len(held.services)),
            format_func=lambda index: held.services[index].name,
            key=show_in("service", held.selected),
            on_change=lambda: state.keep(
                state.workspace().replace(selected=st.session_state["service"])
            ),
            help="Each service has its own policy, metrics and world.",
        )
