"""Replays, remembered. Keys are digests of the content, so visitors share nothing but work."""

from functools import lru_cache

from core.scaling.policy import Policy
from core.scaling.replay import Replay, replay
from core.scaling.timeline import Timeline, prepare
from core.scaling.world import Workload, World


@lru_cache(maxsize=8)
def timeline_of(workload: Workload, hold_s: int | None) -> Timeline:
    return prepare(workload, hold_s)


@lru_cache(maxsize=16)
def replay_of(policy: Policy, workload: Workload, world: World) -> Replay:
    return replay(policy, timeline_of(workload, world.hold_s), world)
