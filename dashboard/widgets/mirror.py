"""Controls whose value can also be changed from elsewhere on the page."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def show_in(key: str, value: object) -> str:
    """Make the widget with this key show a value held elsewhere, and return the key."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return key


def mirror(name: str, value: object, on_edit: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a control show `value`, and report the user's edits alone.

    Until the browser has heard of a new value it sends the old one along with every event, which
    would pass for an edit: a slider moved quickly would jump back. So a control whose value was
    changed elsewhere becomes a new control, and the old one is no longer listened to.
    """
    counter = f"{name}:turn"
    turn = st.session_state.get(counter, 0)
    if st.session_state.get(f"{name}:{turn}", value) != value:
        turn = st.session_state[counter] = turn + 1
    key = show_in(f"{name}:{turn}", value)

    def report() -> None:
        if turn == st.session_state.get(counter, 0):
            on_edit(st.session_state[key])

    return {"key": key, "on_change": report}
