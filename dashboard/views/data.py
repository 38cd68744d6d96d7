"""What is loaded?"""

from typing import get_args

import streamlit as st

from core.inventory import inventory, sentences
from core.workspace import Part
from dashboard import state
from dashboard.widgets import page
from dashboard.widgets.data import loaded, metrics
from dashboard.widgets.data.from_nomad import from_nomad
from dashboard.widgets.data.from_prometheus import from_prometheus
from dashboard.widgets.metrics_upload import ask_zone_for_schedule
from dashboard.widgets.services import service_picker
from dashboard.widgets.workspace.files import start_again_button

holdings = inventory(state.workspace())
with st.sidebar:
    service_picker()
    loaded.overview(holdings)
    start_again_button()

# Once anything is the user's, each part has a badge of its own.
untouched = state.workspace().sample == set(get_args(Part))
page.title("Data", "What is loaded?", *(get_args(Part) if untouched else ()))
page.answer(*sentences(holdings))
with st.container():
    loaded.next_step()
ask_zone_for_schedule("data")

TABS = {
    "Metrics": metrics.show,
    "Policy": loaded.policy,
    "Hosts and allocations": loaded.cluster,
    "Events": loaded.events,
    "Tiers": loaded.tiers,
    "Fetch from Nomad": from_nomad,
    "Fetch from Prometheus": from_prometheus,
}
page.tabs("data-tab", TABS)
