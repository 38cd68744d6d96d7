"""Controls whose value can also be changed from elsewhere on the page."""

import math
import time
from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.session import state

_ECHO_S = 1.0
_WIDEST = 1e15
"""Beyond this a slider's steps are lost to rounding, so only the box is drawn."""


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

    A control whose own edit was refused or respelled stays, to keep the keyboard's focus. For a
    moment, that same edit is then taken for an echo.
    """
    counter, used, corrected = f"{name}:turn", f"{name}:used", f"{name}:corrected"
    turn, was_used = st.session_state.get(counter, 0), st.session_state.pop(used, False)
    # On another page the browser draws a new control, which would start from its default.
    page, drawn_on = state.tab().page, f"{name}:page"
    if st.session_state.get(drawn_on, page) != page:
        turn = st.session_state[counter] = turn + 1
    st.session_state[drawn_on] = page
    if (shown := st.session_state.get(f"{name}:{turn}", value)) != value:
        if was_used:
            st.session_state[corrected] = shown, time.monotonic() + _ECHO_S
        else:
            turn = st.session_state[counter] = turn + 1
    key = show_in(f"{name}:{turn}", value)

    def report() -> None:
        if turn != st.session_state.get(counter, 0):
            return
        edit, st.session_state[used] = st.session_state[key], True
        echo, until = st.session_state.pop(corrected, (None, 0.0))
        if edit != echo or time.monotonic() > until:
            on_edit(edit)

    return {"key": key, "on_change": report}


def slider_and_box(
    place: DeltaGenerator,
    name: str,
    label: str,
    help_text: str | None,
    value: float,
    usual_top: float,
    on_edit: Callable[[Any], None],
    written: str = "%g",
) -> None:
    """`usual_top` should not follow `value`, so that the scale holds still as the slider moves."""
    # A new control shows its default for a frame, so that is the value too.
    box: dict[str, Any] = mirror(f"set:{name}", value, on_edit) | {"value": value}
    slider = mirror(f"slide:{name}", value, on_edit)
    bottom, top = _ends(name, slider["key"], value, usual_top)
    if max(top, -bottom) > _WIDEST:
        place.number_input(label, step=1.0, format="%.15g", help=help_text, **box)
        return
    step = 10.0 ** math.floor(math.log10(top / 25))
    wide, narrow = place.columns([2.4, 1] if top < 1e5 else [1.6, 1], vertical_alignment="center")
    wide.slider(
        label,
        bottom,
        math.ceil(top / step) * step,
        value,
        step,
        format=written,
        help=help_text,
        **slider,
    )
    exactly = f"{label}, exactly"
    narrow.number_input(exactly, step=step, format="%.15g", label_visibility="collapsed", **box)


def _ends(name: str, key: str, value: float, usual_top: float) -> tuple[float, float]:
    """Keep a slider's ends while only it moves the value: new ends would make a new slider."""
    owner, ends = st.session_state.get(f"ends:{name}", (None, None))
    if owner != (key, usual_top):
        ends = min(0.0, 2 * value), usual_top if value <= usual_top else 2 * value
        st.session_state[f"ends:{name}"] = (key, usual_top), ends
    return ends[0], ends[1]
