"""What a policy from a search offers. Tune and Replay both show it, so they cannot disagree."""

import streamlit as st

from core.decision.judge import Decision
from dashboard.widgets.page import escape
from dashboard.widgets.scores import verdict_badge


def offer_figures(offer: Decision) -> None:
    """The verdict, the saving, and the risk on the held-out days."""
    st.markdown(verdict_badge(offer.verdict), help=escape(offer.verdict.sentence))
    st.markdown(escape(f"It {offer.saving}."), help=escape(f"Over {offer.saving.basis}."))
    risks = ["On the held-out days:"] if offer.later else []
    for label, score in (("Unserved", "unserved_fraction"), ("Overloaded", "overload_seconds")):
        today, now = map(escape, (offer.later or offer.whole).words(score))
        risks.append(f"{label}: **{now}** :gray[(today {today})]")
    st.markdown("  \n".join(risks))
