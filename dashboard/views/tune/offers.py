"""The policies on offer, as cards."""

from typing import Literal

import streamlit as st

from core.decision import verdict
from core.scaling.changes import differences
from core.scaling.policy import Policy
from core.scaling.score_words import side_by_side
from core.scaling.tuning.result import Trial, Tuning
from dashboard.charts.frontier import MARKS
from dashboard.session import state
from dashboard.views.tune.controls import setting_label
from dashboard.widgets.page import escape, script_of


def adopt(policy: Policy, on_page: str) -> None:
    state.change("Use a policy from the search", state.workspace().with_service(candidate=policy))
    st.switch_page(script_of(on_page))


def show_offers(tuning: Tuning) -> None:
    if offers := verdict.offers(tuning):
        columns = st.columns(len(offers), border=True)
        for place, (name, trial) in enumerate(offers.items()):
            with columns[place]:
                show_offer(tuning, name, trial, leads=place == 0)


def show_offer(tuning: Tuning, name: str, trial: Trial, leads: bool) -> None:
    mark = MARKS.get(name, MARKS["Frontier"])
    days = "On the held-out days" if verdict.is_checked(tuning) else "On the training days"
    st.markdown(
        f':color[{mark.glyph}]{{foreground="{mark.colour}"}} **{name}**  \n'
        f"{days}, it {verdict.bill_change(tuning, trial)}."
    )
    now, today = (verdict.evidence(tuning, own) for own in (trial, tuning.baseline))
    risks = (
        "{}: **{}** :gray[(today {})]".format(label, *map(escape, side_by_side(score, now, today)))
        for label, score in (("Unserved", "unserved_fraction"), ("Overloaded", "overload_seconds"))
    )
    st.markdown("  \n".join(risks))
    changes = differences(tuning.baseline.policy, trial.policy)
    lines = (
        f":small[{escape(setting_label(change.name))} :gray[{change.old or 'unset'} →] "
        f"**{change.new or 'unset'}**]"
        for change in changes
    )
    st.markdown("  \n".join(lines) or "This is the current policy.")
    st.space("stretch")
    row, hint = st.container(horizontal=True, gap="xsmall"), "It becomes the candidate."
    kind: Literal["primary", "secondary"] = "primary" if leads else "secondary"
    if row.button("Open in Replay", key=f"open {name}", type=kind, help=hint):
        adopt(trial.policy, "replay")
    if changes and row.button("Export", key=f"export {name}", help=hint):
        adopt(trial.policy, "export")
