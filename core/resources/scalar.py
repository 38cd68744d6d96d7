"""Peloton's scalar resources: four amounts, compared with a small tolerance."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from core.base.model import Frozen

EPSILON = 0.0009
RESOURCES = ("cpu", "mem", "disk", "gpu")
COLUMNS = ("cpu", "mem_mb", "disk_mb", "gpu")
"""What the tables call `RESOURCES`."""
MESOS_NAMES = ("cpus", "mem", "disk", "gpus")


Message = Mapping[str, Any]
"""From Mesos or Peloton, as decoded JSON. What is missing or null counts as zero."""
_CONFIG_FIELDS = ("cpuLimit", "memLimitMb", "diskLimitMb", "gpuLimit")
_CONTAINER_FIELDS = ("cpu_limit", "mem_limit_mb", None, "gpu_limit")


def below(have: Any, need: Any) -> Any:
    """Whether an amount, or each in an array, falls short by more than the tolerance."""
    return have - need <= -EPSILON


def is_some(amount: Any) -> Any:
    """Whether an amount, or each in an array, is too large to count as nothing."""
    return abs(amount) > EPSILON


class Resources(Frozen):
    """Cores, MB of memory, MB of disk, and GPUs. Arithmetic is unclamped."""

    cpu: float = 0
    mem: float = 0
    disk: float = 0
    gpu: float = 0

    @classmethod
    def of(cls, amounts: Iterable[float]) -> Self:
        return cls(**dict(zip(RESOURCES, amounts, strict=True)))

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return sum(parts, cls())

    @property
    def amounts(self) -> tuple[float, float, float, float]:
        return self.cpu, self.mem, self.disk, self.gpu

    def __add__(self, other: Self) -> Self:
        return self.of(map(operator.add, self.amounts, other.amounts))

    def __sub__(self, other: Self) -> Self:
        return self.of(map(operator.sub, self.amounts, other.amounts))

    def minimum(self, other: Self) -> Self:
        return self.of(map(min, self.amounts, other.amounts))

    def contains(self, other: Self) -> bool:
        return not any(map(below, self.amounts, other.amounts))

    def compare(self, other: Self, less: bool) -> bool:
        """Whether all (if `less`) or none of the amounts that `other` asks for are below it."""
        pairs = zip(self.amounts, other.amounts, strict=True)
        return all(below(mine, theirs) == less for mine, theirs in pairs if theirs > 0)

    def try_subtract(self, other: Self) -> Self | None:
        """Take `other` out if it fits. The tolerance can leave a slightly negative amount."""
        return self - other if self.contains(other) else None

    @property
    def non_empty_fields(self) -> list[str]:
        named = zip(MESOS_NAMES, self.amounts, strict=True)
        return [name for name, amount in named if is_some(amount)]

    @property
    def empty(self) -> bool:
        return not self.non_empty_fields

    @property
    def has_gpu(self) -> bool:
        return bool(is_some(self.gpu))

    def has_resource_type(self, request: Self, scarce_type: str) -> bool:
        """Whether this host must be refused, to keep a scarce resource for work that needs it."""
        return scarce_type == "GPU" and self.has_gpu and not request.has_gpu

    def __str__(self) -> str:
        return f"CPU:{self.cpu:.2f} MEM:{self.mem:.2f} DISK:{self.disk:.2f} GPU:{self.gpu:.2f}"


def split_revocable(resources: Sequence[Message] | None) -> tuple[list[Message], list[Message]]:
    """Return the revocable resources, then the others. `"revocable": {}` counts as revocable."""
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
