"""A finished search: the verdict, the frontier, and the policies on offer."""

from typing import Literal

import streamlit as st

from core.scaling.changes import differences
from core.scaling.policy import Policy
from core.scaling.tuning import verdict
from core.scaling.tuning.result import Trial, Tuning
from core.wording import moment, percent, plural, span
from dashboard import state
from dashboard.charts.frontier import plot_frontier, policy_at
from dashboard.charts.style import PLOTLY_CONFIG
from dashboard.widgets import page


def _adopt(policy: Policy, on_page: str) -> None:
    state.keep(state.workspace().with_service(candidate=policy))
    st.switch_page(f"views/{on_page}.py")


def show_verdict(tuning: Tuning) -> None:
    page.answer(*verdict.sentences(tuning))


def show_frontier(tuning: Tuning) -> None:
    clicked = st.plotly_chart(
        plot_frontier(tuning),
        key="frontier",
        on_select="rerun",
        selection_mode="points",
        config=PLOTLY_CONFIG,
        alt="Cost against unserved demand for the best candidates, with the current policy marked",
    )
    tried = plural(tuning.candidates, "candidate")
    if tuning.stopped:
        tried += ", when the search was stopped,"
    days = "the whole recording"
    if tuning.holdout_start is not None:
        cut = tuning.holdout_start
        days = f"the {span(cut - tuning.start)} before {moment(cut)}. "
        days += f"The last {span(tuning.end - cut)} were held out"
    aside = " The recommendation keeps a margin, so it can lie off the frontier."
    aside = aside if tuning.improved else ""
    st.caption(f"The best of {tried} on {days}.{aside} Click a point to open it in Replay.")
    for point in clicked["selection"]["points"]:
        _adopt(policy_at(tuning, point["curve_number"], point["point_index"]), "replay")


def show_offers(tuning: Tuning) -> None:
    if offers := verdict.offers(tuning):
        columns = st.columns(len(offers), border=True)
        for place, (name, trial) in enumerate(offers.items()):
            with columns[place]:
                _offer(tuning, name, trial, leads=place == 0)


def _offer(tuning: Tuning, name: str, trial: Trial, leads: bool) -> None:
    scores = verdict.evidence(tuning, trial)
    overload = span(scores.overload_seconds) if scores.overload_seconds else "never"
    days = "Held out, it" if verdict.is_checked(tuning) else "It"
    st.markdown(
        f"**{name}**  \n{days} {verdict.bill_change(tuning, trial)}: "
        f"{percent(scores.unserved_fraction or 0)} unserved, {overload} overloaded."
    )
    changes = differences(tuning.baseline.policy, trial.policy)
    lines = (
        f"{page.escape(change.name.removeprefix('check.'))}: :gray[{change.old or 'unset'} →] "
        f"**{change.new or 'unset'}**"
        for change in changes
    )
    st.markdown("  \n".join(lines) or "This is the current policy.")
    st.space("stretch")
    row, hint = st.container(horizontal=True, gap="xsmall"), "It becomes the candidate."
    kind: Literal["primary", "secondary"] = "primary" if leads else "secondary"
    if row.button("Open in Replay", key=f"open {name}", type=kind, help=hint):
        _adopt(trial.policy, "replay")
    if changes and row.button("Export", key=f"export {name}", help=hint):
        _adopt(trial.policy, "export")
