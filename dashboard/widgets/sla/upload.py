"""Take task events in place."""

import streamlit as st

from core.errors import InputError, Question
from core.event_changes import leaving_out_gaps, with_events
from core.formats.cluster.files import Document
from core.formats.events import EVENT_FIELDS, read_events
from core.formats.mapping import Match
from core.formats.options import ReadOptions
from core.wording import plural
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets.page import escape, show_refusal
from dashboard.widgets.sla.results import timings_in
from dashboard.widgets.table_upload import load_once


def events_uploader() -> None:
    key = "events-upload"
    upload = st.file_uploader(
        "Events",
        key=f"{key}-file",
        help="A table of id, status and time, for the tasks in the allocations. Load those first.",
    )
    workspace = state.workspace()
    allocations = workspace.cluster.allocations if workspace.cluster else None
    partial = bool(upload) and st.toggle(
        "The history is partial",
        key=f"{key}-partial",
        help="Leave out events of unknown tasks, and waits with no PENDING, instead of refusing.",
    )

    def load(document: Document, columns: tuple[Match, ...], reading: ReadOptions) -> Workspace:
        events = read_events(document, columns, reading, partial)
        if allocations is None:
            raise InputError("Load the allocations that these events belong to first.")
        timings_in(allocations, events)
        return workspace.replace(
            events=events,
            sla_choices=workspace.sla_choices.replace(start_ms=None, end_ms=None, target=None),
            sample=workspace.sample - {"events"},
        )

    if upload:
        load_once(upload, EVENT_FIELDS, load, key, partial, allocations)
    if workspace.events and "events" not in workspace.sample:
        count = plural(len(workspace.events.frame), "event")
        st.caption(escape(f"Loaded {count} from {workspace.events.source}."))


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
