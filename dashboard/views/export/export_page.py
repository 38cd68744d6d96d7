"""What do I ship?"""

import streamlit as st

from core.errors import InputError
from dashboard.session import state
from dashboard.views.export import policy_files
from dashboard.views.export.report_offer import report_offer
from dashboard.widgets.lint import show_findings
from dashboard.widgets.page import answer, show_refusal, title
from dashboard.widgets.uploads.own_data import own_data
from dashboard.widgets.uploads.policy import policy_uploader
from dashboard.widgets.workspace_controls import service_picker

service = state.workspace().service
title("Export", "What do I ship?", "policy")
own_data(
    "policy",
    policy_uploader,
    lambda: policy_files.say_what_is_loaded(service),
    needed=False,
)

findings = policy_files.findings_in_file(state.workspace())
errors = [finding for finding in findings if finding.severity == "error"]
export = None
try:
    export = policy_files.exported(state.workspace())
except InputError as error:
    answer(f"The candidate cannot be written into {service.source.file_name}.")
    show_refusal(error)
else:
    answer(policy_files.headline(export, len(errors)))
with st.container():
    show_findings(errors)
if export:
    policy_files.show_download(export, is_sound=not errors)
with st.sidebar:
    service_picker()
    forms = policy_files.show_other_forms(service, export)

if cautions := [finding for finding in findings if finding not in errors]:
    st.subheader("Before you ship", anchor=False)
    show_findings(cautions)
report_offer()
if export and export.changes:
    policy_files.show_changes(export)
policy_files.show_files(forms, export)
