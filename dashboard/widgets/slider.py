"""A slider to explore with, and a box beside it for any exact value."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.widgets.mirror import mirror

_WIDEST = 1e15
"""Beyond this a slider's steps are lost to rounding, so only the box is drawn."""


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
