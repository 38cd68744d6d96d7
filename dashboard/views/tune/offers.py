"""The policies on offer, as cards."""

from typing import Literal

import streamlit as st

from core.decision import advice
from core.decision.judge import Decision
from core.scaling.changes import differences
from core.scaling.policy import Policy
from dashboard.charts.frontier import MARKS
from dashboard.session import state
from dashboard.views.tune.controls import setting_label
from dashboard.widgets.page import escape, script_of
from dashboard.widgets.scores import verdict_badge


def adopt(policy: Policy, on_page: str) -> None:
    state.change("Use a policy from the search", state.workspace().with_service(candidate=policy))
    st.switch_page(script_of(on_page))


def show_offers(decision: Decision) -> None:
    if offers := advice.offers(decision):
        columns = st.columns(len(offers), border=True)
        for place, (name, offer) in enumerate(offers.items()):
            with columns[place]:
                show_offer(name, offer, leads=place == 0)


def show_offer(name: str, offer: Decision, leads: bool) -> None:
    mark, policy = MARKS.get(name, MARKS["Frontier"]), offer.candidate.policy
    st.markdown(f':color[{mark.glyph}]{{foreground="{mark.colour}"}} **{name}**')
    st.markdown(verdict_badge(offer.verdict), help=escape(offer.verdict.sentence))
    st.markdown(escape(f"It {offer.saving}."), help=escape(f"Over {offer.saving.basis}."))
    risks = ["On the held-out days:"] if offer.later else []
    for label, score in (("Unserved", "unserved_fraction"), ("Overloaded", "overload_seconds")):
        today, now = map(escape, (offer.later or offer.whole).words(score))
        risks.append(f"{label}: **{now}** :gray[(today {today})]")
    st.markdown("  \n".join(risks))
    changes = differences(offer.current.policy, policy)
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
        adopt(policy, "replay")
    if changes and row.button("Export", key=f"export {name}", help=hint):
        adopt(policy, "export")
