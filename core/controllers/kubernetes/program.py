"""A manifest's policy, bound to its signals and its world, as the records that the kernel runs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from core.base.model import Ints
from core.controllers.kubernetes.behavior import Rules
from core.controllers.kubernetes.cron import CronWindow
from core.controllers.kubernetes.kernel import layout
from core.controllers.kubernetes.kernel.layout import PLAN, RATE, RULE, Memory
from core.controllers.kubernetes.metric import Metric
from core.controllers.kubernetes.policy import KubernetesPolicy
from core.controllers.kubernetes.settings import DIRECTIONS
from core.errors import InputError, Question
from core.scaling.kernel.layout import UNLIMITED, Program, Records
from core.scaling.program import filled, plan_fields, rule_fields
from core.scaling.timeline import Timeline
from core.scaling.world import World

MOST_METRICS = 60
_SELECTS = {"Max": layout.MAX, "Min": layout.MIN, "Disabled": layout.DISABLED}
_CAPS = {"": layout.UNCAPPED, "partitions": layout.PARTITIONS, "divisor": layout.DIVISOR}
_FALLBACKS = {
    "static": layout.STATIC,
    "currentReplicas": layout.CURRENT,
    "currentReplicasIfHigher": layout.IF_HIGHER,
    "currentReplicasIfLower": layout.IF_LOWER,
}
_RATE_FIELDS = len(RATE.names or ())
_PERIODS = [name for name in PLAN.names or () if name.endswith("_period")]
_NO_KEYS = np.empty(0, np.int64)


def assemble(policy: KubernetesPolicy, timeline: Timeline, world: World) -> Program:
    if len(policy.checks) > MOST_METRICS:
        raise InputError(f"it has {len(policy.checks)} metrics, and the limit is {MOST_METRICS}")
    plan, tables = _of_policy(policy)
    rules = []
    for metric in policy.checks:
        if metric.window:
            table = _toggles(metric.window, timeline.start, timeline.length_s)
        else:
            table = _divisors(metric)
        rule = rule_fields(metric, timeline, world) | _of_metric(metric, len(tables), len(table))
        rules.append(rule | {"divided": rule["divided"] or metric.reads_total})
        tables += table
    plan |= plan_fields(policy, timeline, world) | {"lag": world.lag_s}
    return Program(filled(PLAN, plan), filled(RULE, *rules), np.array(tables, np.int32))


def for_one_metric(policy: KubernetesPolicy, metric: Metric) -> Program:
    """With no signal or world, for the calculator."""
    (plan, tables), divisors = _of_policy(policy), _divisors(metric)
    rules = filled(RULE, _of_metric(metric, len(tables), len(divisors)))
    plans = filled(PLAN, plan | {"min": policy.min, "max": policy.max})
    return Program(plans, rules, np.array([*tables, *divisors], np.int32))


def memory(program: Program, keys: Ints = _NO_KEYS) -> Memory:
    """Enough for any of the plans. It will keep the working of the decisions with these keys."""
    plans, metrics = program.plans, len(program.rules)
    rates = program.tables[: plans["rates"][0] * _RATE_FIELDS].astype(np.int64).view(RATE)
    spans = plans[["scaleUp_window", "scaleDown_window", *_PERIODS]].tolist()
    longest_s = max(*map(max, spans), *rates["period"].tolist())
    notes = 1 << int(longest_s // plans["sync"][0] + 3).bit_length()
    verdicts = np.zeros(len(keys) + 1, layout.VERDICT)
    verdicts["key"][:-1], verdicts["key"][-1] = keys, UNLIMITED
    return Memory(
        state=np.empty(1, layout.STATE),
        sides=np.empty(2, layout.SIDE),
        gauges=np.empty(metrics, layout.GAUGE),
        notes=np.empty((layout.NOTE_ROWS, notes), layout.NOTE),
        rates=rates,
        verdicts=verdicts,
        proposals=np.zeros((len(verdicts), metrics), layout.PROPOSAL),
    )


def shortest_wait(plans: Records) -> float:
    """A poll and a sync can both act in one second."""
    sync, poll = int(plans["sync"][0]), int(plans["poll"][0])
    return sync * poll / (sync + poll) if poll else sync


def _of_policy(policy: KubernetesPolicy) -> tuple[dict[str, float], list[int]]:
    """The plan's own fields, and the rate policies as the start of the tables."""
    cluster, tables = policy.cluster, list[int]()
    plan: dict[str, float] = {
        "sync": cluster.sync_s,
        "interval": cluster.sync_s,
        "declares_behavior": policy.declares_behavior,
        "usual_window": cluster.downscale_stabilization_s,
        "usual_tolerance": cluster.tolerance,
        "idle": -1,
        "fallback": -1,
    }
    for side, direction in enumerate(DIRECTIONS):
        rules = policy.rules(direction)
        # The kernel sees for itself whether a number is off its default.
        if _shape(rules) != _shape(cluster.rules(direction)):
            plan["declares_behavior"] = True
        plan[f"{direction}_window"] = rules.window_s
        plan[f"{direction}_select"] = _SELECTS[rules.select]
        plan[f"{direction}_tolerance"] = rules.tolerance
        for name, rate in rules.named_policies.items():
            plan[f"{direction}_{name}"] = rate.value
            plan[f"{direction}_{name}_period"] = rate.period_s
            tables += side, rate.type == "Percent", name == rate.type, rate.value, rate.period_s
    plan["rates"] = len(tables) // _RATE_FIELDS
    if keda := policy.keda:
        plan |= {
            "interval": math.gcd(cluster.sync_s, keda.polling_interval_s),
            "poll": keda.polling_interval_s,
            "cooldown": keda.cooldown_period_s,
            "initial_cooldown": keda.initial_cooldown_period_s,
            "idle": -1 if keda.idle is None else keda.idle,
        }
    if keda and (fallback := keda.fallback):
        plan |= {
            "fallback": fallback.replicas,
            "failure_threshold": fallback.failure_threshold,
            "fallback_behavior": _FALLBACKS[fallback.behavior],
        }
    return plan, tables


def _shape(rules: Rules) -> list[str]:
    return [rules.select, *(rate.type for rate in rules.policies)]


def _of_metric(metric: Metric, table_first: int, table_length: int) -> dict[str, float]:
    # A value in whole thousandths is at the target once it is above half a thousandth less.
    activations = {"above-activation": metric.activation, "from-target": -0.0005, "always": -1}
    return {
        "per_pod": metric.is_per_pod,
        "total": metric.reads_total,
        "polled": metric.is_polled,
        "target": metric.target,
        "unit": 1000 if metric.target_type == "Utilization" else 1,
        "activation": activations[metric.active],
        "activation_per_target": metric.active == "from-target",
        "when_empty": math.nan if metric.when_empty is None else metric.when_empty,
        "desired": metric.window.replicas if metric.window else 0,
        "cap": _CAPS[metric.cap],
        "partitions": metric.partitions or 0,
        "table_first": table_first,
        "table_stop": table_first + table_length,
    }


def _divisors(metric: Metric) -> Sequence[int]:
    if metric.cap and not metric.partitions:
        question = Question(
            message=f'how many partitions does the trigger "{metric.name}" read? KEDA asks for '
            "about one pod for each at most, and the manifest does not say.",
            cause="partitions_needed",
            option="partitions",
            flag="--partitions N, or --partitions TRIGGER=N,TRIGGER=N",
        )
        raise InputError(question)
    if metric.cap != "divisor" or not metric.partitions:
        return ()
    counts = np.arange(1, metric.partitions + 1)
    return list(counts[metric.partitions % counts == 0])


@lru_cache(maxsize=64)
def _toggles(window: CronWindow, start: int, length_s: int) -> Sequence[int]:
    if window.faults:
        raise InputError(*(f"cron: {message}" for _, message in window.faults))
    return tuple(window.toggles(start, start + length_s).tolist())
