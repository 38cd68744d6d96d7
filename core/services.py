"""Add a service to a workspace, or take one out."""

from core.errors import InputError
from core.scaling.policy import Policy, PolicySource
from core.workspace import Part, Service, Workspace

_PARTS: frozenset[Part] = frozenset({"policy", "metrics"})


def with_new_service(workspace: Workspace, source: PolicySource, policy: Policy) -> Workspace:
    """Add a service with no metrics yet, and select it. The sample's services make way."""
    sample = workspace.sample & _PARTS
    if len(sample) == 1:
        raise InputError(
            f"{workspace.service.name} still has the sample {min(sample)}. Load its own on the "
            "Replay page before you add another service."
        )
    others = () if sample else workspace.services
    if any(service.name == policy.name for service in others):
        raise InputError(
            f"A service named {policy.name} is loaded already. To change its policy, upload the "
            "file on the Replay page."
        )
    return workspace.replace(
        services=(*others, Service(source=source, current=policy, candidate=policy)),
        selected=len(others),
        sample=workspace.sample - _PARTS,
    )


def without_service(workspace: Workspace, index: int) -> Workspace:
    """Keep the same service selected, if it stays."""
    if len(workspace.services) == 1:
        raise InputError("A workspace needs at least one service.")
    services = workspace.services[:index] + workspace.services[index + 1 :]
    selected = workspace.selected - (index < workspace.selected)
    return workspace.replace(services=services, selected=min(selected, len(services) - 1))
