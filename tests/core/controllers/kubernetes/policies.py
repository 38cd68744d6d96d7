"""Small policies and loads for the tests of the HPA and KEDA, and seeded random ones."""

import numpy as np

from core.controllers.kubernetes.behavior import Cluster, RatePolicy, Rules
from core.controllers.kubernetes.cron import CronWindow
from core.controllers.kubernetes.keda import Fallback, Keda
from core.controllers.kubernetes.metric import Metric, new_metric
from core.controllers.kubernetes.policy import KubernetesPolicy
from core.scaling.changes import apply_settings
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World

MONDAY = 1_767_571_200
CPU = new_metric("cpu", is_trigger=False).replace(target=70)
UP_WINDOW, DOWN_WINDOW = (f"scale{way}.stabilizationWindowSeconds" for way in ("Up", "Down"))


def hpa(*metrics, settings=None, **fields):
    fields = {"name": "web", "min": 1, "max": 100} | fields
    return apply_settings(KubernetesPolicy(checks=metrics or (CPU,), **fields), settings or {})


def keda(*triggers, settings=None, **fields):
    return hpa(*triggers, settings=settings, **{"min": 0, "keda": Keda()} | fields)


def trigger(source="redis", target=10, **fields):
    return Metric(name=source, source=source, target=target, target_key="threshold", **fields)


def cron(replicas, start="0 1 * * *", end="0 2 * * *", timezone="UTC"):
    window = CronWindow(start=start, end=end, timezone=timezone, replicas=replicas)
    return Metric(name="cron", source="cron", window=window)


def signal(values, name="load", kind="total", step_s=60, unit="", **fields):
    times = MONDAY + step_s * np.arange(len(values))
    series = Series(name=name, times=times, values=np.array(values, float), unit=unit)
    return Signal(series=series, kind=kind, **fields)


def run(policy, *signals, count=None, **world):
    """Several signals go to the policy's checks in order."""
    bindings = tuple((c.name, s.name) for c, s in zip(policy.checks, signals, strict=False))
    workload = Workload(signals=signals, bindings=bindings, recorded_count=count)
    return replay(policy, prepare(workload), World(**world))


def random_case(seed):
    """A policy, a timeline and a world."""
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    def rules():
        rates = (
            RatePolicy(
                type=pick("Pods", "Percent"), value=pick(1, 4, 30, 100), period_s=pick(15, 70, 600)
            )
            for _ in range(pick(1, 2, 3))
        )
        return Rules(
            window_s=pick(0, 0, 10, 45, 300, 1000),
            policies=tuple(rates),
            select=pick("Max", "Max", "Max", "Min", "Min", "Disabled"),
            tolerance=pick(0, 0.03, 0.1, 0.1, 0.5),
        )

    def metric(name):
        level, kind = pick(0.02, 0.25, 5, 70, 2**28), pick("AverageValue", "AverageValue", "Value")
        polled = trigger(
            target=level,
            target_type=kind,
            activation=pick(0, 0, 3 * level, -1),
            active=pick(*["above-activation"] * 6, "from-target", "always"),
            when_empty=pick(None, 0, level),
        )
        kafka = trigger("kafka", 5, cap=pick("partitions", "divisor"), partitions=pick(4, 12))
        of_keda = polled, polled, kafka, cron(pick(1, 6, 11)), new_metric("cpu", is_trigger=True)
        pods = Metric(name="", source="Pods", target=level)
        of_hpa = CPU, CPU, pods, pods.replace(source="External", target_type=kind)
        return pick(*of_keda if is_keda else of_hpa).replace(name=name)

    def load(check):
        step_s = pick(7, 15, 15, 60)
        samples = 4 * 3600 // step_s
        wave = 1 + np.sin(np.linspace(0, pick(3, 12), samples) + random.uniform(0, 6))
        pods = np.maximum(8 * wave - pick(0, 0, 5), 0) * random.normal(1, pick(0, 0.05), samples)
        values = check.target * (pods.round() if pick(0, 0, 1) else pods)
        for gap in random.integers(samples, size=pick(0, 0, 3)):
            values[gap : gap + pick(1, 30)] = np.nan
        kind = pick("total", "total", "independent")
        values /= 8 if kind == "independent" and not check.reads_total else 1
        ceiling = pick(None, None, None, 0.95 * check.target, 1.3 * check.target)
        return signal(
            values, check.name, kind, step_s, ceiling=ceiling, capacity=1.3 * check.target
        )

    is_keda = pick(False, True)
    checks = tuple(map(metric, "abc"[: pick(1, 1, 2, 3)]))
    cluster = Cluster(
        sync_s=pick(10, 15, 15, 30),
        tolerance=pick(0, 0.1, 0.1),
        downscale_stabilization_s=pick(0, 60, 300, 300),
    )
    fields = {"min": pick(1, 1, 3), "max": pick(3, 10, 100), "cluster": cluster}
    if pick(False, True):
        fields |= {"scale_up": rules(), "scale_down": rules()}
    if is_keda:
        fallback = Fallback(
            failure_threshold=pick(0, 3),
            replicas=pick(0, 5),
            behavior=pick("static", "currentReplicasIfHigher"),
        )
        fields["min"] = pick(0, 0, 2)
        fields["keda"] = Keda(
            polling_interval_s=pick(5, 20, 30, 400),
            cooldown_period_s=pick(0, 60, 900),
            initial_cooldown_period_s=pick(0, 600),
            idle=pick(None, None, 0, 1),
            fallback=pick(None, fallback),
        )
    bindings = tuple((check.name, check.name) for check in checks)
    timeline = prepare(Workload(signals=tuple(map(load, checks)), bindings=bindings))
    world = World(
        initial=pick(None, None, 0, 5, 150),
        startup_s=pick(0, 20, 60, 200),
        lag_s=pick(0, 7, 30, 30),
        room=pick(None, None, None, 9),
    )
    return hpa(*checks, **fields), timeline, world
