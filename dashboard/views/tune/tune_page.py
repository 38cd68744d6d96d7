"""What is the best policy?"""

import streamlit as st

from dashboard.session import state
from dashboard.views.tune.body import ask_for_inputs, can_search, tune_page
from dashboard.widgets import page
from dashboard.widgets.uploads.own_data import own_metrics_and_policy
from dashboard.widgets.workspace_controls import service_picker

page.title("Tune", "What is the best policy?", "policy", "metrics")
service = state.workspace().service
above_the_form = own_metrics_and_policy(service, needed=not can_search(service))
with st.sidebar:
    service_picker()
if can_search(service := state.workspace().service):
    with page.answering("The search cannot start yet."):
        tune_page()
else:
    with above_the_form:
        ask_for_inputs(service)
