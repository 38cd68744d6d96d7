"""The workspace's services: add one by its policy, give it metrics, or remove it."""

import streamlit as st

from core.errors import InputError
from core.formats.policies import LARGEST_FILE_BYTES, read_policy
from core.scaling.policy import PolicyOptions, PolicySource
from core.services import with_new_service, without_service
from core.workspace import Service, Workspace
from dashboard import state
from dashboard.widgets import questions
from dashboard.widgets.metrics_upload import metrics_uploader
from dashboard.widgets.page import escape
from dashboard.widgets.signals import signal_form

_TURN = "services:turn"


def service_list(held: Workspace) -> None:
    for place, service in enumerate(held.services):
        row = st.container(
            horizontal=True, vertical_alignment="center", wrap=False, key=f"service-{place}"
        )
        row.markdown(
            f"**{escape(service.name)}**  \n:small[:gray[{escape(_summary(service))}]]",
            width="stretch",
        )
        if len(held.services) > 1:
            key = f"services:remove:{place}:{service.name}"
            row.button("Remove", key=key, on_click=_remove, args=(place,))


def add_service(held: Workspace) -> None:
    turn = st.session_state.get(_TURN, 0)
    upload = st.file_uploader(
        "Add a service, by its policy or job file",
        key=f"services:file:{turn}",
        max_upload_size=LARGEST_FILE_BYTES // 2**20,
        help="Its metrics come next. The sample's services make way for your first one.",
    )
    if upload is None:
        return
    key = f"services:{upload.file_id}"
    answers = questions.answers(key)
    name = answers.pop("policy", None)
    variables = tuple((option.removeprefix("variable "), text) for option, text in answers.items())
    source = PolicySource(
        file_name=upload.name, content=upload.getvalue(), options=PolicyOptions(variables=variables)
    )
    try:
        more = with_new_service(held, source, read_policy(source, name))
    except InputError as error:
        questions.ask(error, key)
    else:
        state.keep(more, undoing=f"{more.service.name} was added.")
        st.session_state[_TURN] = turn + 1
        st.rerun()


def ask_for_metrics(service: Service) -> None:
    with st.container(border=True):
        metrics_uploader("workspace-metrics")
        if service.series:
            signal_form()


def _summary(service: Service) -> str:
    metrics = ", ".join(dict.fromkeys(series.source for series in service.series))
    return f"{service.source.file_name} · {metrics or 'no metrics yet'}"


def _remove(place: int) -> None:
    held = state.workspace()
    if place < len(held.services) > 1:
        state.replace(without_service(held, place), f"{held.services[place].name} was removed.")
