"""A small synthetic service to tune."""

import numpy as np

from core.controllers.nomad.strategies import TargetValue
from core.decision import advice
from core.decision.judge import judge
from core.scaling.pair import Pair
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from tests.core.scaling.scenarios import check, policy, series

SAMPLES = 3 * 1440
CUT = SAMPLES * 7 // 10
CURRENT = policy(check(TargetValue(target=50, threshold=0.1)), min=2, max=200)


def daily(samples=SAMPLES, noise=0.02):
    cycle = 1400 * (1 + 0.5 * np.sin(2 * np.pi * np.arange(samples) / 1440))
    return cycle * np.random.default_rng(1).normal(1, noise, samples)


def load(values=None, step_s=60, kind="total", capacity=100):
    one = series(daily() if values is None else values, step_s)
    return Workload(signals=(Signal(series=one, kind=kind, capacity=capacity),))


def tuned(current=CURRENT, workload=None, world=None, threads=1, progress=None, **choices):
    choices = TuningChoices(**{"candidates": 600} | choices)
    workload, world = workload or load(), world or World()
    return tune(current, workload, world, choices, threads=threads, progress=progress)


def judged(tuning, workload=None):
    """The decision on a search's recommendation."""
    policies = tuning.baseline.policy, tuning.recommended.policy
    return judge(*policies, workload or load(), tuning.world, tuning.choices, search=tuning)


def headline(tuning, workload=None):
    return " ".join(advice.sentences(judged(tuning, workload)))


def waste_cut(tuning):
    return Pair(tuning.baseline.tested, tuning.recommended.tested).waste_cut


def offered(tuning):
    """Every policy that a user could take from a result."""
    trials = filter(None, [tuning.recommended, tuning.safest, tuning.cheapest_safe])
    return [trial.policy for trial in trials] + list(map(tuning.policy_at, tuning.frontier))
