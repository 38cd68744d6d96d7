"""Peloton's scalar resources: four amounts, compared with a small tolerance."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from core.base.model import Frozen
from core.resources.demand import MOST_INSTANCES

EPSILON = 0.0009
RESOURCES = ("cpu", "mem", "disk", "gpu")
COLUMNS = ("cpu", "mem_mb", "disk_mb", "gpu")
"""What the tables call `RESOURCES`."""
MESOS_NAMES = ("cpus", "mem", "disk", "gpus")
_MOST_STEPS = 10_000


def below(have: Any, need: Any) -> Any:
    """Whether an amount, or each in an array, falls short by more than the tolerance."""
    return have - need <= -EPSILON


def is_some(amount: Any) -> Any:
    """Whether an amount, or each in an array, is too large to count as nothing."""
    return abs(amount) > EPSILON


def copies_in(free: float, need: float) -> int:
    """How often `need` can be taken from `free`, one at a time. Fit compiles this."""
    if below(free, need):
        return 0
    if need * MOST_INSTANCES <= free + EPSILON:
        return MOST_INSTANCES
    quotient = (free + EPSILON) / need
    whole = math.ceil(quotient)
    if quotient > _MOST_STEPS or 1e-7 < whole - quotient < 1 - 1e-7:
        return whole - 1
    # On the very edge of the tolerance, the rounding of each subtraction decides.
    copies = 0
    while not below(free, need):
        free -= need
        copies += 1
    return copies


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
        return all(map(copies_in, self.amounts, other.amounts))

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


def from_peloton(message: Mapping[str, Any] | None, fields: Sequence[str] = COLUMNS) -> Resources:
    """Read a message, or a table's row. What is missing or null counts as zero."""
    return Resources.of((message or {}).get(field) or 0 for field in fields)


def to_peloton(resources: Resources) -> dict[str, float]:
    return dict(zip(COLUMNS, resources.amounts, strict=True))
