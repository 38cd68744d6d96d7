"""A link is made on request, and applied once: on arrival, or as soon as its files are loaded."""

from contextlib import suppress
from urllib.parse import urlencode

import streamlit as st
from pydantic import ValidationError

from core.errors import InputError
from core.workspace import Service, Workspace
from core.workspace.links import is_made_for, link_of, namesakes, with_link
from core.workspace.scenarios import kept_aside
from dashboard.session import state
from dashboard.widgets.page import escape, notice_row, show_refusal
from sample_data.company import load_workspace

BEFORE_THE_LINK = "Before the link"
_ARRIVED = "link:arrived"


def link_button(service: Service) -> None:
    popover = st.popover("Link", icon=":material/link:", key="link", on_change="rerun")
    if popover.open:
        address = (st.context.url or "").rstrip("/")
        popover.code(f"{address}/?{urlencode(link_of(service))}", language=None, wrap_lines=True)
        popover.caption(
            "It holds these controls' values, and no data. Whoever opens it needs the same policy."
        )


def follow_link() -> None:
    pending = state.tab().pending
    if _ARRIVED not in st.session_state:
        st.session_state[_ARRIVED] = True
        pending.link = st.query_params.to_dict() or pending.link
    elif st.query_params:
        # The browser has dropped it by now, but would send it again after a reconnection.
        st.query_params.clear()
    if not (link := pending.link):
        return
    held = state.workspace()
    places = namesakes(held, link)
    fitting = next((n for n in places if is_made_for(held.services[n], link)), None)
    name = link.get("service", held.service.name)
    if not places:
        _wait(f"This link is for {name}. It is applied once that policy is loaded.")
    elif fitting is None:
        _wait(
            f"This link is for another job's {name}, or another version of its file. It is "
            "applied once that file is loaded.",
            anyway=places[0],
        )
    elif not _has_its_metrics(held, fitting):
        _wait(f"This link is applied once {name} has your metrics.", anyway=fitting)
    else:
        _apply(fitting)


def _has_its_metrics(held: Workspace, place: int) -> bool:
    """A link's capacities belong to signals, which the first upload would replace."""
    is_half_loaded = "metrics" in held.sample and "policy" not in held.sample
    return held.services[place].workload is not None and not is_half_loaded


def _wait(why: str, anyway: int | None = None) -> None:
    with notice_row():
        st.info(escape(why), icon=":material/link:")
        is_forced = anyway is not None and st.button("Apply it anyway", key="link:anyway")
        st.button("Forget the link", key="link:forget", on_click=_forget)
    if anyway is not None and is_forced and _apply(anyway):
        st.rerun()


def _forget() -> None:
    state.tab().pending.link = {}


def _apply(place: int) -> bool:
    held, link = state.workspace(), state.tab().pending.link
    _forget()
    try:
        linked = with_link(held, link, place)
    except (InputError, ValidationError) as error:
        show_refusal(error, "The link was not applied.")
        return False
    if linked.services == held.services:
        state.select(place)
        return True
    # Undo does not survive a restart, so keep the work that the link replaces as a scenario.
    if held.services[place] not in load_workspace().services:
        with suppress(InputError):
            linked = linked.replace(scenarios=kept_aside(held, BEFORE_THE_LINK))
    state.change("Open a link", linked)
    return True
