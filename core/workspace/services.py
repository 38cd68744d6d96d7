"""Changes to a workspace's services: a policy file adds or renews them, and one can be removed."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError

from core.errors import InputError
from core.scaling.changes import apply_settings, differences
from core.scaling.policy import Policy, PolicySource
from core.scaling.tuning.result import Tuning
from core.workspace import Service, Workspace, identity_of


def with_policies(
    workspace: Workspace, source: PolicySource, policies: Sequence[Policy]
) -> Workspace:
    """Hold a service for each policy of a file, and select the first.

    That one takes the place of the sample's policy. A loaded service is touched only by a newer
    file of its own job, and keeps the user's edits.
    """
    if "policy" in workspace.sample:
        workspace = workspace.with_policy(source, policies[0])
    services = list(workspace.services)
    for policy in policies:
        if (place := _place_of(policy, services, workspace.selected)) is None:
            services.append(Service(source=source, current=policy, candidate=policy))
        else:
            services[place] = _renewed(services[place], source, policy)
    selected = _place_of(policies[0], services, workspace.selected)
    return workspace.replace(services=tuple(services), selected=selected)


def _place_of(policy: Policy, services: Sequence[Service], selected: int) -> int | None:
    places = [
        n for n, one in enumerate(services) if identity_of(one.current) == identity_of(policy)
    ]
    return selected if selected in places else next(iter(places), None)


def _renewed(service: Service, source: PolicySource, policy: Policy) -> Service:
    """Where the file and the user have both changed a setting, the file is the newer."""
    in_file = {change.name for change in differences(service.current, policy)}
    edits = edits_of(service.current, service.candidate)
    candidate = with_edits(policy, {n: text for n, text in edits.items() if n not in in_file})
    return service.replace(source=source, current=policy, candidate=candidate)


def edits_of(current: Policy, candidate: Policy) -> dict[str, str]:
    return {change.name: change.new for change in differences(current, candidate)}


def with_edits(policy: Policy, edits: dict[str, str]) -> Policy:
    """Apply edits that were made to another version of a policy, as far as they still fit."""
    with suppress(InputError, ValidationError):
        return apply_settings(policy, edits) if edits else policy
    together: dict[str, dict[str, str]] = {}
    for name, text in edits.items():
        together.setdefault(name.rpartition(".")[0] or name, {})[name] = text
    for settings in together.values():
        with suppress(InputError, ValidationError):
            policy = apply_settings(policy, settings)
    return policy


def shipped_together(workspace: Workspace) -> tuple[Service, ...]:
    """The selected service, and then the edited ones that come from the same file."""
    chosen = workspace.service
    by_name = {chosen.name: chosen}
    for service in workspace.services:
        if service.source == chosen.source and service.candidate != service.current:
            by_name.setdefault(service.name, service)
    return tuple(by_name.values())


def with_search(workspace: Workspace, tuning: Tuning) -> Workspace:
    """Give a finished search to its service, unless that has one which fits it better."""

    def searched(service: Service) -> Service:
        if identity_of(service.current) != identity_of(tuning.baseline.policy):
            return service
        tuned = service.replace(tuning=tuning)
        return tuned if tuned.fresh_tuning or not service.fresh_tuning else service

    return workspace.replace(services=tuple(map(searched, workspace.services)))


def without_service(workspace: Workspace, index: int) -> Workspace:
    """Keep the same service selected, if it stays."""
    if len(workspace.services) == 1:
        raise InputError("A workspace needs at least one service.")
    services = workspace.services[:index] + workspace.services[index + 1 :]
    selected = workspace.selected - (index < workspace.selected)
    return workspace.replace(services=services, selected=min(selected, len(services) - 1))
