"""What do I ship?"""

import streamlit as st

from core.errors import InputError
from dashboard.session import state
from dashboard.views.export import parts
from dashboard.views.export.report import report_offer
from dashboard.widgets.lint import show_findings
from dashboard.widgets.page import answer, show_refusal, title
from dashboard.widgets.services import service_picker
from dashboard.widgets.uploads.own_data import own_data
from dashboard.widgets.uploads.policy import policy_uploader

service = state.workspace().service
title("Export", "What do I ship?", "policy")
own_data(
    "policy",
    policy_uploader,
    lambda: parts.say_what_is_loaded(service),
    needed=False,
)

findings = parts.findings_in_file(state.workspace())
errors = [finding for finding in findings if finding.severity == "error"]
export = None
try:
    export = parts.exported(state.workspace())
except InputError as error:
    answer(f"The candidate cannot be written into {service.source.file_name}.")
    show_refusal(error)
else:
    answer(parts.headline(export, len(errors)))
with st.container():
    show_findings(errors)
if export:
    parts.show_download(export, is_sound=not errors)
with st.sidebar:
    service_picker()
    forms = parts.show_other_forms(service, export)

if cautions := [finding for finding in findings if finding not in errors]:
    st.subheader("Before you ship", anchor=False)
    show_findings(cautions)
report_offer()
if export and export.changes:
    parts.show_changes(export)
parts.show_files(forms, export)
