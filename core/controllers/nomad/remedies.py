"""Nomad's settings that might end flapping or an overload."""

from collections.abc import Iterator

from core.base.durations import format_duration
from core.controllers.nomad.policy import NomadPolicy
from core.controllers.nomad.strategies import PassThrough, TargetValue
from core.scaling.policy import named_checks
from core.scaling.remedies import Remedy
from core.scaling.replay import Replay


def calmer(policy: NomadPolicy) -> Iterator[Remedy]:
    for name, check in named_checks(policy.checks).items():
        if isinstance(check.strategy, TargetValue):
            wider = (band for band in (0.1, 0.2, 0.3) if band > check.strategy.threshold)
            yield from (Remedy("threshold", str(band), name) for band in wider)
    waits = {"cooldown": policy.cooldown_s, "cooldown_on_scale_up": policy.cooldown_on_scale_up_s}
    for setting, wait_s in waits.items():
        if wait_s:
            longer = max(min(2 * wait_s, 3600), 300), max(min(3 * wait_s, 3600), 900)
            yield from (Remedy(setting, format_duration(seconds)) for seconds in longer)


def quicker(result: Replay[NomadPolicy], cause: str, needed: int) -> Iterator[Remedy]:
    policy, world = result.policy, result.world
    if cause == "cooldown":
        # Any shorter, and the next action would rest on a metric from before this one.
        settled_s = max(world.startup_s, 1) + int(result.program.rules["delay"].max())
        waits = {"cooldown_on_scale_up": policy.wait_after_up_s, "cooldown": policy.cooldown_s}
        for setting, wait_s in waits.items():
            shorter = sorted({max(wait_s // 2, settled_s), settled_s}, reverse=True)
            yield from (Remedy(setting, format_duration(s)) for s in shorter if s < wait_s)
    if cause == "max_scale_up":
        for name, check in named_checks(policy.checks).items():
            if isinstance(step := check.strategy, TargetValue | PassThrough):
                today = needed if step.max_scale_up is None else max(step.max_scale_up, 0)
                wider = sorted({min(2 * today + 2, needed), needed})
                yield from (Remedy("max_scale_up", str(n), name) for n in wider if n > today)
