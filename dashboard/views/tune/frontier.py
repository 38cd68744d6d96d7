"""The frontier, and two ways to pick from it: by a click, and from a list."""

import streamlit as st

from core.base.wording import moment, plural, span
from core.decision.judge import Decision
from core.scaling.tuning.result import Tuning
from dashboard.charts.frontier import plot_frontier, point_in_words, policy_at
from dashboard.views.tune.offers import adopt, show_offer
from dashboard.widgets import page


def show_frontier(tuning: Tuning) -> None:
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
