"""The tabs under the chart. Only the open one is worked out."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from core.base.wording import number, with_difference
from core.scaling.diagnosis import findings
from core.scaling.replay import Replay
from core.scaling.scores import Scores
from core.scaling.summary import caveats
from core.workspace import Service
from dashboard.views.replay.calculator import calculator
from dashboard.views.replay.trust import trust
from dashboard.views.replay.why import action_table, chosen_moment, why
from dashboard.widgets.lint import lint_service, reading_of, show_findings
from dashboard.widgets.page import escape, tabs

_OPEN_TAB = "replay:tab"

_findings = lru_cache(maxsize=8)(findings)


def marked_moment(candidate: Replay) -> int | None:
    return chosen_moment(candidate) if st.session_state.get(_OPEN_TAB) == "Why?" else None


def details(
    service: Service, current: Replay, candidate: Replay, check: int, moment: int | None
) -> None:
    views = {
        "Findings": lambda: _findings_tab(service, candidate),
        "Why?": lambda: why(candidate, moment or 0),
        "Actions": lambda: action_table(candidate),
        "Calculator": lambda: calculator(candidate.policy, check, candidate.timeline.workload),
        "Can I trust this?": lambda: trust(current),
        "All scores": lambda: _all_scores(current.scores, candidate.scores),
    }
    tabs(_OPEN_TAB, views)


def _findings_tab(service: Service, candidate: Replay) -> None:
    reading = reading_of(service.source, service.name)
    found = [*lint_service(service), *map(reading.located, _findings(candidate))]
    show_findings(found)
    if not found:
        st.success("Neither lint nor the replay found a fault.", icon=":material/check_circle:")
    workload = candidate.timeline.workload
    for check in candidate.policy.querying_checks:
        signal = workload.signal_for(check)
        st.caption(
            f"**{escape(signal.name)}** ({signal.kind}) stands for the query of "
            f"**{escape(check.name)}**: {escape(check.query)}"
        )


def show_caveats(result: Replay) -> None:
    if notes := caveats(result.timeline):
        st.caption("  \n".join(f":material/info: {escape(note)}" for note in notes))


def _all_scores(before: Scores, after: Scores) -> None:
    rows = []
    for name, about in Scores.model_fields.items():
        was, now = getattr(before, name), getattr(after, name)
        if was is None or now is None:
            rows.append((name, "–", "–", "", about.description))
            continue
        earlier, value, amount = with_difference(number, was, now, 4)
        change = "" if value == earlier else ("+" if now > was else "-") + amount
        rows.append((name, earlier, value, change, about.description))
    table = pd.DataFrame(rows, columns=["Score", "Current", "Candidate", "Difference", "Meaning"])
    st.dataframe(table, hide_index=True, height="content", alt="Every score of both policies")
