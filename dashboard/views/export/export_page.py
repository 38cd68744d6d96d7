"""What do I ship?"""

import streamlit as st

from core.errors import InputError
from dashboard.session import state
from dashboard.views.export import downloads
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
    lambda: downloads.say_what_is_loaded(service),
    needed=False,
)

findings = downloads.findings_in_file(state.workspace())
errors = [finding for finding in findings if finding.severity == "error"]
export = None
try:
    export = downloads.exported(state.workspace())
except InputError as error:
    answer(f"The candidate cannot be written into {service.source.file_name}.")
    show_refusal(error)
else:
    answer(downloads.headline(export, len(errors)))
with st.container():
    show_findings(errors)
if export:
    downloads.show_download(export, is_sound=not errors)
with st.sidebar:
    service_picker()
    forms = downloads.show_other_forms(service, export)

if cautions := [finding for finding in findings if finding not in errors]:
    st.subheader("Before you ship", anchor=False)
    show_findings(cautions)
downloads.report_offer()
if export and export.changes:
    downloads.show_changes(export)
downloads.show_files(forms, export)
