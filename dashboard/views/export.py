"""What do I ship?"""

import streamlit as st

from core.errors import InputError
from dashboard import state
from dashboard.widgets import export as pieces
from dashboard.widgets.lint import lint_service, show_findings
from dashboard.widgets.page import answer, show_refusal, title
from dashboard.widgets.policy_upload import policy_uploader
from dashboard.widgets.report import report_offer

with st.sidebar:
    policy_uploader("export-policy")
    st.caption("A file with another policy replaces the candidate too.")

service = state.workspace().service
title("Export", "What do I ship?", "policy")
export = None
try:
    export = pieces.exported(service.source, service.candidate)
except InputError as error:
    answer(f"The candidate cannot be written into {service.source.file_name}.")
    show_refusal(error)
else:
    answer(pieces.headline(export))

pieces.show_downloads(service, export)
report_offer()
if export and export.changes:
    pieces.show_changes(export)
elif export:
    st.caption("Change a setting on the Replay page, or adopt a recommendation on the Tune page.")

if findings := lint_service(service):
    st.subheader("Before you ship", anchor=False)
    show_findings(findings)
pieces.show_files(service, export)
