"""Upload a policy and metrics in place, and say what the metrics mean."""

import streamlit as st

from core.workspace import Service
from dashboard.widgets.page import escape
from dashboard.widgets.uploads.metrics import metrics_uploader
from dashboard.widgets.uploads.own_data import own_data
from dashboard.widgets.uploads.policy import policy_uploader
from dashboard.widgets.uploads.signals import signal_form


def uploaders(service: Service) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        metrics_uploader("replay-metrics")
        st.caption("Loaded: " + escape(", ".join({s.source: 0 for s in service.series}) or "none"))
    with right:
        policy_uploader()
        st.caption(f"Loaded: {escape(service.source.file_name)}")


def inputs(service: Service, needed: bool) -> None:
    own_data(
        "metrics and policy", lambda: uploaders(service), signal_form, needed=needed, closes=True
    )
