"""Nomad job definitions, reduced to what placement needs."""

from collections.abc import Iterator

from core.formats.cluster.entries import Entry, Fields, dig, reading, size
from core.formats.cluster.nomad import SYSTEM_TYPES, job_name, lifecycle_cost
from core.resources import nomad_constraints
from core.resources.demand import JobDefinition, Limit, NomadConstraint, Size, ValueConstraint

_Rule = Limit | ValueConstraint | NomadConstraint | str
"""A string names a requirement that cannot be evaluated."""

# What Nomad fills in where a job that was never registered leaves a size out.
_DEFAULT_MHZ, _DEFAULT_MEMORY_MB, _DEFAULT_DISK_MB = 100, 300, 300
_FALSE = ("0", "f", "F", "false", "False", "FALSE")


def read_job(entry: Entry) -> list[JobDefinition]:
    """Give one definition for each group of a job."""
    with reading(entry) as job:
        namespace = job.get("Namespace") or "default"
        if not job.get("TaskGroups"):
            request = f"GET /v1/job/{job['ID']}?namespace={namespace}"
            raise entry.refusal(f"it has no groups or resources. Save the reply to {request}")
        names = [job_name(namespace, job["ID"], group["Name"]) for group in job["TaskGroups"]]
        return [
            _definition(job, group, name, tuple(other for other in names if other != name))
            for group, name in zip(job["TaskGroups"], names, strict=True)
        ]


def _definition(job: Fields, group: Fields, name: str, siblings: tuple[str, ...]) -> JobDefinition:
    tasks = group.get("Tasks") or ()
    networks = [
        *(group.get("Networks") or ()),
        *(network for task in tasks for network in dig(task, "Resources", "Networks") or ()),
    ]
    rules = dict.fromkeys(
        [
            *_job_rules(job),
            *_constraints(job, siblings),
            *_constraints(group),
            *(rule for task in tasks for rule in _task_rules(task)),
            *(rule for network in networks for rule in _network_rules(network)),
            *_volume_rules(group),
        ]
    )
    ports = [port["Value"] for network in networks for port in network.get("ReservedPorts") or ()]
    devices = [device for task in tasks for device in dig(task, "Resources", "Devices") or ()]
    return JobDefinition(
        job=name,
        size=_size(group),
        limits=tuple(rule for rule in rules if isinstance(rule, Limit)),
        constraints=tuple(r for r in rules if isinstance(r, ValueConstraint | NomadConstraint)),
        static_ports=tuple(ports),
        one_per_host=job.get("Type") in SYSTEM_TYPES,
        gpu_requests=tuple((one["Name"], int(size(one.get("Count") or 1))) for one in devices),
        unsupported=tuple(rule for rule in rules if isinstance(rule, str)),
    )


def _size(group: Fields) -> Size:
    cpu, memory = [], []
    cores, gpus = 0, 0.0
    for task in group.get("Tasks") or ():
        resources, lifecycle = task.get("Resources") or {}, task.get("Lifecycle")
        if pinned := int(size(resources.get("Cores"))):
            cores += pinned
        else:
            cpu.append((lifecycle, size(resources.get("CPU") or _DEFAULT_MHZ)))
        megabytes = size(resources.get("MemoryMB") or _DEFAULT_MEMORY_MB)
        memory.append((lifecycle, megabytes + size(resources.get("SecretsMB"))))
        gpus += sum(size(device.get("Count") or 1) for device in resources.get("Devices") or ())
    disk = dig(group, "EphemeralDisk", "SizeMB")
    return Size(
        cpu_mhz=lifecycle_cost(cpu),
        reserved_cores=cores,
        mem=lifecycle_cost(memory),
        disk=_DEFAULT_DISK_MB if disk is None else size(disk),
        gpu=gpus,
    )


def _job_rules(job: Fields) -> Iterator[_Rule]:
    if (pool := job.get("NodePool") or "default") != "all":
        yield ValueConstraint(name="node_pool", values=(pool,))
    if "*" not in (datacenters := job.get("Datacenters") or ["*"]):
        yield NomadConstraint(
            left="${node.datacenter}", operator=nomad_constraints.GLOB, right=", ".join(datacenters)
        )
    if job.get("Type") in SYSTEM_TYPES:
        yield Limit(name="host", limit=1)


def _constraints(block: Fields, siblings: tuple[str, ...] = ()) -> Iterator[_Rule]:
    for written in block.get("Constraints") or ():
        left, right = written.get("LTarget") or "", written.get("RTarget") or ""
        rule = NomadConstraint(left=left, operator=written.get("Operand") or "=", right=right)
        variables_known = nomad_constraints.is_known(left) and nomad_constraints.is_known(right)
        if rule.operator == "distinct_hosts":
            if right not in _FALSE:
                yield Limit(name="host", limit=1, shared_with=siblings)
        elif rule.operator == "distinct_property" and variables_known and left.startswith("${"):
            attribute = nomad_constraints.attribute_for(left)
            yield Limit(name=attribute, limit=int(right or 1), shared_with=siblings)
        elif rule.operator in nomad_constraints.OPERATORS and variables_known:
            yield rule
        else:
            yield f"the constraint “{rule}”"


def _task_rules(task: Fields) -> Iterator[_Rule]:
    yield from _constraints(task)
    if task.get("Driver"):
        yield ValueConstraint(name="driver", values=(task["Driver"],))
    if dig(task, "Resources", "NUMA", "Affinity") == "require":
        yield f"the NUMA affinity of task {task['Name']}"
    for device in dig(task, "Resources", "Devices") or ():
        name = device["Name"]
        if device.get("Constraints"):
            yield f"the constraints on device {name}"
        elif name.split("/")[1:2] == ["gpu"]:
            yield ValueConstraint(name="device", values=(name,))
        elif name != "gpu":
            yield f"the device {name}"


def _network_rules(network: Fields) -> Iterator[_Rule]:
    if (mode := network.get("Mode") or "host") not in ("host", "none"):
        yield ValueConstraint(name="network", values=(f"mode {mode}",))
    static = network.get("ReservedPorts") or ()
    for port in (*static, *(network.get("DynamicPorts") or ())):
        alias = port.get("HostNetwork") or "default"
        if port.get("IgnoreCollision"):
            yield f"ignore_collision on port {port['Label']}"
        elif alias != "default" and (port in static or "${" in alias):
            yield f"port {port['Label']} on host network {alias}"
        elif alias != "default":
            yield ValueConstraint(name="network", values=(alias,))


def _volume_rules(group: Fields) -> Iterator[_Rule]:
    for name, volume in (group.get("Volumes") or {}).items():
        exclusive = volume.get("AccessMode") == "single-node-single-writer"
        tied_to_one = exclusive or volume.get("PerAlloc") or volume.get("Sticky")
        if volume.get("Type") != "host" or tied_to_one:
            yield f"the {volume.get('Type')} volume {name}"
        else:
            access = "" if volume.get("ReadOnly") else " (writable)"
            yield ValueConstraint(name="volume", values=(f"{volume['Source']}{access}",))
