"""What the candidate changes, and what can be done with it."""

import re

import streamlit as st

from core.errors import InputError
from core.formats.policies import as_new_file, forms_of, read_policy
from core.scaling.policy import Policy
from core.workspace import Service
from dashboard.session import state
from dashboard.widgets.downloads import download_button
from dashboard.widgets.links import link_button
from dashboard.widgets.page import escape
from dashboard.widgets.uploads.policy import keep_policy


def why_unwritable(policy: Policy) -> str:
    """A file that is written on the click cannot say why it failed. So it is tried first."""
    try:
        _written(policy)
    except InputError as error:
        return " ".join(problem.message for problem in error.problems)
    return ""


def _written(policy: Policy) -> str:
    return forms_of(policy)["standalone"].write(policy)


def candidate_buttons(service: Service, unwritable: str) -> None:
    unchanged = service.candidate == service.current
    suffix = forms_of(service.candidate)["standalone"].language
    file_name = re.sub(r"[^\w.-]+", "-", service.name) + f".{suffix}"
    row = st.container(horizontal=True)
    row.button(
        "Reset",
        icon=":material/restart_alt:",
        disabled=unchanged,
        on_click=_reset,
        help="Make the candidate the current policy again.",
    )
    with row:
        download_button(
            "Download",
            lambda held: _written(held.service.candidate),
            file_name,
            "text/plain",
            disabled=bool(unwritable),
            help="The candidate as a standalone policy file. The Export page edits your job file.",
        )
        link_button(service)
    if unwritable:
        st.warning(escape(f"This cannot be a policy file. {unwritable}"), icon=":material/warning:")
    sample = state.workspace().sample
    if "policy" in sample and "metrics" not in sample:
        st.button(
            "This is my current policy",
            icon=":material/push_pin:",
            disabled=bool(unwritable),
            on_click=_pin,
            help="With no policy file at hand, set the controls to today's values and pin them.",
        )


def _reset() -> None:
    held = state.workspace()
    state.change("Reset the candidate", held.with_service(candidate=held.service.current))
    st.rerun()


def _pin() -> None:
    source = as_new_file(state.workspace().service.candidate, "my-service")
    keep_policy(source, read_policy(source))
    st.rerun()
