"""What do I ship?"""

import streamlit as st

from core.errors import InputError
from dashboard import state
from dashboard.widgets import export as pieces
from dashboard.widgets.lint import show_findings
from dashboard.widgets.own_data import own_data
from dashboard.widgets.page import answer, show_refusal, title
from dashboard.widgets.policy_upload import policy_uploader
from dashboard.widgets.report import report_offer
from dashboard.widgets.services import service_picker

service = state.workspace().service
title("Export", "What do I ship?", "policy")
own_data(
    "policy",
    policy_uploader,
    lambda: pieces.say_what_is_loaded(service),
    needed=False,
)

findings = pieces.findings_in_file(state.workspace())
errors = [finding for finding in findings if finding.severity == "error"]
export = None
try:
    export = pieces.exported(state.workspace())
except InputError as error:
    answer(f"The candidate cannot be written into {service.source.file_name}.")
    show_refusal(error)
else:
    answer(pieces.headline(export, len(errors)))
with st.container():
    show_findings(errors)
if export:
    pieces.show_download(export, is_sound=not errors)
with st.sidebar:
    service_picker()
    forms = pieces.show_other_forms(service, export)

if cautions := [finding for finding in findings if finding not in errors]:
    st.subheader("Before you ship", anchor=False)
    show_findings(cautions)
report_offer()
if export and export.changes:
    pieces.show_changes(export)
pieces.show_files(forms, export)
