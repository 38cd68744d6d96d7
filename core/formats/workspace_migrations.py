"""Bring the stored values of an earlier format up to the present one, a version at a time."""

from collections.abc import Callable
from typing import Any

from core.resources.allocations import allocation_frame
from core.resources.hosts import host_frame
from core.scaling.changes import unique_names

Stored = dict[str, Any]


def _from_1(workspace: Stored) -> None:
    """Tables gained columns, and scenarios the files that their edits were made to."""
    cluster = workspace["cluster"] or {}
    for part, completed in (("hosts", host_frame), ("allocations", allocation_frame)):
        if table := cluster.get(part):
            whole = completed(table["frame"])
            table["frame"] = whole.assign(**table["frame"])
    policies = [service["current"] for service in workspace["services"]]
    today = dict(zip(unique_names(policy["name"] for policy in policies), policies, strict=True))
    for scenario in workspace["scenarios"]:
        scenario["base_tiers"] = (workspace["tiers"] or {}).get("current")
        for choices in scenario["services"]:
            choices["base"] = today.get(choices["name"])


MIGRATIONS: tuple[Callable[[Stored], None], ...] = (_from_1,)
"""The first takes format 1 to format 2, and so on."""
