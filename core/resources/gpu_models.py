"""GPUs by model. Nomad serves each request from the GPUs of one model on a node."""

from collections import Counter
from collections.abc import Iterable, Sequence

GpuCounts = Sequence[tuple[str, int]]
"""Names such as `nvidia/gpu/A100`, each with a count. A request may say `nvidia/gpu` or `gpu`."""


def written(counts: Iterable[tuple[str, int]]) -> str:
    """As the frames of hosts and allocations hold them."""
    return "|".join(f"{model}={count}" for model, count in counts)


def counted(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for part in filter(None, text.split("|")):
        model, _, count = part.rpartition("=")
        counts[model] += int(count) if count.isdecimal() else 0
    return counts


def serve(free: Counter[str], requests: GpuCounts) -> list[tuple[str, int]] | None:
    """Take one instance's GPUs from those that are free. None if they are not there."""
    taken = []
    # A request for any GPU must not take the one model that another request names.
    for name, count in sorted(requests, key=lambda request: -request[0].count("/")):
        suitable = (model for model in free if name == "gpu" or f"{model}/".startswith(f"{name}/"))
        if (model := next((model for model in suitable if free[model] >= count), None)) is None:
            return None
        free[model] -= count
        taken.append((model, count))
    return taken


def instances_on(free: Counter[str], requests: GpuCounts) -> int:
    left, instances = free.copy(), 0
    while serve(left, requests):
        instances += 1
    return instances
