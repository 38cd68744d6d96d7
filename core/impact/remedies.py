"""The changes to a workspace that an impact calls for."""

from core.impact.assess import Impact
from core.resources.demand import Limit, WhatIf
from core.tiers.config import Allotment, TierConfig, TierPlan
from core.workspace import Workspace


def limit_to_raise(impact: Impact) -> Limit | None:
    """The least that the binding spread limit must be for the candidate's peak to fit."""
    expansion = impact.candidate and impact.candidate.expansion
    if not (impact.fit and expansion and (raised := expansion.limit_that_fits)):
        return None
    held = next(limit for limit in impact.fit.demand.limits if limit.name == raised.name)
    return held.replace(limit=raised.limit)


def guarantee_to_raise(impact: Impact) -> Allotment | None:
    """A guarantee that holds the candidate's peak, if the tier refuses some of what has room."""
    side = impact.candidate
    if not (side and impact.standing and side.seconds_refused):
        return None
    return impact.standing.covering(side.housed.peak)


def usual_startup_s(impact: Impact) -> int | None:
    return round(impact.wait.median_s) if impact.wait else None


def with_what_if(workspace: Workspace, what_if: WhatIf) -> Workspace:
    """Keep the changes to one job, and leave the Cluster page on the job that it shows."""
    choices = workspace.cluster_choices
    return workspace.replace(cluster_choices=choices.with_what_if(what_if).replace(job=choices.job))


def with_limit(workspace: Workspace, job: str, limit: Limit) -> Workspace:
    what_if = workspace.cluster_choices.what_if(job)
    limits = {own.name: own for own in (*what_if.limits, limit)}
    return with_what_if(workspace, what_if.replace(limits=tuple(limits.values())))


def with_guarantee(workspace: Workspace, guarantee: Allotment) -> Workspace:
    plan = workspace.tiers or TierPlan()
    edited = (plan.candidate or TierConfig()).with_rows(guarantee)
    return workspace.replace(tiers=plan.replace(candidate=edited))


def with_startup(workspace: Workspace, startup_s: int) -> Workspace:
    return workspace.with_service(world=workspace.service.world.replace(startup_s=startup_s))


def with_room(workspace: Workspace, room: int | None) -> Workspace:
    """Make replays and the tuner stay within a room, or with None, free them."""
    service = workspace.service
    return workspace.with_service(
        world=service.world.replace(room=room),
        tuning_choices=service.tuning_choices.replace(within_room=room is not None),
    )
