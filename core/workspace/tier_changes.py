"""The changes to a workspace that load, edit and remove tiers."""

from typing import Any

from core.tiers.config import UNFILLED, Allotment, TierConfig, TierPlan
from core.tiers.demand import demand_of
from core.tiers.suggest import draft
from core.workspace import Workspace


def plan_of(workspace: Workspace) -> TierPlan:
    return workspace.tiers or TierPlan()


def edited_tiers(workspace: Workspace) -> TierConfig:
    """What an edit starts from."""
    return plan_of(workspace).candidate or UNFILLED


def with_plan(workspace: Workspace, **changes: Any) -> Workspace:
    return workspace.replace(tiers=plan_of(workspace).replace(**changes))


def with_allotment(workspace: Workspace, row: Allotment) -> Workspace:
    return with_plan(workspace, candidate=edited_tiers(workspace).with_rows(row))


def with_tiers(workspace: Workspace, loaded: TierPlan | None) -> Workspace:
    """Hold these tiers, or none. What the user chose on the page stays."""
    held = plan_of(workspace)
    plan = loaded and loaded.replace(
        follow_guarantees=held.follow_guarantees, resource=held.resource
    )
    return workspace.replace(tiers=plan, sample=workspace.sample - {"tiers"})


def with_drafted_tiers(workspace: Workspace) -> Workspace:
    """Tiers that are drafted from the sample's tasks are sample data too."""
    config = draft(demand_of(workspace.cluster.allocations if workspace.cluster else None))
    drafted = with_tiers(workspace, TierPlan(current=config, candidate=config))
    if "allocations" in workspace.sample:
        return drafted.replace(sample=drafted.sample | {"tiers"})
    return drafted
