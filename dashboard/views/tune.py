"""What is the best policy?"""

import streamlit as st

from dashboard.widgets import page
from dashboard.widgets.services import service_picker
from dashboard.widgets.tune.body import tune_page

page.title("Tune", "What is the best policy?", "policy", "metrics")
with st.sidebar:
    service_picker()
with page.refusals():
    tune_page()
