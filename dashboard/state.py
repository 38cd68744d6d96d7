"""The one `Workspace` that a visitor's pages share."""

import streamlit as st

from core.workspace import Workspace
from sample_data.company import load_workspace


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state["workspace"] = load_workspace()
    held: Workspace = st.session_state["workspace"]
    return held


def keep(changed: Workspace) -> Workspace:
    """Make this the visitor's workspace. Build it whole first, so a failure loses nothing."""
    st.session_state["workspace"] = changed
    return changed
