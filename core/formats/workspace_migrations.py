"""Bring the stored values of an earlier format up to the present one, a version at a time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from core.errors import InputError
from core.formats.policies import read_named
from core.resources.allocations import allocation_frame
from core.resources.hosts import host_frame
from core.scaling.changes import unique_names
from core.scaling.policy import PolicySource
from core.scaling.timeline import prepare
from core.scaling.tuning.result import Trial, trial
from core.workspace import Service, Workspace

Stored = dict[str, Any]


def _from_1(workspace: Stored) -> None:
    """Tables gained columns, and scenarios the files that their edits were made to."""
    cluster = workspace["cluster"] or {}
    for part, completed in (("hosts", host_frame), ("allocations", allocation_frame)):
        if table := cluster.get(part):
            whole = completed(table["frame"])
            table["frame"] = whole.assign(**table["frame"])
    services = workspace["services"]
    by_name = dict(zip(unique_names(s["current"]["name"] for s in services), services, strict=True))
    saved = [choices for scenario in workspace["scenarios"] for choices in scenario["services"]]
    for name, service in by_name.items():
        its_choices = [choices for choices in saved if choices["name"] == name]
        if _has_shadowed_checks(service):
            for policy in (service["current"], *(s["candidate"] for s in (service, *its_choices))):
                policy["checks"] = tuple({c["name"]: c for c in policy["checks"]}.values())
        for choices in its_choices:
            choices["base"] = service["current"]
    for scenario in workspace["scenarios"]:
        scenario["base_tiers"] = (workspace["tiers"] or {}).get("current")


def _has_shadowed_checks(service: Stored) -> bool:
    """Of a job's checks with one name the autoscaler runs the last, and format 1 held them all."""
    names = [check["name"] for check in service["current"]["checks"]]
    if len(set(names)) == len(names):
        return False
    source = PolicySource.model_validate(service["source"])
    reading = read_named(source).get(service["current"]["name"])
    return bool(reading and reading.policy and len(reading.policy.checks) < len(names))


def with_searches_rechecked(workspace: Workspace) -> Workspace:
    """An earlier version's search stays as evidence only if its baseline still replays the same."""

    def rechecked(service: Service) -> Service:
        if not ((tuning := service.fresh_tuning) and service.workload):
            return service
        with suppress(InputError):
            timeline = prepare(service.workload, service.world.hold_s)
            if _figures(trial(service.current, timeline, service.world)) == _figures(
                tuning.baseline
            ):
                return service
        return service.replace(tuning=tuning.replace(workload_digest=""))

    return workspace.replace(services=tuple(map(rechecked, workspace.services)))


def _figures(replayed: Trial) -> list[tuple[int, int | None, int]]:
    parts = filter(None, (replayed.train, replayed.holdout))
    return [(part.actions, part.overload_seconds, part.seconds_without_data) for part in parts]


MIGRATIONS: tuple[Callable[[Stored], None], ...] = (_from_1,)
"""The first takes format 1 to format 2, and so on."""
