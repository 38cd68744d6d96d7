"""The `autoscaling` blocks of a Helm chart's values, under the names that charts usually use."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from core.controllers.kubernetes.pod import Pod
from core.formats.policies.kubernetes.dialects import UTILIZATION_KEYS, VALUES
from core.formats.policies.kubernetes.fields import Field
from core.formats.policies.kubernetes.objects import Object
from core.formats.policies.kubernetes.surroundings import resources_in
from core.formats.syntax.yaml.editing import value_at
from core.formats.syntax.yaml.nodes import Path

_TARGETS = [key for keys in UTILIZATION_KEYS.values() for key in keys]
_READ = {"enabled", "minReplicas", "maxReplicas", "metrics", "behavior", *_TARGETS}
_HARMLESS = {"annotations", "labels", "apiVersion"}
_BLOCKS = ("autoscaling", "hpa")


def blocks_in(found: Object) -> Iterator[Object]:
    """Flux's HelmRelease holds values too."""
    if not found.kind or found.kind == "HelmRelease":
        for path in _paths(found.value, ()):
            block = value_at(found.value, path)
            yield replace(
                found, path=(*found.path, *path), value=block, api_version=VALUES, kind=VALUES
            )


def name_of(block: Object) -> str:
    """Of the release and the component that it is in, or else of the chart or its image."""
    around, whole = _around(block), block.document.value
    if value_at(whole, ("kind",)) == "HelmRelease":
        around = (value_at(whole, ("metadata", "name")), *around[2:])
    paths = (("fullnameOverride",), ("nameOverride",), ("image", "repository"))
    names = (value_at(whole, path) for path in paths)
    name = next((one for one in names if one and isinstance(one, str)), "")
    return ".".join(map(str, around)) or name.rpartition("/")[2] or "values"


def pod_of(block: Object) -> Pod | None:
    """Empty `resources` say nothing, since another file of values often gives them."""
    resources = resources_in(value_at(block.document.value, _around(block)))
    has_any = resources.requests or resources.limits
    return Pod(containers=(resources.replace(container=name_of(block)),)) if has_any else None


def check_block(block: Field) -> None:
    if block["enabled"].value is False:
        message = (
            "Autoscaling is not enabled, so the chart makes no HPA. It is replayed as if it were."
        )
        block["enabled"].remark(message, "Set enabled to true.", "disabled")
    if unread := [k for k, v in block.value.items() if v and k not in _READ | _HARMLESS]:
        message = f"Only the chart knows what to make of {', '.join(unread)}, so it is left out."
        fix = "If it changes the HPA, load what helm template prints instead."
        block[unread[0]].remark(message, fix, "chart-value")
    assumed = ["minReplicas 1"] * (not block["minReplicas"])
    if not any(block[key].value for key in (*_TARGETS, "metrics")):
        assumed.append("CPU at 80%")
    if assumed:
        message = (
            f"This is read with {' and '.join(assumed)}, but the chart may have other defaults."
        )
        block.remark(message, "Write the values out here.", "chart-default")


def _paths(value: Any, path: Path) -> Iterator[Path]:
    if not isinstance(value, dict):
        return
    if path and path[-1] in _BLOCKS and value.keys() & {"minReplicas", "maxReplicas", *_TARGETS}:
        yield path
        return
    for key, inner in value.items():
        yield from _paths(inner, (*path, key))


def _around(block: Object) -> Path:
    path = block.path
    while path and path[-1] in _BLOCKS:
        path = path[:-1]
    return path
