"""The workspace's services: list them, give one metrics, or remove it."""

import streamlit as st

from core.workspace import Service, Workspace
from core.workspace.services import without_service
from dashboard.session import state
from dashboard.widgets.page import escape
from dashboard.widgets.uploads.metrics import metrics_uploader
from dashboard.widgets.uploads.signals import signal_form


def service_list(held: Workspace) -> None:
    for place, (name, service) in enumerate(zip(held.service_names, held.services, strict=True)):
        row = st.container(
            horizontal=True, vertical_alignment="center", wrap=False, key=f"service-{place}"
        )
        row.markdown(
            f"**{escape(name)}**  \n:small[:gray[{escape(_summary(service))}]]", width="stretch"
        )
        if len(held.services) > 1:
            row.button("Remove", key=f"services:remove:{name}", on_click=_remove, args=(name,))


def ask_for_metrics(service: Service) -> None:
    with st.container(border=True):
        metrics_uploader("workspace-metrics")
        if service.series:
            signal_form()


def _summary(service: Service) -> str:
    metrics = ", ".join(dict.fromkeys(series.source for series in service.series))
    return f"{service.source.file_name} · {metrics or 'no metrics yet'}"


def _remove(name: str) -> None:
    held = state.workspace()
    if name in held.service_names and len(held.services) > 1:
        state.change("Remove a service", without_service(held, held.service_names.index(name)))
