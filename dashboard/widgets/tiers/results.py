"""The tier plan in the workspace, and its results, each worked out once."""

from functools import lru_cache
from typing import Any

import streamlit as st
from pydantic import ValidationError

from core.resources.allocations import Allocations
from core.tiers import admission, demand, suggest
from core.tiers.config import TierConfig, TierPlan
from dashboard import state

TYPED, ROUND, REFUSAL = "tiers-typed", "tiers-round", "tiers-refusal"

demand_of = lru_cache(maxsize=2)(demand.demand_of)
admit = lru_cache(maxsize=8)(admission.admit)
suggestion_for = lru_cache(maxsize=8)(suggest.suggest)


def plan() -> TierPlan:
    return state.workspace().tiers or TierPlan()


def allocations() -> Allocations | None:
    cluster = state.workspace().cluster
    return cluster.allocations if cluster else None


def admissions() -> tuple[admission.Admission, admission.Admission]:
    """Under the current tiers, and under the candidate."""
    held = plan()
    current, candidate = (
        admit(own, demand_of(allocations(), demand.homes_in(own) if held.follow_guarantees else ()))
        for own in (held.current, held.candidate)
    )
    return current, candidate


def change_plan(**changes: Any) -> None:
    state.keep(state.workspace().replace(tiers=plan().replace(**changes)))


def reset_plan(**changes: Any) -> None:
    """Change the plan from outside the table."""
    change_plan(**changes)
    forget_typing()


def start_from(config: TierConfig | None) -> None:
    reset_plan(current=config, candidate=config)


def forget_typing() -> None:
    """What was typed in the table would cover a change from elsewhere."""
    if st.session_state.pop(TYPED, False):
        st.session_state[ROUND] = st.session_state.get(ROUND, 0) + 1


def refuse(error: ValidationError) -> None:
    st.session_state[REFUSAL] = error
    forget_typing()
