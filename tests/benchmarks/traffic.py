"""Synthetic demand, and the policies that the replay benchmarks run on it."""

import numpy as np
import pandas as pd

from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.strategies import TargetValue
from core.scaling.series import Series
from core.scaling.world import Signal, Workload
from tests.benchmarks.harness import sized

STEPS_S = sized({"10s": 10, "1m": 60}, tiny={"1m": 60})
DAYS = sized(30, tiny=3)
START = 1_767_225_600


def demand(seed, step_s, days=DAYS, name="load"):
    """A daily and a weekly cycle around 1,400, with 5% noise on every sample and a few surges."""
    random = np.random.default_rng(seed)
    seconds = np.arange(0, days * 86400, step_s)
    day = seconds / 86400
    values = 1400 * (1 + 0.5 * np.sin(2 * np.pi * day)) * (1 + 0.15 * np.sin(2 * np.pi * day / 7))
    for onset in random.integers(len(seconds), size=days // 3):
        values[onset : onset + 1800 // step_s] *= random.uniform(1.3, 2)
    values *= random.normal(1, 0.05, len(seconds))
    return Series(name=name, times=seconds + START, values=values)


def workload(*series, bindings=()):
    signals = tuple(Signal(series=one, kind="total", capacity=100) for one in series)
    return Workload(signals=signals, bindings=bindings)


def target_check(name="load", target=70, threshold=0.1):
    strategy = TargetValue(target=target, threshold=threshold)
    return NomadCheck(name=name, source="prometheus", query=name, strategy=strategy)


def plain_policy(*checks, cooldown_s=300):
    """The plain loop's default settings."""
    checks = checks or (target_check(),)
    return NomadPolicy(name="web", min=1, max=100, cooldown_s=cooldown_s, checks=checks)


def as_lists(series):
    """The plain loop's arguments."""
    return (series.times - series.times[0]).tolist(), series.values.tolist()


def write_csv(series, path):
    pd.DataFrame({"time": series.times, series.name: series.values}).to_csv(path, index=False)
