import statistics
import tracemalloc
from functools import partial

from core.controllers.nomad.policy import NomadCheck
from core.controllers.nomad.strategies import Threshold
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.world import World
from tests.benchmarks import traffic
from tests.benchmarks.baselines.plain_replay import plain_replay
from tests.benchmarks.harness import benchmark, best_time, seconds_of, sized, time_ratio

FASTER = "× faster than the plain loop"
WORLD = World()
REPEATS = 10


def speedups(seed, policy, make_workload=traffic.workload, **plain_settings):
    figures = {}
    for size, step_s in traffic.STEPS_S.items():
        series = traffic.demand(seed, step_s)
        timeline, lists = prepare(make_workload(series)), traffic.as_lists(series)
        plain = partial(plain_replay, *lists, **plain_settings)
        ours = partial(replay, policy, timeline, WORLD)
        figures[size] = best_time(plain, REPEATS) / best_time(ours, REPEATS)
    return figures


@benchmark("replay-fresh", FASTER, worst=min)
def fresh(seed):
    """Each side gets the samples as it likes them, and sees each month of them only once."""
    policy = traffic.plain_policy()

    def from_samples(times, values):
        series = Series(name="load", times=times, values=values)
        return replay(policy, prepare(traffic.workload(series)), WORLD).scores

    def both_sides(series):
        ours = seconds_of(partial(from_samples, series.times, series.values))
        return seconds_of(partial(plain_replay, *traffic.as_lists(series))), ours

    figures = {}
    for size, step_s in traffic.STEPS_S.items():
        months = range(1 + sized(REPEATS, tiny=1))
        _loading_kernels, *turns = (both_sides(traffic.demand(seed + n, step_s)) for n in months)
        plain, ours = map(statistics.median, zip(*turns, strict=True))
        figures[size] = plain / ours
    return figures


@benchmark("replay", FASTER, worst=min)
def one_check(seed):
    return speedups(seed, traffic.plain_policy())


@benchmark("replay-busy", FASTER, worst=min)
def busy(seed):
    policy = traffic.plain_policy(traffic.target_check(threshold=0.01), cooldown_s=10)
    return speedups(seed, policy, threshold=0.01, cooldown_s=10)


@benchmark("replay-checks", FASTER, worst=min)
def three_checks(seed):
    surge = NomadCheck(
        name="surge",
        source="prometheus",
        query="load",
        query_window_s=300,
        group="load",
        strategy=Threshold(lower_bound=90, delta=3, within_bounds_trigger=60),
    )
    load = traffic.target_check().replace(group="load")
    policy = traffic.plain_policy(load, traffic.target_check("other", target=75), surge)

    def two_signals(series):
        other = traffic.demand(seed + 1, int(series.step_s), name="other")
        bindings = (("load", "load"), ("other", "other"), ("surge", "load"))
        return traffic.workload(series, other, bindings=bindings)

    return speedups(seed, policy, two_signals)


def prepare_afresh(series):
    timeline = prepare(traffic.workload(series.replace()))
    assert timeline.whole
    return timeline


@benchmark("replay-prepare", "× the plain loop's time")
def preparing(seed):
    figures = {}
    for size, step_s in traffic.STEPS_S.items():
        series = traffic.demand(seed, step_s)
        plain = partial(plain_replay, *traffic.as_lists(series))
        figures[size] = time_ratio(partial(prepare_afresh, series), plain)
    return figures


@benchmark("replay-growth", "× for 300 days against 30")
def growth(seed):
    policy = traffic.plain_policy()

    def cost(step_s, days):
        # Each run has other samples, or a month would stay in the processor's cache and
        # branch predictor while ten months could not.
        inputs = [traffic.demand(seed + n, step_s, days) for n in range(20 * traffic.DAYS // days)]

        def run(series):
            return replay(policy, prepare_afresh(series), WORLD)

        seconds = best_time(lambda: [run(series) for series in inputs]) / len(inputs)
        tracemalloc.start()
        run(inputs[0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak

    figures = {}
    for size, step_s in traffic.STEPS_S.items():
        month, ten_months = cost(step_s, traffic.DAYS), cost(step_s, 10 * traffic.DAYS)
        figures[f"{size} time"] = ten_months[0] / month[0]
        figures[f"{size} memory"] = ten_months[1] / month[1]
    return figures
