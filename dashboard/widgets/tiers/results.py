"""The tier plan in the workspace, and its results, each worked out once."""

from functools import lru_cache
from typing import Any

import streamlit as st

from core.tiers import admission, demand, suggest
from core.tiers.config import TierPlan
from dashboard import state

demand_of = lru_cache(maxsize=2)(demand.demand_of)
admit = lru_cache(maxsize=8)(admission.admit)
suggestion_for = lru_cache(maxsize=8)(suggest.suggest)


def plan() -> TierPlan:
    return state.workspace().tiers or TierPlan()


def change_plan(**changes: Any) -> None:
    state.keep(state.workspace().replace(tiers=plan().replace(**changes)))


def reset_plan(**changes: Any) -> None:
    """Change the plan from outside the editor, whose own edits would otherwise cover the change."""
    change_plan(**changes)
    st.session_state["tiers-round"] = st.session_state.get("tiers-round", 0) + 1
