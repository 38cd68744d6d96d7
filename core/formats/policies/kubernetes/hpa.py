"""The metrics and the behavior of an `autoscaling/v2` spec, checked as the API server does."""

import json
import math
import re
from typing import Any, NamedTuple

from core.controllers.kubernetes.behavior import RatePolicy, Rules
from core.controllers.kubernetes.metric import LARGEST_TARGET, Metric
from core.controllers.kubernetes.settings import (
    DEFAULT_PERIOD_S,
    LONGEST_PERIOD_S,
    LONGEST_WINDOW_S,
)
from core.formats.policies.kubernetes.dialects import DEFAULT_UTILIZATION, utilization
from core.formats.policies.kubernetes.fields import Field
from core.formats.syntax.yaml.nodes import Path

MOST_METRICS = 50
TARGET_KEYS = {
    "Utilization": "averageUtilization",
    "AverageValue": "averageValue",
    "Value": "value",
}
_MOST_POLICIES = 100
_REFERENCE = "apiVersion kind name"
_SOURCES = {
    "External": ("metric target", ("AverageValue", "Value")),
    "Resource": ("name target", ("AverageValue", "Utilization")),
    "ContainerResource": ("name container target", ("AverageValue", "Utilization")),
    "Pods": ("metric target", ("AverageValue",)),
    "Object": ("describedObject metric target", ("AverageValue", "Value")),
}
"""Each one's fields, and its kinds of target in the order that the controller looks for them."""
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_FAILS = "The metric fails, and nothing scales on it."


class Placed(NamedTuple):
    metric: Metric
    path: Path
    settings: dict[str, Path]
    """By each setting's key, where it is or would be written."""


def source_key(metric_type: str) -> str:
    return metric_type[0].lower() + metric_type[1:]


def metrics_in(metrics: Field) -> list[Placed]:
    default = Field(utilization("cpu", DEFAULT_UTILIZATION), (*metrics.path, 0), metrics.log)
    return [_metric(item) for item in metrics.items(MOST_METRICS) or [default]]


def rules_in(rules: Field, usual: Rules) -> Rules:
    rules.mapping("stabilizationWindowSeconds selectPolicy policies tolerance")
    if rules["policies"].value == []:
        rules["policies"].refuse("a list of at least one policy", "Remove it, for the default.")
    tolerance = rules["tolerance"].quantity()
    if tolerance is not None and tolerance < 0:
        outcome = "A cluster that knows the field rejects it, and any other drops it."
        rules["tolerance"].refuse("0 or more", outcome=outcome)
        tolerance = None
    return Rules(
        window_s=rules["stabilizationWindowSeconds"].whole(usual.window_s, 0, LONGEST_WINDOW_S),
        select=rules["selectPolicy"].choice(("Max", "Min", "Disabled")),
        policies=tuple(map(_rate, rules["policies"].items(_MOST_POLICIES))) or usual.policies,
        tolerance=usual.tolerance if tolerance is None else tolerance,
    )


def reference_in(reference: Field) -> tuple[str, str]:
    """Its kind and its name."""
    reference.mapping(_REFERENCE, required=True)["apiVersion"].text()
    return reference["kind"].text(required=True), reference["name"].text(required=True)


def positive_target(field: Field) -> float:
    """Rounded up to thousandths, as the HPA does."""
    amount = field.quantity()
    if amount is not None and 0 < amount <= LARGEST_TARGET:
        return amount if round(amount, 3) == amount else math.ceil(amount * 1000) / 1000
    field.refuse("a quantity above 0" + f", up to {LARGEST_TARGET:g}" * bool(amount and amount > 0))
    return 1


def _rate(policy: Field) -> RatePolicy:
    policy.mapping("type value periodSeconds", required=True)
    return RatePolicy(
        type=policy["type"].choice(("Pods", "Percent"), required=True),
        value=policy["value"].whole(1, 1, required=True),
        period_s=policy["periodSeconds"].whole(DEFAULT_PERIOD_S, 1, LONGEST_PERIOD_S, True),
    )


def _metric(item: Field) -> Placed:
    item.mapping(" ".join(["type", *map(source_key, _SOURCES)]), required=True)
    given = [one for one in _SOURCES if item[source_key(one)]]
    metric_type = item["type"].choice(list(dict.fromkeys([*given, *_SOURCES])), required=True)
    for other in (item[source_key(one)] for one in given if one != metric_type):
        message = f"{other} is set in a metric of type {metric_type}. The API server rejects it."
        other.fault(message, "Give each metric an item of its own, which starts with a dash.")
    known, kinds = _SOURCES[metric_type]
    source = item[source_key(metric_type)].mapping(known, required=True)
    target = source["target"].mapping("type value averageValue averageUtilization", required=True)
    kind = _target_type(target, metric_type, kinds)
    level = target[TARGET_KEYS[kind]]
    is_percent = kind == "Utilization"
    metric = Metric(
        source=metric_type,
        target_type=kind,
        target=level.whole(1, 1, required=True) if is_percent else positive_target(level),
        **(_resource(source) if "Resource" in metric_type else _custom(source, metric_type)),
    )
    return Placed(metric, item.path, {"type": target["type"].path, "target": level.path})


def _target_type(target: Field, metric_type: str, kinds: tuple[str, ...]) -> Any:
    """Only for an Object does the controller go by `type`. Elsewhere it takes what is set."""
    stated = target["type"].choice(list(dict.fromkeys([*kinds, *TARGET_KEYS])), required=True)
    given = [kind for kind in kinds if target[TARGET_KEYS[kind]]]
    kind = next(iter(given), stated if stated in kinds else kinds[0])
    if metric_type == "Object" and stated in given:
        kind = stated
    elif len(given) > 1:
        both = " and ".join(TARGET_KEYS[one] for one in given)
        target.fault(f"{target} has both {both}. The API server rejects it.", "Remove one.")
    elif given and target["type"].value == stated != kind:
        said = f"{target} has the type {stated}, but sets {TARGET_KEYS[kind]}."
        if metric_type == "Object":
            target["type"].fault(f"{said} {_FAILS}", f"Set its type to {kind}.", "type-mismatch")
        else:
            message = f"{said} The HPA goes by the value, so this is a {kind} target."
            target["type"].remark(message, f"Set its type to {kind}.", "type-mismatch")
    for other, key in TARGET_KEYS.items():
        if other != kind and target[key]:
            positive_target(target[key])
    return kind


def _resource(source: Field) -> dict[str, Any]:
    resource = source["name"].text("cpu", required=True)
    if resource not in ("cpu", "memory"):
        source["name"].refuse("cpu or memory", outcome=_FAILS)
    container = source["container"].text(required=source.path[-1] == "containerResource")
    if container and not _DNS_LABEL.fullmatch(container):
        source["container"].refuse("a container's name, in lower case")
    name = f"{container}/{resource}" if container else resource
    return {"name": name, "resource": resource, "container": container}


def _custom(source: Field, metric_type: str) -> dict[str, Any]:
    metric = source["metric"].mapping("name selector")
    name = metric["name"].text("metric", required=True)
    if "/" in name or "%" in name:
        metric["name"].refuse("a name without / or %")
    selector = metric["selector"].mapping("matchLabels matchExpressions")
    selector["matchLabels"].mapping().check_texts()
    details = {"selector": selector.value}
    if metric_type == "Object":
        reference_in(source["describedObject"])
        details["describedObject"] = source["describedObject"].value
    written = ((key, json.dumps(one, sort_keys=True)) for key, one in details.items() if one)
    return {"name": name, "details": tuple(written)}
