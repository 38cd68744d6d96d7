"""The Tiers page's results, each worked out once."""

from functools import lru_cache

from core.resources.allocations import Allocations
from core.tiers import admission, demand, suggest
from core.workspace import Workspace
from core.workspace.tier_changes import plan_of

demand_of = lru_cache(maxsize=2)(demand.demand_of)
admit = lru_cache(maxsize=8)(admission.admit)
suggestion_for = lru_cache(maxsize=8)(suggest.suggest)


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
