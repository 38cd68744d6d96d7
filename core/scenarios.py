"""Named scenarios: the choices of a workspace, kept apart from its data."""

from core.errors import InputError
from core.scaling.changes import unique_names
from core.workspace import (
    MOST_SCENARIOS,
    Part,
    Scenario,
    Service,
    ServiceChoices,
    SignalLimits,
    Workspace,
)


def scenario_of(workspace: Workspace, name: str) -> Scenario:
    services = zip(service_names(workspace), workspace.services, strict=True)
    return Scenario(
        name=name,
        services=tuple(_choices_of(service, own_name) for own_name, service in services),
        tiers=workspace.tiers and workspace.tiers.candidate,
        cluster_choices=workspace.cluster_choices,
        sample=workspace.sample,
    )


def with_scenario(workspace: Workspace, name: str) -> Workspace:
    """Save the present choices under a name, in place of any scenario that has it."""
    if not (name := " ".join(name.split())):
        raise InputError("A scenario needs a name.")
    by_name = {kept.name: kept for kept in (*workspace.scenarios, scenario_of(workspace, name))}
    if len(by_name) > MOST_SCENARIOS:
        raise InputError(f"A workspace holds at most {MOST_SCENARIOS} scenarios. Delete one first.")
    return workspace.replace(scenarios=tuple(by_name.values()))


def kept_aside(workspace: Workspace, name: str) -> tuple[Scenario, ...]:
    """The scenarios, with the present choices among them. A name that is taken gets a number."""
    if saved_as(workspace):
        return workspace.scenarios
    taken = {scenario.name for scenario in workspace.scenarios}
    names = (name, *(f"{name} {n + 2}" for n in range(len(taken))))
    return with_scenario(workspace, next(own for own in names if own not in taken)).scenarios


def without_scenario(workspace: Workspace, name: str) -> Workspace:
    return workspace.replace(scenarios=tuple(s for s in workspace.scenarios if s.name != name))


def find_scenario(workspace: Workspace, name: str) -> Scenario:
    for scenario in workspace.scenarios:
        if scenario.name == name:
            return scenario
    names = ", ".join(scenario.name for scenario in workspace.scenarios) or "none"
    raise InputError(f'the workspace has no scenario "{name}"; it has {names}')


def restored(workspace: Workspace, scenario: Scenario) -> Workspace:
    """Apply a scenario's choices. Those made on sample data never reach the user's own."""
    services = tuple(
        _with_choices(service, choices)
        if (choices := choices_for(workspace, scenario, index))
        else service
        for index, service in enumerate(workspace.services)
    )
    workspace = workspace.replace(services=services)
    if workspace.tiers and scenario.tiers and _applies(workspace, scenario, "tiers"):
        workspace = workspace.replace(tiers=workspace.tiers.replace(candidate=scenario.tiers))
    if _applies(workspace, scenario, "hosts", "allocations"):
        workspace = workspace.replace(cluster_choices=scenario.cluster_choices)
    return workspace


def choices_for(workspace: Workspace, scenario: Scenario, index: int) -> ServiceChoices | None:
    """What a scenario holds for a service, unless it was saved before that was loaded."""
    if not _applies(workspace, scenario, "policy", "metrics"):
        return None
    name = service_names(workspace)[index]
    return next((choices for choices in scenario.services if choices.name == name), None)


def saved_as(workspace: Workspace) -> Scenario | None:
    """The latest scenario that holds exactly the present choices."""
    kept = reversed(workspace.scenarios)
    return next((one for one in kept if one == scenario_of(workspace, one.name)), None)


def service_names(workspace: Workspace) -> list[str]:
    return unique_names(service.name for service in workspace.services)


def _applies(workspace: Workspace, scenario: Scenario, *parts: Part) -> bool:
    return (workspace.sample ^ scenario.sample).isdisjoint(parts)


def _choices_of(service: Service, name: str) -> ServiceChoices:
    signals = tuple(
        SignalLimits(name=signal.name, capacity=signal.capacity, ceiling=signal.ceiling)
        for signal in (service.workload.signals if service.workload else ())
    )
    return ServiceChoices(
        name=name,
        candidate=service.candidate,
        world=service.world,
        traffic=service.traffic,
        signals=signals,
    )


def _with_choices(service: Service, choices: ServiceChoices) -> Service:
    workload = service.workload
    if workload:
        limits = {kept.name: kept.model_dump(exclude={"name"}) for kept in choices.signals}
        signals = (signal.replace(**limits.get(signal.name, {})) for signal in workload.signals)
        workload = workload.replace(signals=tuple(signals))
    return service.replace(
        candidate=choices.candidate, world=choices.world, traffic=choices.traffic, workload=workload
    )
