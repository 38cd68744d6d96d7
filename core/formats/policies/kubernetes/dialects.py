"""Each older way to write an HPA, seen as an `autoscaling/v2` spec, and changed through that."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from core.controllers.kubernetes.policy import FileHolds
from core.errors import InputError
from core.formats.policies.kubernetes.fields import quantity_of
from core.formats.policies.kubernetes.objects import HPA, Object
from core.formats.syntax.text import parse_json
from core.formats.syntax.yaml.editing import value_at, with_value
from core.formats.syntax.yaml.nodes import Path

V1, V2BETA1, V2BETA2, V2 = (f"autoscaling/{v}" for v in ("v1", "v2beta1", "v2beta2", "v2"))
VALUES = "values"
"""In place of an API version, for the `autoscaling` block of a Helm chart's values."""
DEFAULT_UTILIZATION = 80
UTILIZATION_KEYS = {
    "cpu": ("targetCPUUtilizationPercentage", "targetCPU"),
    "memory": ("targetMemoryUtilizationPercentage", "targetMemory"),
}

# The API server keeps there what the older versions have no field for.
_METRICS, _BEHAVIOR = (
    ("metadata", "annotations", f"autoscaling.alpha.kubernetes.io/{key}")
    for key in ("metrics", "behavior")
)
_OF_RESOURCES = {
    "name": "name",
    "container": "container",
    "targetAverageUtilization": "target.averageUtilization",
    "targetAverageValue": "target.averageValue",
}
_NAMED = {"metricName": "metric.name", "selector": "metric.selector"}
_OLD_FIELDS = {
    "resource": _OF_RESOURCES,
    "containerResource": _OF_RESOURCES,
    "pods": _NAMED | {"targetAverageValue": "target.averageValue"},
    "object": _NAMED
    | {"target": "describedObject", "targetValue": "target.value"}
    | {"averageValue": "target.averageValue"},
    "external": {"metricName": "metric.name", "metricSelector": "metric.selector"}
    | {"targetValue": "target.value", "targetAverageValue": "target.averageValue"},
}
"""For each source of a `v2beta1` metric, where `v2` has its fields."""


class CannotHoldError(Exception):
    """The file has no field for this. The argument says for what."""


@dataclass
class Dialect:
    version: str
    tree: Any
    """The object or the block, with its annotations of JSON as values."""
    spec: Any = None
    routes: dict[Path, Path | None] = field(default_factory=dict)
    """From a path in `spec` to one in `tree`. The longest that fits applies. None is implied."""
    foreign: list[Path] = field(default_factory=list)
    """Paths in `tree` of fields that only other versions have."""
    zero_values: list[Path] = field(default_factory=list)
    """Paths in `tree` of an Object's `targetValue` of 0, which the server prints but rejects."""

    def __post_init__(self) -> None:
        self.routes[()] = () if self.version == VALUES else ("spec",)
        self.spec = value_at(self.tree, self.routes[()] or ())
        if not isinstance(self.spec, dict):
            return
        if self.version == VALUES:
            self._read_values()
        elif self.version in (V1, V2BETA1):
            self._read_old()

    @property
    def holds(self) -> FileHolds:
        if self.version in (V1, V2BETA1, VALUES) and ("behavior",) not in self.routes:
            return "no-behavior"
        return "no-tolerance" if self.version in (V1, V2BETA1, V2BETA2) else "everything"

    def route(self, path: Path) -> Path | None:
        known = next(path[:n] for n in range(len(path), -1, -1) if path[:n] in self.routes)
        start = self.routes[known]
        return None if start is None else (*start, *path[len(known) :])

    def place(self, path: Path) -> Path:
        found = self.route(path)
        return self.place(path[:-1]) if found is None else found

    def with_value(self, path: Path, value: Any, after: tuple[str, ...] = ()) -> "Dialect":
        if path[0] == "behavior" and value is not None:
            if self.holds == "no-behavior":
                raise CannotHoldError("behavior")
            if self.holds == "no-tolerance" and "tolerance" in path:
                raise CannotHoldError("a tolerance")
        if (place := self.route(path)) is None:
            return self
        if self.version == VALUES and path == ("behavior",):
            value = value or {}
        return Dialect(self.version, with_value(self.tree, place, value, after))

    def with_metric(self, metric: dict[str, Any]) -> "Dialect":
        """Add one of CPU or memory. In an HPA with no metric, it replaces the default."""
        key = next(key for key in metric if key != "type")
        source = metric[key]
        percent = source["target"].get("averageUtilization") if key == "resource" else None
        place: Path = ("spec", "metrics")
        if self.version == VALUES:
            if percent:
                cpu, short_cpu = UTILIZATION_KEYS["cpu"]
                name = UTILIZATION_KEYS[source["name"]][short_cpu in self.tree]
                after = ("maxReplicas", cpu, short_cpu)
                return Dialect(VALUES, with_value(self.tree, (name,), percent, after))
            place = ("metrics",)
        elif self.version == V1:
            if percent and source["name"] == "cpu":
                place = ("spec", UTILIZATION_KEYS["cpu"][0])
                return Dialect(V1, with_value(self.tree, place, percent, ("maxReplicas",)))
            place = _METRICS
        if self.version in (V1, VALUES) and value_at(self.tree, place) is None:
            raise CannotHoldError("that metric")
        if self.version in (V1, V2BETA1):
            old = {k: value_at(source, _path(new)) for k, new in _OLD_FIELDS[key].items()}
            metric = metric | {key: {k: one for k, one in old.items() if one is not None}}
        listed = value_at(self.tree, place)
        metrics = [*listed, metric] if isinstance(listed, list) else [metric]
        return Dialect(self.version, with_value(self.tree, place, metrics, ("maxReplicas",)))

    def written(self, original: dict[str, Any]) -> Any:
        """The tree as the file is to have it. An annotation that is not changed keeps its text."""
        tree = self.tree
        for place, (was, now) in _annotations(self.version, original, tree).items():
            if now is not None and not isinstance(now, str):
                cased = _with_keys(now, str.upper) if place == _BEHAVIOR else now
                is_same = _expanded(was, place) == now
                text = was if is_same else json.dumps(cased, separators=(",", ":"))
                tree = with_value(tree, place, text)
        return tree

    def _read_old(self) -> None:
        spec, self.spec = self.spec, dict(self.spec)
        for key in ("behavior", "metrics") if self.version == V1 else ("behavior",):
            if self.spec.pop(key, None) is not None:
                self.foreign.append(("spec", key))
        if (behavior := value_at(self.tree, _BEHAVIOR)) is not None:
            self.spec["behavior"], self.routes["behavior",] = behavior, _BEHAVIOR
        place = self.routes["metrics",] = _METRICS if self.version == V1 else ("spec", "metrics")
        self.spec["metrics"] = metrics = value_at(self.tree, place)
        if isinstance(metrics, list):
            self.spec["metrics"] = [self._as_v2(m, n, (*place, n)) for n, m in enumerate(metrics)]
        if self.version == V1 and (key := UTILIZATION_KEYS["cpu"][0]) in spec:
            self._add_utilization("cpu", self.spec.pop(key), ("spec", key))

    def _as_v2(self, metric: Any, index: int, place: Path) -> Any:
        for key, moves in _OLD_FIELDS.items():
            if not isinstance(old := value_at(metric, (key,)), dict):
                continue
            at: Path = ("metrics", index, key)
            self.foreign += [(*place, key, name) for name in old if name not in moves]
            source: Any = {}
            for name, new in moves.items():
                self.routes[(*at, *_path(new))] = (*place, key, name)
                source = with_value(source, _path(new), old.get(name))
            target = source.setdefault("target", {})
            # Beside averageValue, an Object's targetValue means nothing, though it is required.
            is_averaged = key == "object" and "averageValue" in target
            if is_averaged and not quantity_of(target.pop("value", None)):
                self.zero_values.append((*place, key, "targetValue"))
            kinds = {"averageUtilization": "Utilization", "averageValue": "AverageValue"}
            target["type"] = next((kinds[name] for name in kinds if name in target), "Value")
            self.routes[(*at, "target", "type")] = None
            self.routes[(*at, "target")] = self.routes[(*at, "metric")] = (*place, key)
            metric = metric | {key: source}
        return metric

    def _read_values(self) -> None:
        block = self.spec
        self.spec = {key: block.get(key) for key in ("minReplicas", "maxReplicas", "metrics")}
        if "behavior" in block:
            # A chart passes it on with `with` or `if`, to which an empty mapping is false.
            self.spec["behavior"], self.routes["behavior",] = (
                block["behavior"] or None,
                ("behavior",),
            )
        for resource, keys in UTILIZATION_KEYS.items():
            if key := next((key for key in keys if block.get(key)), None):
                self._add_utilization(resource, block[key], (key,))
        # A template writes these out without their quotes.
        for path in (("minReplicas",), ("maxReplicas",), *filter(_is_percent, self.routes)):
            if isinstance(text := value_at(self.spec, path), str):
                with suppress(ValueError):
                    self.spec = with_value(self.spec, path, int(text))

    def _add_utilization(self, resource: str, percent: Any, place: Path) -> None:
        metrics = self.spec.get("metrics") or []
        if percent is not None and isinstance(metrics, list):
            at: Path = ("metrics", len(metrics))
            self.spec["metrics"] = [*metrics, utilization(resource, percent)]
            self.routes[at] = self.routes[(*at, "resource", "target", "averageUtilization")] = place


def dialect_of(found: Object) -> Dialect:
    version = found.api_version if found.kind in (HPA, VALUES) else ""
    tree = found.value
    for place, (text, _) in _annotations(version, tree, tree).items():
        tree = with_value(tree, place, _expanded(text, place))
    return Dialect(version, tree)


def utilization(resource: str, percent: Any) -> dict[str, Any]:
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def _is_percent(path: Path) -> bool:
    return path[-1:] == ("averageUtilization",)


def _path(text: str) -> Path:
    return tuple(text.split("."))


def _annotations(version: str, one: Any, other: Any) -> dict[Path, tuple[Any, Any]]:
    places = {V1: (_METRICS, _BEHAVIOR), V2BETA1: (_BEHAVIOR,)}.get(version, ())
    return {place: (value_at(one, place), value_at(other, place)) for place in places}


def _expanded(text: Any, place: Path) -> Any:
    """Text that is not JSON stays as it is, and is then refused as a value of the wrong type."""
    with suppress(InputError):
        if isinstance(text, str):
            value = parse_json(text, "")
            return _with_keys(value, str.lower) if place == _BEHAVIOR else value
    return text


def _with_keys(value: Any, case: Callable[[str], str]) -> Any:
    """The annotation of a behavior has Go's names, such as `ScaleUp`."""
    if isinstance(value, dict):
        return {case(key[:1]) + key[1:]: _with_keys(one, case) for key, one in value.items()}
    return [_with_keys(one, case) for one in value] if isinstance(value, list) else value
