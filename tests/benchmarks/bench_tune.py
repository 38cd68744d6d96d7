import tempfile
import time
from pathlib import Path

import numpy as np

from core.formats.policies.nomad.write import write_standalone
from core.scaling.tuning.batch import Course
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.space import Space
from core.scaling.tuning.split import training_of
from core.scaling.tuning.tuner import tune
from core.scaling.world import World
from dashboard.cores import usable_cores
from tests.benchmarks import traffic
from tests.benchmarks.baselines.plain_replay import plain_replay
from tests.benchmarks.harness import benchmark, run_command, sized, time_ratio

WORLD = World()
POLICY = traffic.plain_policy()
CANDIDATES = sized(10_000, tiny=200)


def search(series, seed, candidates=CANDIDATES):
    choices = TuningChoices(candidates=candidates, seed=seed)
    result = tune(POLICY, traffic.workload(series), WORLD, choices, threads=usable_cores())
    assert result.candidates == candidates
    return result


@benchmark("tune", "× the plain loop's time")
def speed(seed):
    series = traffic.demand(seed, 60)
    lists = traffic.as_lists(series)
    # A copy each time, since a series keeps what has been worked out from it.
    return {"1m": time_ratio(lambda: search(series.replace(), seed), lambda: plain_replay(*lists))}


def objectives(hours, unserved, current_hours):
    """As the frontier is drawn: cost up to twice today's, and risk over seven powers of ten."""
    risk = (np.log10(np.maximum(unserved, 1e-7)) + 7) / 7
    return np.column_stack([np.asarray(hours) / (2 * current_hours), risk])


def nsga2(series, seed, seconds):
    """Optuna's sampler on the same values, safety rules and kernel: costs and risks."""
    import optuna

    training = training_of(traffic.workload(series), WORLD)
    space = Space(POLICY, training, WORLD, TuningChoices())
    course = Course(POLICY, training)
    offered = []

    def objective(trial):
        places = [trial.suggest_int(knob.name, 0, len(knob.values) - 1) for knob in space.knobs]
        rows = np.array([places], np.int16)
        if not space.is_sound(rows)[0]:
            return np.inf, np.inf
        (scores,) = course.run(*space.programs(rows)).summary
        offered.append((scores["hours"], scores["unserved"]))
        return offered[-1]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.NSGAIISampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
    study.optimize(objective, timeout=seconds)
    return np.array(offered).T


@benchmark("tune-quality", "× the hypervolume of Optuna's NSGA-II", worst=min)
def quality(seed):
    import moocore

    series = traffic.demand(seed, 60)
    search(series, seed, 100)
    start = time.perf_counter()
    result = search(series, seed)
    seconds = time.perf_counter() - start

    def volume(hours, unserved):
        points = objectives(hours, unserved, result.baseline.train.instance_hours)
        return moocore.hypervolume(points, ref=[1, 1])

    ours = volume(*np.array([(p.instance_hours, p.unserved_fraction) for p in result.frontier]).T)
    times = {"in equal time": seconds, "in half its time": 2 * seconds}
    return {name: ours / volume(*nsga2(series, seed, given)) for name, given in times.items()}


@benchmark("tune-memory", "MiB")
def memory(seed):
    series = traffic.demand(seed, 60)
    with tempfile.TemporaryDirectory() as folder:
        policy, metrics = Path(folder, "web.hcl"), Path(folder, "load.csv")
        policy.write_text(write_standalone(POLICY))
        traffic.write_csv(series, metrics)
        count = 10 * CANDIDATES
        flags = "--kind", "total", "--capacity", 100, "--candidates", count, "--seed", seed
        return {f"{count:,} candidates": run_command("tune", policy, metrics, *flags)[1]}
