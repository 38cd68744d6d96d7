"""Put a user's cluster into a workspace, without mixing it with the sample company."""

from core.resources.cluster import Cluster, ClusterChoices
from core.sla.inputs import Events
from core.sla.statuses import cluster_with_statuses
from core.workspace import Part, Workspace

_SAMPLE_CLUSTER: frozenset[Part] = frozenset({"hosts", "allocations", "events", "tiers"})


def own_cluster(workspace: Workspace) -> Cluster:
    """The parts of the cluster that are the user's own."""
    held, sample = workspace.cluster or Cluster(), workspace.sample
    return held.replace(
        hosts=None if "hosts" in sample else held.hosts,
        allocations=None if "allocations" in sample else held.allocations,
    )


def with_cluster(
    workspace: Workspace, cluster: Cluster | None, events: Events | None = None
) -> Workspace:
    """Hold this cluster, and any events that came with its allocations.

    What is left of the sample's cluster, events and tiers goes. Files that the user loaded stay,
    but for events that were read from the allocations now replaced.
    """
    sample, before = workspace.sample, own_cluster(workspace).allocations
    after = cluster.allocations if cluster else None
    held = None if "events" in sample else workspace.events
    if held and before and held.source == before.source:
        events = events or (held if after and after.source == before.source else None)
    else:
        events = held or events
    if events != workspace.events:
        workspace = _without_window(workspace)
    if cluster is None or sample & {"hosts", "allocations"}:
        untied = tuple(service.replace(job=None) for service in workspace.services)
        workspace = workspace.replace(cluster_choices=ClusterChoices(), services=untied)
    return workspace.replace(
        cluster=cluster_with_statuses(cluster, events),
        events=events,
        tiers=None if "tiers" in sample else workspace.tiers,
        sample=sample - _SAMPLE_CLUSTER,
    )


def _without_window(workspace: Workspace) -> Workspace:
    """SLA's window was chosen for the earlier events."""
    choices = workspace.sla_choices.replace(start_ms=None, end_ms=None, target=None)
    return workspace.replace(sla_choices=choices)


def without_cluster(workspace: Workspace) -> Workspace:
    """Also drop its events and all that was said of it, which would mislead about the next."""
    return _without_window(with_cluster(workspace, None)).replace(
        events=None,
        sheets=tuple(sheet.without_answers(["mhz_per_core"]) for sheet in workspace.sheets),
    )
