"""The tier plan in the workspace, and its results, each worked out once."""

from functools import lru_cache
from typing import Any

from core.resources.allocations import Allocations
from core.tiers import admission, demand, suggest
from core.tiers.config import TierPlan
from core.workspace import Workspace
from core.workspace.tier_changes import plan_of, with_plan
from dashboard.session import state

demand_of = lru_cache(maxsize=2)(demand.demand_of)
admit = lru_cache(maxsize=8)(admission.admit)
suggestion_for = lru_cache(maxsize=8)(suggest.suggest)


def plan() -> TierPlan:
    return plan_of(state.workspace())


def allocations_in(workspace: Workspace) -> Allocations | None:
    return workspace.cluster.allocations if workspace.cluster else None


def admissions(workspace: Workspace) -> tuple[admission.Admission, admission.Admission]:
    """Under the current tiers, and under the candidate."""
    held, tasks = plan_of(workspace), allocations_in(workspace)
    current, candidate = (
        admit(config, demand_of(tasks, demand.homes_in(config) if held.follow_guarantees else ()))
        for config in (held.current, held.candidate)
    )
    return current, candidate


def change_plan(name: str = "Choose what the tiers show", **changes: Any) -> None:
    state.change(name, with_plan(state.workspace(), **changes))
