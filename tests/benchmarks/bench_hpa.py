from functools import partial

from core.controllers.kubernetes.metric import Metric, new_metric
from core.controllers.kubernetes.policy import KubernetesPolicy
from core.scaling.changes import apply_settings
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.world import World
from tests.benchmarks import traffic
from tests.benchmarks.baselines import plain_hpa
from tests.benchmarks.harness import benchmark, best_time

FASTER = "× faster than the plain loop"
REPEATS = 10
TARGET, INITIAL, LEAST, MOST = 70, 20, 1, 100
CPU = new_metric("cpu", is_trigger=False).replace(target=TARGET)
BEHAVIOR = {
    "scaleUp.stabilizationWindowSeconds": "60",
    "scaleUp.policies.Pods.periodSeconds": "60",
    "scaleUp.policies.Percent.value": "50",
    "scaleUp.policies.Percent.periodSeconds": "60",
    "scaleDown.stabilizationWindowSeconds": "600",
    "scaleDown.policies.Percent.value": "10",
    "scaleDown.policies.Percent.periodSeconds": "60",
    "scaleDown.policies.Pods.value": "2",
    "scaleDown.policies.Pods.periodSeconds": "120",
    "scaleDown.selectPolicy": "Min",
}


def speedup(seed, *metrics, **settings):
    """Each metric has a signal of its own. The plain loop reads only the first."""
    policy = KubernetesPolicy(name="web", min=LEAST, max=MOST, checks=metrics)
    names = [metric.name for metric in metrics]
    series = [traffic.demand(seed + n, plain_hpa.SYNC, name=name) for n, name in enumerate(names)]
    timeline = prepare(traffic.workload(*series, bindings=tuple(zip(names, names, strict=True))))
    plain = partial(plain_hpa.replay, series[0].values.tolist(), TARGET, INITIAL, LEAST, MOST)
    ours = partial(replay, apply_settings(policy, settings), timeline, World(initial=INITIAL))
    return {"15s": best_time(plain, REPEATS) / best_time(ours, REPEATS)}


@benchmark("replay-hpa", FASTER, worst=min)
def one_metric(seed):
    return speedup(seed, CPU)


@benchmark("replay-hpa-behavior", FASTER, worst=min)
def two_metrics_and_a_behavior(seed):
    return speedup(seed, CPU, Metric(name="requests", source="Pods", target=75), **BEHAVIOR)
