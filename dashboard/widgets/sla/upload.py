"""Take task events in place."""

import streamlit as st

from core.errors import InputError, Question
from core.event_changes import leaving_out_gaps, uploaded_events, with_events, with_more_events
from core.formats.cluster.files import Document
from core.formats.events import EVENT_FIELDS, read_events
from core.formats.mapping import Match
from core.formats.options import ReadOptions
from core.wording import plural
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets.page import escape, show_refusal
from dashboard.widgets.table_upload import table_uploader


def events_uploader() -> None:
    help_text = "A table of id, status and time, for the tasks in the allocations."
    events = uploaded_events(state.workspace())
    table_uploader("events", help_text, EVENT_FIELDS, _load, events.source if events else None)
    if events:
        st.caption(escape(f"Loaded {plural(len(events.frame), 'event')} from {events.source}."))


def _load(
    document: Document, columns: tuple[Match, ...], reading: ReadOptions, correcting: bool
) -> tuple[str, Workspace]:
    keep = with_events if correcting else with_more_events
    return f"Load {document.source}", keep(
        state.workspace(), read_events(document, columns, reading)
    )


def show_unusable_events(error: InputError) -> None:
    """For loaded events that do not suit the allocations, which may have come after them."""
    show_refusal(error)
    with st.container(horizontal=True):
        if any(isinstance(problem, Question) for problem in error.problems):
            st.button("Leave such tasks out", type="primary", on_click=_leave_out_gaps)
        _remove_button("sla-remove-events")


def _leave_out_gaps() -> None:
    state.change("Leave out tasks with gaps in their events", leaving_out_gaps(state.workspace()))


def _remove_button(key: str) -> None:
    st.button(
        "Remove the events",
        key=key,
        icon=":material/delete:",
        on_click=lambda: state.change("Remove the events", with_events(state.workspace(), None)),
    )
