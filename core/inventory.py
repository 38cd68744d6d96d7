"""What a workspace holds, part by part."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from core.wording import listed, plural, span
from core.workspace import Part, Workspace

Owner = Literal["yours", "sample", "none"]


class Holding(NamedTuple):
    part: Part
    owner: Owner
    summary: str = ""
    source: str = ""


def inventory(workspace: Workspace) -> tuple[Holding, ...]:
    service, cluster = workspace.service, workspace.cluster
    found: dict[Part, tuple[str, str]] = {}
    if series := service.series:
        length = max(int(one.times[-1] - one.times[0]) for one in series)
        sources = len({one.source for one in series})
        source = series[0].source if sources == 1 else plural(sources, "source")
        found["metrics"] = f"{len(series):,} series, {span(length)}", source
    found["policy"] = service.name, service.source.file_name
    if cluster and cluster.hosts:
        found["hosts"] = plural(len(cluster.hosts.frame), "host"), cluster.hosts.source
    if cluster and cluster.allocations:
        tasks = cluster.allocations
        found["allocations"] = plural(len(tasks.frame), "task"), tasks.source
    if events := workspace.events:
        found["events"] = plural(len(events.frame), "event"), events.source
    if (plan := workspace.tiers) and (config := plan.current or plan.candidate):
        found["tiers"] = plural(len({row.tier for row in config.rows}), "tier"), plan.source
    parts: tuple[Part, ...] = ("metrics", "policy", "hosts", "allocations", "events", "tiers")
    return tuple(
        Holding(part, "sample" if part in workspace.sample else "yours", *found[part])
        if part in found
        else Holding(part, "none")
        for part in parts
    )


def headline(holdings: Sequence[Holding]) -> str:
    yours = [holding.part for holding in holdings if holding.owner == "yours"]
    sample = [holding.part for holding in holdings if holding.owner == "sample"]
    if not yours:
        return "Only synthetic sample data is loaded. Upload or fetch your own."
    loaded = f"Your {listed(yours)} {'is' if yours == ['policy'] else 'are'} loaded"
    if len(sample) + len(yours) == len(holdings) and len(sample) > 1:
        return f"{loaded}; the rest is still sample data."
    if sample:
        verb = "is" if sample == ["policy"] else "are"
        return f"{loaded}; the {listed(sample)} {verb} still sample data."
    return f"{loaded}."
