"""The changes to a workspace that load and remove task events."""

from core.formats.events import joined_events
from core.resources.cluster import Cluster
from core.sla.inputs import Events
from core.sla.statuses import cluster_with_statuses
from core.workspace import Workspace
from core.workspace.cluster_changes import own_cluster, with_cluster


def uploaded_events(workspace: Workspace) -> Events | None:
    """The events that came in files of their own: not the sample's, or those in the allocations."""
    events, allocations = workspace.events, own_cluster(workspace).allocations
    if "events" in workspace.sample or (
        events and allocations and events.source == allocations.source
    ):
        return None
    return events


def with_events(workspace: Workspace, events: Events | None) -> Workspace:
    """Hold these events alone. The sample's cluster goes, since they are not about its tasks."""
    if events and "allocations" in workspace.sample:
        kept = own_cluster(workspace)
        workspace = with_cluster(workspace, None if kept == Cluster() else kept)
    return workspace.replace(
        events=events,
        cluster=cluster_with_statuses(workspace.cluster, events),
        sla_choices=workspace.sla_choices.replace(start_ms=None, end_ms=None, target=None),
        sample=workspace.sample - {"events"},
    )


def with_more_events(workspace: Workspace, events: Events) -> Workspace:
    """Add to the events uploaded so far, and keep what was chosen for those."""
    if (earlier := uploaded_events(workspace)) is None:
        return with_events(workspace, events)
    joined = joined_events([earlier, events])
    if len(joined.frame) == len(earlier.frame) and joined.partial == earlier.partial:
        return workspace
    added = with_events(workspace, joined)
    return added.replace(sla_choices=workspace.sla_choices)


def leaving_out_gaps(workspace: Workspace) -> Workspace:
    """Leave out unknown tasks, and waits with no PENDING, instead of refusing them."""
    return workspace.replace(events=workspace.events and workspace.events.replace(partial=True))
