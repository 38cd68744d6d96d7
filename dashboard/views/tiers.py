"""Who gets what share?"""

import streamlit as st

from dashboard import state
from dashboard.widgets.cluster_upload import allocations_uploader
from dashboard.widgets.inbox import is_asking
from dashboard.widgets.own_data import own_data
from dashboard.widgets.page import answer, title
from dashboard.widgets.tiers.controls import more_controls
from dashboard.widgets.tiers.results import allocations_in, plan
from dashboard.widgets.tiers.upload import tiers_uploader
from dashboard.widgets.tiers.workbench import workbench

title("Tiers", "Who gets what share?", "allocations", "tiers", has_fragment=True)
lacks_tasks = allocations_in(state.workspace()) is None
above_the_form = own_data(
    "allocations and tiers",
    allocations_uploader,
    tiers_uploader,
    needed=lacks_tasks or is_asking("allocations", "tiers"),
)
if lacks_tasks:
    with above_the_form:
        answer("Load allocations to see who gets what.")
with st.sidebar:
    for_edits = st.container()
    more_controls(plan())
workbench(for_edits)
