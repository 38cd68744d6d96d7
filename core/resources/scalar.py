"""Peloton's scalar resources: four amounts, compared with a small tolerance."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Self

from core.base.model import Frozen

EPSILON = 0.0009
RESOURCES = ("cpu", "mem", "disk", "gpu")
COLUMNS = ("cpu", "mem_mb", "disk_mb", "gpu")
"""What the tables call `RESOURCES`."""
MESOS_NAMES = ("cpus", "mem", "disk", "gpus")


def below(have: float, need: float) -> bool:
    return have - need <= -EPSILON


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
        return reduce(cls.__add__, parts, cls())

    @property
    def amounts(self) -> tuple[float, float, float, float]:
        return self.cpu, self.mem, self.disk, self.gpu

    def __add__(self, other: Self) -> Self:
        return self._fieldwise(other, lambda mine, theirs: mine + theirs)

    def __sub__(self, other: Self) -> Self:
        return self._fieldwise(other, lambda mine, theirs: mine - theirs)

    def minimum(self, other: Self) -> Self:
        return self._fieldwise(other, min)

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
        return [name for name, amount in named if abs(amount) > EPSILON]

    @property
    def empty(self) -> bool:
        return not self.non_empty_fields

    @property
    def has_gpu(self) -> bool:
        return abs(self.gpu) > EPSILON

    def has_resource_type(self, request: Self, scarce_type: str) -> bool:
        """Whether this host must be refused, to keep a scarce resource for work that needs it."""
        return scarce_type == "GPU" and self.has_gpu and not request.has_gpu

    def __str__(self) -> str:
        return f"CPU:{self.cpu:.2f} MEM:{self.mem:.2f} DISK:{self.disk:.2f} GPU:{self.gpu:.2f}"

    def _fieldwise(self, other: Self, combine: Callable[[float, float], float]) -> Self:
        return self.of(map(combine, self.amounts, other.amounts))
