"""Offer the report. It is written only when the button is pressed."""

import re
from typing import Literal

import streamlit as st

from core.base.wording import number
from core.errors import InputError
from dashboard.report.case import Case
from dashboard.report.document import write_report
from dashboard.session import state
from dashboard.widgets.page import escape
from dashboard.widgets.scores import verdict_badge


def report_offer() -> None:
    row = st.container(horizontal=True, border=True, vertical_alignment="center", wrap=False)
    try:
        case = Case.of(state.workspace())
    except InputError as error:
        row.markdown(f"**Report for stakeholders**  \n{escape(error)}", width="stretch")
        return
    verdict = case.decision.verdict
    badge = verdict_badge(verdict)
    says = escape(verdict.sentence)
    if case.busier:
        says += f" The report also covers {number(case.service.traffic)}× the traffic."
    row.markdown(f"**Report for stakeholders** {badge}  \n{says}", width="stretch")
    with row:
        report_button(case, "export-report")


def report_button(
    case: Case, key: str, kind: Literal["primary", "secondary"] = "secondary"
) -> None:
    st.download_button(
        "Download report",
        lambda: write_report(case),
        re.sub(r"[^\w.-]+", "-", case.service.name).strip("-.") + "-report.html",
        mime="text/html",
        type=kind,
        icon=":material/description:",
        on_click="ignore",
        key=key,
        help="One HTML file that opens with no network and prints well. Of a job file it holds "
        "only the scaling block.",
    )
