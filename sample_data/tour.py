"""What the tour changes in a workspace, beyond what the pages' own buttons do."""

import math

from core.impact.assess import Impact
from core.impact.remedies import guarantee_to_raise
from core.tiers.config import Allotment
from core.workspace import Workspace
from core.workspace.scenarios import kept_aside, restored, scenario_of

BEFORE_THE_TOUR = "Before the tour"


def can_tour(workspace: Workspace, sample: Workspace) -> bool:
    """Only while nothing of the user's own is loaded, and the story's service is still there."""
    return workspace.is_all_sample and sample.service.current in (
        service.current for service in workspace.services
    )


def begun(workspace: Workspace, sample: Workspace) -> Workspace:
    """Go back to the sample's choices. Those that the user has made are kept as a scenario."""
    fresh = restored(workspace, scenario_of(sample, "sample"))
    if fresh != workspace:
        fresh = fresh.replace(scenarios=kept_aside(workspace, BEFORE_THE_TOUR))
    place = [service.current for service in fresh.services].index(sample.service.current)
    fresh = fresh.replace(selected=place)
    # The sample's world has no room to stay within.
    choices = fresh.service.tuning_choices.replace(within_room=False)
    return fresh.with_service(tuning_choices=choices, job=sample.service.job)


def moved_guarantees(impact: Impact) -> tuple[Allotment, ...]:
    """A guarantee that holds the peak, then that of the bucket which can best spare the cores.

    Raising one alone would eat the tier's remainder, on which other buckets' queues depend.
    """
    raised, plan = guarantee_to_raise(impact), impact.workspace.tiers
    if not (raised and impact.standing and impact.admissions and plan and plan.candidate):
        return ()
    buckets = impact.admissions[1].buckets
    others = buckets[(buckets["tier"] == raised.tier) & (buckets["bucket"] != raised.bucket)]
    idle = others["guarantee_cpu"] - others["usage_cpu"] - others["admitted_cpu"]
    cores = min(raised.cpu - impact.standing.guarantee[0], math.floor(max(idle, default=0)))
    if cores <= 0:
        return (raised,)
    lender = plan.candidate.find(raised.tier, str(others["bucket"].iloc[idle.argmax()]))
    assert lender is not None
    return raised, lender.replace(cpu=lender.cpu - cores)
