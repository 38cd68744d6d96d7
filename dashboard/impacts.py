"""Impacts, with their steps remembered, so that a control redoes only what it changes."""

from functools import cache, lru_cache
from typing import Any

from core.impact.assess import Impact, assess
from core.scaling.timeline import prepare
from core.workspace import Workspace
from dashboard.replays import timeline_of


@cache
def remembered(step: Any) -> Any:
    return timeline_of if step is prepare else lru_cache(maxsize=12)(step)


def impact_of(workspace: Workspace) -> Impact:
    return assess(workspace, remembered)
