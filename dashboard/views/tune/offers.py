"""The policies on offer: as cards, and as a frontier to pick from by a click or from a list."""

from typing import Literal

import streamlit as st

from core.base.wording import moment, plural, span
from core.decision import advice
from core.decision.judge import Decision
from core.scaling.changes import differences
from core.scaling.policy import Policy
from core.scaling.tuning.result import Tuning
from dashboard.charts.frontier import MARKS, plot_frontier, point_in_words, policy_at
from dashboard.session import state
from dashboard.views.tune.controls import setting_label
from dashboard.widgets import page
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


def show_frontier(tuning: Tuning, decision: Decision) -> None:
    clicked = page.chart(
        plot_frontier(tuning),
        key="frontier",
        on_select="rerun",
        selection_mode="points",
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
    if decision.current.world.room != tuning.world.room:
        aside += " Only this chart and the heat map leave out the cluster's room."
    st.caption(f"The best of {tried} on {days}.{aside} A click opens a point in Replay.")
    for point in clicked["selection"]["points"]:
        adopt(policy_at(tuning, point["curve_number"], point["point_index"]), "replay")


def pick_from_frontier(tuning: Tuning, decision: Decision) -> None:
    left, right = st.columns([3, 2], gap="medium")
    place = left.container(height=380).radio(
        "From the cheapest to the safest, on the training days",
        range(len(tuning.frontier)),
        # Numbered, since two points can round alike, and Streamlit tells options by their labels.
        format_func=lambda at: f":gray[{at + 1}] {point_in_words(tuning, tuning.frontier[at])}",
        help="The chart's small points, from left to right. Arrow keys step through them.",
    )
    if place is not None:
        picked = decision.instead(tuning.policy_at(tuning.frontier[place]))
        with right.container(border=True):
            show_offer("This point", picked, leads=False)
