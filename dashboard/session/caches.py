"""Replays and impacts, remembered by a digest of their inputs, so visitors share only work."""

from functools import cache, lru_cache
from typing import Any

from core.impact.assess import Impact, assess
from core.scaling.policy import Policy
from core.scaling.replay import Replay, replay
from core.scaling.timeline import Timeline, prepare
from core.scaling.world import Workload, World
from core.workspace import Workspace


@lru_cache(maxsize=8)
def timeline_of(workload: Workload, hold_s: int | None) -> Timeline:
    return prepare(workload, hold_s)


@lru_cache(maxsize=16)
def replay_of(policy: Policy, workload: Workload, world: World) -> Replay:
    return replay(policy, timeline_of(workload, world.hold_s), world)


@cache
def remembered(step: Any) -> Any:
    return timeline_of if step is prepare else lru_cache(maxsize=12)(step)


def impact_of(workspace: Workspace) -> Impact:
    return assess(workspace, remembered)
