"""Download buttons whose file holds what the screen shows."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.workspace import Workspace
from dashboard.session import state


def download_button(
    label: str, make: Callable[[Workspace], bytes | str], file_name: str, mime: str, **options: Any
) -> None:
    """`make` runs on a click, in another thread, and gets the workspace as it is by then.

    `assets/clicks.js` holds the click back until whatever was being typed has been applied.
    """
    tab = state.tab()
    tab.latest = state.workspace()

    def content() -> bytes | str:
        assert tab.latest is not None
        return make(tab.latest)

    options = {"icon": ":material/download:", "on_click": "ignore"} | options
    st.download_button(label, content, file_name, mime, **options)
