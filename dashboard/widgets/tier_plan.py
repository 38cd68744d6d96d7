"""The tier plan in the workspace, which the Tiers and Impact pages both edit."""

from typing import Any

from core.tiers.config import RESOURCES, TierPlan
from core.workspace.tier_changes import plan_of, with_plan
from dashboard.session import state

_LABELS = ("CPU (cores)", "Memory (MB)", "Network (Mbps)", "Disk (MB)")
RESOURCE_LABELS = dict(zip(RESOURCES, _LABELS, strict=True))


def plan() -> TierPlan:
    return plan_of(state.workspace())


def change_plan(name: str = "Choose what the tiers show", **changes: Any) -> None:
    state.change(name, with_plan(state.workspace(), **changes))
