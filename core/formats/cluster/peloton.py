"""Peloton pod specs and job configs, as JSON with either spelling of their field names."""

from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from core.base.wording import number
from core.formats.cluster.entries import Entry, Fields, dig, reading, size
from core.resources.demand import JobDefinition, Size
from core.resources.scalar import containers_of, from_pod_spec, from_resource_config

_KEYS = {"containers", "init_containers", "default_spec", "default_config"}


def is_spec(document: Any) -> bool:
    return isinstance(document, dict) and not _KEYS.isdisjoint(map(to_snake, document))


def read_spec(document: Fields, source: str) -> JobDefinition:
    """Read one pod. It is named after its job, itself, or else its file."""
    with reading(Entry(document, source, "pod spec")):
        job = _in_snake_case(document)
        pod = job.get("default_spec") or job.get("default_config") or job
        parts = containers_of(pod)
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


def _in_snake_case(value: Any) -> Any:
    if isinstance(value, dict):
        return {to_snake(key): _in_snake_case(item) for key, item in value.items()}
    return [_in_snake_case(item) for item in value] if isinstance(value, list) else value
