"""What would this policy have done?"""

import streamlit as st

from dashboard import state
from dashboard.widgets import page
from dashboard.widgets.replay.candidate import candidate_buttons
from dashboard.widgets.replay.controls import controls
from dashboard.widgets.replay.inputs import inputs
from dashboard.widgets.replay.link import follow_link
from dashboard.widgets.replay.results import results
from dashboard.widgets.services import service_picker

page.title("Replay", "What would this policy have done?", "policy", "metrics")
with st.container():
    follow_link()
    if state.workspace().service.workload is None:
        page.answer("Say what the metrics mean, and the replay starts.")
service = state.workspace().service
with st.sidebar:
    service_picker()
    check = controls(service)
    candidate_buttons()
inputs(service, needed=service.workload is None)
results(check)
