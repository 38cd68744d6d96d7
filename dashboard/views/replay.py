"""What would this policy have done?"""

import streamlit as st

from core.errors import InputError
from core.scaling.summary import headline
from dashboard import state
from dashboard.replays import replay_of
from dashboard.widgets import page
from dashboard.widgets.replay.candidate import candidate_buttons, changes
from dashboard.widgets.replay.controls import controls
from dashboard.widgets.replay.details import details, marked_moment, show_caveats
from dashboard.widgets.replay.inputs import inputs
from dashboard.widgets.replay.link import follow_link, write_link
from dashboard.widgets.replay.scores import leading_scores
from dashboard.widgets.replay.timespan import replay_chart
from dashboard.widgets.services import service_picker

follow_link()
service = state.workspace().service
with st.sidebar:
    service_picker()
    check = controls(service)
    candidate_buttons(service)

page.title("Replay", "What would this policy have done?", "policy", "metrics")
lead = st.container()
replays = None
if service.workload is None:
    with lead:
        page.answer("Say what the metrics mean, and the replay starts.")
else:
    try:
        policies = service.current, service.candidate
        replays = [replay_of(policy, service.workload, service.world) for policy in policies]
    except InputError as error:
        with lead:
            page.answer("This cannot be replayed yet.")
            page.show_refusal(error)
inputs(service, needed=replays is None)

if replays:
    current, candidate = replays
    with lead:
        page.answer(headline(current, candidate))
        changes(service)
    leading_scores(current.scores, candidate.scores, service.candidate != service.current)
    moment = marked_moment(candidate)
    replay_chart(current, candidate, check, moment)
    show_caveats(candidate)
    details(service, current, candidate, check, moment)
write_link()
