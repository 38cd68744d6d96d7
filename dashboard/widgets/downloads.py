"""Download buttons whose file holds what the screen shows."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from core.formats.tabular.csv_export import write_csv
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


def csv_button(
    what: str, name: str, table: Callable[[Workspace], pd.DataFrame], help_text: str | None = None
) -> None:
    download_button(
        f"{what} as CSV",
        lambda workspace: write_csv(table(workspace)),
        f"{name}.csv",
        "text/csv",
        key=f"{name}-csv",
        type="tertiary",
        help=help_text,
    )
