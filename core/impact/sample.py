"""Keep the sample company out of the answers for a user's own service."""

from core.base.wording import listed
from core.resources.cluster import Cluster, ClusterChoices
from core.workspace import Part, Workspace

_CLUSTER_PARTS: frozenset[Part] = frozenset({"hosts", "allocations", "events", "tiers"})


def without_sample_cluster(workspace: Workspace) -> Workspace:
    """Leave out the sample's cluster, events and tiers, unless the service is the sample's too."""
    sample = workspace.sample & _CLUSTER_PARTS
    if not sample or {"policy", "metrics"} <= workspace.sample:
        return workspace
    changes: dict[str, object] = dict.fromkeys(sample & {"events", "tiers"})
    if sample & {"hosts", "allocations"}:
        cluster = workspace.cluster or Cluster()
        changes["cluster"] = cluster.replace(**dict.fromkeys(sample & {"hosts", "allocations"}))
        changes["cluster_choices"] = ClusterChoices()
    return workspace.replace(**changes, sample=workspace.sample - sample)


def mixture(workspace: Workspace) -> str:
    """Warn where the user's data is still joined to the sample's. Empty where it is not."""
    workspace = without_sample_cluster(workspace)
    cluster = workspace.cluster
    loaded: dict[Part, object] = {
        "policy": True,
        "metrics": workspace.service.series,
        "hosts": cluster and cluster.hosts,
        "allocations": cluster and cluster.allocations,
        "events": workspace.events,
        "tiers": workspace.tiers and workspace.tiers.candidate,
    }
    sample = [part for part, held in loaded.items() if held and part in workspace.sample]
    yours: list[str] = [p for p, held in loaded.items() if held and p not in workspace.sample]
    yours += ["job definitions"] * bool(cluster and cluster.jobs)
    if not (sample and yours):
        return ""
    return (
        f"This joins your {listed(yours)} to the synthetic sample's {listed(sample)}. "
        "It shows how Impact works, and says nothing about your own system."
    )
