"""Download buttons whose file holds what the screen shows."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.workspace import Workspace
from dashboard import state


def download_button(
    label: str, make: Callable[[Workspace], bytes | str], file_name: str, mime: str, **options: Any
) -> None:
    """`make` runs on a click, in another thread, and must take all that can change from its
    argument: the workspace, with whatever was still being typed at the click."""
    held = state.workspace()
    options = {"icon": ":material/download:", "on_click": "ignore"} | options
    st.download_button(label, lambda: make(held), file_name, mime, **options)
