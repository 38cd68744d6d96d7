from functools import cache
from statistics import median

from tests.benchmarks import traffic
from tests.benchmarks.advice import HPA, NOMAD, TRACES, shipped, trace
from tests.benchmarks.harness import benchmark, sized


@cache
def outcomes(source, seed):
    """At the tiny size, one synthetic trace stands in for the public ones."""
    if sized(False, tiny=True):
        series = traffic.demand(seed, 60)
        return {"synthetic": shipped(source, series.times, series.values, candidates=100)}
    return {name: shipped(source, *trace(name), seed=seed) for name in TRACES}


def register(name, source):
    @benchmark(name, "% less waste, at the median", worst=min)
    def saving(seed):
        found = outcomes(source, seed).values()
        return {f"{len(found)} traces": 100 * median(one.waste_cut for one in found)}

    @benchmark(f"{name}-harm", "traces")
    def harm(seed):
        found = outcomes(source, seed).values()
        return {
            "harmed": sum(one.is_harmed for one in found),
            "slower in the surge": sum(one.is_slower for one in found),
        }


register("advice", NOMAD)
register("advice-hpa", HPA)
