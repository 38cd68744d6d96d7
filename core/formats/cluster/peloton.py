"""Peloton pod specs and job configs, as JSON with either spelling of their field names."""

from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from core.base.wording import number
from core.formats.cluster.entries import Entry, Fields, dig, reading, size
from core.resources.demand import JobDefinition, Size
from core.resources.scalar import Resources, from_peloton

_KEYS = {"containers", "init_containers", "default_spec", "default_config"}


def is_spec(document: Any) -> bool:
    return isinstance(document, dict) and not _KEYS.isdisjoint(map(to_snake, document))


def read_spec(document: Fields, source: str) -> JobDefinition:
    """Read one pod. It is named after its job, itself, or else its file."""
    with reading(Entry(document, source, "pod spec")):
        job = _in_snake_case(document)
        pod = job.get("default_spec") or job.get("default_config") or job
        parts = _containers(pod)
        if job.get("default_config"):
            config = {to_camel(key): limit for key, limit in (pod.get("resource") or {}).items()}
            resources, lost_disk, parts = from_resource_config(config), 0.0, [pod]
        else:
            resources = from_pod_spec(pod)
            lost_disk = sum(size(dig(part, "resource", "disk_limit_mb")) for part in parts)
        for part in parts:
            for limit in (part.get("resource") or {}).values():
                size(limit)
        warning = f"Peloton leaves a pod's disk out, so its {number(lost_disk)} MB do not count."
        ports = [port.get("value") for part in parts for port in part.get("ports") or ()]
        name = job.get("name") or dig(pod, "pod_name", "value") or source.removesuffix(".json")
        return JobDefinition(
            job=name,
            size=Size(**resources.model_dump()),
            static_ports=tuple(filter(None, ports)),
            unsupported=("the Peloton placement constraint",) if pod.get("constraint") else (),
            notes=(warning,) if lost_disk else (),
        )


def from_resource_config(config: Fields | None) -> Resources:
    return from_peloton(config, ("cpuLimit", "memLimitMb", "diskLimitMb", "gpuLimit"))


def from_pod_spec(pod: Fields | None) -> Resources:
    """Sum a pod's containers, init containers included. As in Peloton, disk is lost."""
    fields = ("cpu_limit", "mem_limit_mb", "disk_limit_mb", "gpu_limit")
    parts = (from_peloton(container.get("resource"), fields) for container in _containers(pod))
    return Resources.total(parts).replace(disk=0)


def _containers(pod: Fields | None) -> list[Fields]:
    kinds = ("containers", "init_containers")
    return [container for kind in kinds for container in dig(pod, kind) or () if container]


def _in_snake_case(value: Any) -> Any:
    if isinstance(value, dict):
        return {to_snake(key): _in_snake_case(item) for key, item in value.items()}
    return [_in_snake_case(item) for item in value] if isinstance(value, list) else value
