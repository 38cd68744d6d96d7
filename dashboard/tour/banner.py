"""What stands above a page: the invitation to the tour, or its present step.

The steps use the code of every page, the report's too. So they are imported only once the tour has
begun, and the first page does not wait for them.
"""

import streamlit as st

from core.errors import InputError
from dashboard.session import state
from dashboard.widgets.page import escape
from sample_data.company import load_workspace
from sample_data.tour import BEFORE_THE_TOUR, begun, can_tour

_REFUSAL = "tour:refusal"


def tour(page: str) -> None:
    held = state.workspace()
    if not can_tour(held, load_workspace()):
        return
    if held.is_touring:
        from dashboard.tour.steps import show_step

        show_step(held, page, _end)
    elif page == "Workspace" or (page == "Replay" and held.tour == "offered"):
        _invitation(can_decline=page != "Workspace")


def _invitation(can_decline: bool) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", key="tour-invitation")
    row.caption("New here? Follow one policy from a failed launch to a report.", width="content")
    row.button(
        ":primary[**Take the five-minute tour**]",
        key="tour-begin",
        type="tertiary",
        on_click=_begin,
        help=f"On the sample data. Settings that you have changed are kept as the scenario "
        f"“{BEFORE_THE_TOUR}”.",
    )
    if can_decline:
        hint = "The Workspace page offers it again."
        row.button(":gray[Not now]", key="tour-decline", type="tertiary", on_click=_end, help=hint)
    if refusal := st.session_state.pop(_REFUSAL, None):
        st.warning(escape(f"The tour first saves your settings as a scenario. {refusal}"))


def _begin() -> None:
    from dashboard.tour.steps import go

    # A button can outlive the sample: its page may have been drawn before an upload.
    if can_tour(state.workspace(), load_workspace()):
        try:
            state.change("Start the tour", begun(state.workspace(), load_workspace()))
        except InputError as error:
            st.session_state[_REFUSAL] = str(error)
        else:
            go(0)


def _end() -> None:
    state.amend(lambda held: held.replace(tour="ended"))
