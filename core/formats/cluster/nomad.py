"""Nomad's replies about nodes and allocations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from core.formats.cluster.entries import (
    Entry,
    Fields,
    dig,
    frame_of,
    hosts_of,
    reading,
    size,
    sources_named,
)
from core.resources import gpu_models
from core.resources.allocations import ASSUMED_MHZ_NOTE, Allocations
from core.resources.hosts import Entries, Hosts
from core.resources.nomad_constraints import attribute_for

NODES_REQUEST = "GET /v1/nodes?resources=true"
ALLOCATIONS_REQUEST = "GET /v1/allocations?namespace=*&resources=true"
ASSUMED_MHZ_PER_CORE = 2500.0
SYSTEM_TYPES = ("system", "sysbatch")
NOMAD_STATUSES = {
    "pending": "STARTING",
    "running": "RUNNING",
    "complete": "FINISHED",
    "failed": "FAILED",
    "lost": "LOST",
    "unknown": "PARTITIONED",
}

Kind = Literal["node", "allocation", "job"]
_INDEX = re.compile(r"\[(\d{1,9})\]$")
_PORT_SPANS = re.compile(r"(\d+(-\d+)?(,|$))*", re.ASCII)


def nomad_entries(document: Any, source: str) -> Iterator[tuple[Kind, Entry]]:
    """Find the nodes, allocations and jobs in a reply of the API or of `nomad ... -json`."""
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        if isinstance(item, list):
            yield from nomad_entries(item, source)
        if not isinstance(item, dict):
            continue
        kind: Kind
        if "ClientStatus" in item and ("TaskGroup" in item or "JobID" in item):
            kind = "allocation"
        elif "SchedulingEligibility" in item or "NodeResources" in item:
            kind = "node"
        elif "JobSummary" in item or isinstance(item.get("TaskGroups"), list):
            kind = "job"
        else:
            for wrapper in ("Job", "Allocations"):
                if isinstance(item.get(wrapper), dict | list):
                    yield from nomad_entries(item[wrapper], source)
            continue
        yield kind, Entry(item, source, f"{kind} {number} ({item.get('Name') or item.get('ID')})")


def job_name(namespace: str | None, job: str, group: str) -> str:
    return f"{namespace or 'default'}/{job}/{group}"


def lifecycle_cost(tasks: Iterable[tuple[Fields | None, float]]) -> float:
    """What a group holds of one resource, given each task's lifecycle and amount.

    Nomad keeps the most that any phase needs for as long as the allocation lives.
    """
    before = during = after = 0.0
    for lifecycle, amount in tasks:
        hook = dig(lifecycle, "Hook")
        if hook == "prestart":
            before += amount
            during += amount if dig(lifecycle, "Sidecar") else 0
        elif hook == "poststop":
            after += amount
        else:
            during += amount
    return max(before, during, after)


def read_nodes(entries: Sequence[Entry]) -> Hosts:
    """Read nodes. Where the list and a node's own reply both describe it, the newer prevails."""
    merged: dict[str, Entry] = {}
    for entry in entries:
        with reading(entry) as node:
            known = merged.setdefault(str(node["ID"]), entry).fields
            older, newer = sorted((known, node), key=lambda reply: reply.get("ModifyIndex") or 0)
            fields = {**older, **{key: value for key, value in newer.items() if value is not None}}
            if not _is_whole(newer) and _is_whole(older):
                fields["Attributes"] = older["Attributes"]
            merged[str(node["ID"])] = entry._replace(fields=fields)
    rows, attributes = [], []
    for entry in merged.values():
        with reading(entry) as node:
            if not node.get("NodeResources"):
                raise entry.refusal(f"it has no resources. Save the reply to {NODES_REQUEST}")
            rows.append(_node_row(node))
            attributes.append(_node_attributes(node))
    return hosts_of(rows, attributes, scheduler="nomad", source=sources_named(entries))


def _is_whole(node: Fields) -> bool:
    """Whether this is a node's full reply. In the list of nodes, `os=true` adds only `os.name`."""
    attributes = node.get("Attributes")
    return attributes is not None and ("Meta" in node or set(attributes) != {"os.name"})


def _node_row(node: Fields) -> dict[str, Any]:
    total, reserved = node["NodeResources"], node.get("ReservedResources")

    def usable(*path: str) -> float:
        return max(size(dig(total, *path)) - size(dig(reserved, *path)), 0)

    cores = size(dig(total, "Cpu", "TotalCpuCores") or dig(node, "Attributes", "cpu.numcores"))
    mhz = size(dig(total, "Cpu", "CpuShares"))
    mhz_per_core = mhz / cores if mhz and cores else ASSUMED_MHZ_PER_CORE
    speeds = [
        size(core.get("BaseSpeed") or core.get("MaxSpeed") or core.get("GuessSpeed"))
        for core in dig(total, "Processors", "Topology", "Cores") or ()
    ]
    reservable = set(dig(total, "Cpu", "ReservableCpuCores") or ())
    ports = (dig(reserved, "Networks", "ReservedHostPorts") or "").replace(" ", "")
    gpus = [
        (_model(device), sum(bool(one.get("Healthy")) for one in device.get("Instances") or ()))
        for device in _gpus(total)
    ]
    if not _PORT_SPANS.fullmatch(ports):
        raise ValueError(f"{ports!r} is not a list of ports")
    return {
        "host": str(node.get("Name") or node["ID"]),
        "node_id": str(node["ID"]),
        "cpu": usable("Cpu", "CpuShares") / mhz_per_core,
        "mem_mb": usable("Memory", "MemoryMB"),
        "disk_mb": usable("Disk", "DiskMB"),
        "gpu": sum(count for _, count in gpus),
        "gpu_models": gpu_models.written(gpus),
        "mhz_per_core": mhz_per_core,
        "core_mhz": max(speeds, default=0) or mhz_per_core,
        "reservable_cores": len(reservable - set(dig(reserved, "Cpu", "ReservedCpuCores") or ())),
        "reserved_ports": ports,
        "addresses": max(_aliases(total).count("default"), 1),
        "max_tasks": int(size(node.get("NodeMaxAllocs"))),
        "ineligible": _ineligibility(node),
        "attributes_known": _is_whole(node),
    }


def _aliases(resources: Fields) -> list[str]:
    """The host network of each of a node's addresses."""
    networks = resources.get("NodeNetworks") or ()
    return [address["Alias"] for network in networks for address in network.get("Addresses") or ()]


def _gpus(resources: Fields) -> list[Fields]:
    return [device for device in resources.get("Devices") or () if device.get("Type") == "gpu"]


def _model(gpu: Fields) -> str:
    return f"{gpu.get('Vendor')}/gpu/{gpu.get('Name')}"


def _ineligibility(node: Fields) -> str:
    if node.get("Status", "ready") != "ready":
        return str(node["Status"])
    if node.get("Drain") or node.get("DrainStrategy"):
        return "draining"
    return "ineligible" if node.get("SchedulingEligibility") == "ineligible" else ""


def _node_attributes(node: Fields) -> Entries:
    resources = node["NodeResources"]
    single = {
        "datacenter": node.get("Datacenter") or "",
        "node_class": node.get("NodeClass") or "",
        "node_pool": node.get("NodePool") or "default",
        **{attribute_for(f"meta.{key}"): value for key, value in (node.get("Meta") or {}).items()},
        "node.name": node.get("Name") or "",
        "node.id": node["ID"],
        **{f"attr.{key}": value for key, value in (node.get("Attributes") or {}).items()},
    }
    drivers = (node.get("Drivers") or {}).items()
    modes = [f"mode {network.get('Mode') or 'host'}" for network in resources.get("Networks") or ()]
    several = {
        "driver": [
            name for name, driver in drivers if driver.get("Detected") and driver.get("Healthy")
        ],
        "volume": [
            f"{name}{access}"
            for name, volume in (node.get("HostVolumes") or {}).items()
            for access in ([""] if dig(volume, "ReadOnly") else ["", " (writable)"])
        ],
        "device": [
            name for gpu in _gpus(resources) for name in (f"{gpu['Vendor']}/gpu", _model(gpu))
        ],
        "network": modes + _aliases(resources),
    }
    return [
        *((name, [str(value)]) for name, value in single.items()),
        *((name, list(map(str, values))) for name, values in several.items() if values),
    ]


def read_allocations(entries: Sequence[Entry], mhz_per_core: float | None = None) -> Allocations:
    """Read allocations. Their cores are exact once `assemble` joins them to their nodes."""
    rows = []
    nodes: dict[str, int] = {}
    for entry in entries:
        with reading(entry) as allocation:
            if not allocation.get("AllocatedResources"):
                raise entry.refusal(f"it has no resources. Save the reply to {ALLOCATIONS_REQUEST}")
            if allocation["ClientStatus"] not in NOMAD_STATUSES:
                raise entry.refusal(f"unknown ClientStatus {allocation['ClientStatus']!r}")
            rows.append(_allocation_row(allocation, nodes) | {"source": entry.source})
    speed = mhz_per_core or ASSUMED_MHZ_PER_CORE
    frame = frame_of(rows)
    return Allocations(
        frame=frame.assign(cpu=frame["cpu_mhz"] / speed),
        source=sources_named(entries),
        notes=(f"{ASSUMED_MHZ_NOTE} {speed:,.0f} MHz.",),
        tiers_named=False,
    )


def _allocation_row(allocation: Fields, nodes: dict[str, int]) -> dict[str, Any]:
    resources = allocation["AllocatedResources"]
    shared, lifecycles = resources.get("Shared") or {}, resources.get("TaskLifecycles") or {}
    cpu, memory = [], []
    pinned_mhz, cores, gpus = 0.0, 0, []
    networks = list(shared.get("Networks") or ())
    for name, task in (resources.get("Tasks") or {}).items():
        mhz = size(dig(task, "Cpu", "CpuShares"))
        if pinned := dig(task, "Cpu", "ReservedCores"):
            pinned_mhz, cores = pinned_mhz + mhz, cores + len(pinned)
        else:
            cpu.append((lifecycles.get(name), mhz))
        memory.append((lifecycles.get(name), size(dig(task, "Memory", "MemoryMB"))))
        gpus += [(_model(device), len(device.get("DeviceIDs") or ())) for device in _gpus(task)]
        networks += task.get("Networks") or ()
    ports = list(shared.get("Ports") or ())
    for network in networks:
        ports += [*(network.get("ReservedPorts") or ()), *(network.get("DynamicPorts") or ())]
    job_type = allocation.get("JobType") or dig(allocation, "Job", "Type") or "service"
    namespace = allocation.get("Namespace") or "default"
    index = _INDEX.search(allocation.get("Name") or "")
    instance = int(index[1]) if index else 0
    if job_type in SYSTEM_TYPES:
        # These are all named `[0]`, though each node's is an instance of its own.
        instance = nodes.setdefault(str(allocation.get("NodeID")), len(nodes))
    return {
        "id": str(allocation["ID"]),
        "job": job_name(namespace, allocation["JobID"], allocation["TaskGroup"]),
        "bucket": str(namespace),
        "host": str(allocation.get("NodeName") or allocation.get("NodeID") or ""),
        "node_id": str(allocation.get("NodeID") or ""),
        "status": NOMAD_STATUSES[allocation["ClientStatus"]],
        "cpu_mhz": pinned_mhz + lifecycle_cost(cpu),
        "reserved_cores": cores,
        "mem_mb": lifecycle_cost(memory),
        "disk_mb": size(shared.get("DiskMB")),
        "gpu": sum(count for _, count in gpus),
        "gpu_models": gpu_models.written(gpus),
        "network_mbps": sum(size(network.get("MBits")) for network in networks),
        "ports": ",".join(map(str, sorted({int(port.get("Value") or 0) for port in ports}))),
        "instance": instance,
        "one_per_host": job_type in SYSTEM_TYPES,
        "service": job_type in ("service", "system"),
    }
