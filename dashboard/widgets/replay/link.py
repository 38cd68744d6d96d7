"""Keep the controls' values in the URL."""

import streamlit as st

from core.formats.link import from_link, link_of
from dashboard import state
from dashboard.widgets.page import escape, refusals

_FOLLOWED = "replay:link-followed"


def follow_link() -> None:
    """On a visitor's first view, set the controls from the URL."""
    if st.session_state.get(_FOLLOWED):
        return
    st.session_state[_FOLLOWED] = True
    link, held = st.query_params.to_dict(), state.workspace()
    names = [service.name for service in held.services]
    name = link.get("service", held.service.name)
    if name not in names:
        st.warning(f"This link is for {escape(name)}, which is not loaded, so it was not applied.")
    elif link:
        if name != held.service.name:
            held = held.replace(selected=names.index(name))
        with refusals():
            state.keep(held.with_service(**dict(from_link(held.service, link))))


def write_link() -> None:
    link = link_of(state.workspace().service)
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)
