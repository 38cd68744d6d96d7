"""Resources, and amounts of them, as a person would say them."""

from collections.abc import Mapping

from core.base.wording import listed, number

RESOURCE_NAMES = {"cpu": "CPU", "mem": "memory", "disk": "disk", "gpu": "GPUs"}
RESOURCE_LABELS = {key: name[0].upper() + name[1:] for key, name in RESOURCE_NAMES.items()}
MB_PER_GB = 1024
EXACT = 9
"""The digits for a size that someone may order, or type in again."""
_COUNTED = {"cpu": "core", "gpu": "GPU"}


def amount(resource: str, value: float, digits: int = 3) -> str:
    """Word cores, MB or GPUs in the handiest unit."""
    if unit := _COUNTED.get(resource):
        return f"{number(value, digits)} {unit}{'s' * bool(value != 1)}"
    if digits >= EXACT and value % (MB_PER_GB / 4):
        return f"{number(value, digits)} MB"
    if abs(value) >= MB_PER_GB**2 and (digits < EXACT or value % (MB_PER_GB**2 / 4) == 0):
        return f"{number(value / MB_PER_GB**2, digits)} TB"
    # An instance's size, such as 1,500 MB, stays as it was typed.
    if abs(value) >= 10 * MB_PER_GB or (value and value % MB_PER_GB == 0):
        return f"{number(value / MB_PER_GB, digits)} GB"
    return f"{number(value, digits)} MB"


def named_amount(resource: str, value: float, digits: int = 3) -> str:
    """As `amount`, with the resource's name where the unit does not give it away."""
    name = f" of {RESOURCE_NAMES[resource]}" * (resource not in _COUNTED)
    return amount(resource, value, digits) + name


def listed_amounts(amounts: Mapping[str, float]) -> str:
    return listed([named_amount(resource, value) for resource, value in amounts.items()])
