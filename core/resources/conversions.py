"""Mesos and Peloton messages, as decoded JSON, to `Resources`. Missing or null is zero."""

from collections.abc import Mapping, Sequence
from typing import Any

from core.resources.scalar import COLUMNS, MESOS_NAMES, Resources

Message = Mapping[str, Any]

_CONFIG_FIELDS = ("cpuLimit", "memLimitMb", "diskLimitMb", "gpuLimit")
_CONTAINER_FIELDS = ("cpu_limit", "mem_limit_mb", None, "gpu_limit")


def split_revocable(resources: Sequence[Message] | None) -> tuple[list[Message], list[Message]]:
    """Return the revocable resources, then the others. An empty marker is still a marker."""
    revocable: list[Message] = []
    regular: list[Message] = []
    for resource in resources or ():
        (regular if (resource or {}).get("revocable") is None else revocable).append(resource)
    return revocable, regular


def from_mesos_resources(resources: Sequence[Message] | None) -> Resources:
    amounts = dict.fromkeys(MESOS_NAMES, 0.0)
    for resource in filter(None, resources or ()):
        if resource.get("name") in amounts:
            amounts[resource["name"]] += (resource.get("scalar") or {}).get("value") or 0
    return Resources.of(amounts.values())


def from_offers(offers: Sequence[Message] | None) -> Resources:
    return Resources.total(
        from_mesos_resources(offer.get("resources")) for offer in offers or () if offer
    )


def from_resource_config(config: Message | None) -> Resources:
    return _pick(config, _CONFIG_FIELDS)


def from_pod_spec(pod: Message | None) -> Resources:
    """Sum a pod's containers, init containers included. As in Peloton, disk is lost."""
    return Resources.total(
        _pick(container.get("resource"), _CONTAINER_FIELDS) for container in containers_of(pod)
    )


def containers_of(pod: Message | None) -> list[Message]:
    kinds = ("containers", "init_containers")
    return [container for kind in kinds for container in (pod or {}).get(kind) or () if container]


def from_peloton(message: Message | None) -> Resources:
    return _pick(message, COLUMNS)


def to_peloton(resources: Resources) -> dict[str, float]:
    return dict(zip(COLUMNS, resources.amounts, strict=True))


def _pick(message: Message | None, fields: Sequence[str | None]) -> Resources:
    return Resources.of((message or {}).get(field) or 0 if field else 0 for field in fields)
