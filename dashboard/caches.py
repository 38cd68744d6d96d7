"""Results that several pages need, cached by a digest of their inputs, so visitors never mix."""

from functools import cache, lru_cache
from typing import Any

from core.impact.assess import Impact, assess
from core.resources.allocations import Allocations
from core.scaling.policy import Policy
from core.scaling.replay import Replay, replay
from core.scaling.timeline import Timeline, prepare
from core.scaling.world import Workload, World
from core.sla import history
from core.sla.inputs import Events
from core.sla.timings import Timings, measure
from core.workspace import Workspace

task_history = lru_cache(maxsize=2)(history.join)
assumed_running = lru_cache(maxsize=2)(history.assumed_running)
_measure = lru_cache(maxsize=4)(measure)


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


def timings_in(
    allocations: Allocations, events: Events, start_ms: int | None = None, end_ms: int | None = None
) -> Timings:
    joined = task_history(allocations, events)
    return _measure(joined, joined.window(start_ms, end_ms))
