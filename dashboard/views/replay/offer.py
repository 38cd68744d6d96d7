"""Tune's card, while the candidate is a policy from the search."""

from functools import lru_cache

import streamlit as st

from core.base.wording import plural
from core.decision.judge import Decision, judge_workspace
from core.scaling.policy import Policy
from core.scaling.replay import Replay
from core.scaling.tuning.result import Tuning
from dashboard.caches import remembered
from dashboard.session import state
from dashboard.widgets.offer import offer_figures
from dashboard.widgets.page import escape


@lru_cache(maxsize=4)
def _names_in(search: Tuning) -> dict[Policy, str]:
    points = dict.fromkeys(map(search.policy_at, search.frontier), "A point on the frontier")
    return points | {trial.policy: name for name, trial in reversed(search.offers.items())}


def show_offer(search: Tuning, current: Replay, candidate: Replay) -> None:
    """Nothing is judged for any other candidate, so that a slider stays quick."""
    name = _names_in(search).get(candidate.policy)
    if name is None or candidate.policy == current.policy:
        return
    offer = judge_workspace(state.workspace(), remembered)
    with st.container(border=True, key="offer", gap="xsmall"):
        columns = st.columns([4, 5, 4])
        columns[0].markdown(f":gray[From Tune:] **{escape(name)}**")
        offer_figures(offer, columns)
        notes = ["A month is 30 days."] * offer.saving.is_quoted
        if offer.whole != (current.scores, candidate.scores):
            notes.append(_why_figures_differ(offer))
        if notes:
            st.caption(escape(" ".join(notes)))


def _why_figures_differ(offer: Decision) -> str:
    room = plural(offer.current.world.room or 0, "instance")
    return (
        f"This card holds both policies to the {room} that the cluster lets run. "
        "The rest of this page does not, so its figures can differ."
    )
