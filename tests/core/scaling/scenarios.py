"""Small replays: built by hand, and drawn at random."""

import random

import numpy as np

from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import FixedValue, PassThrough, TargetValue, Threshold
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World

START = 1_767_225_600  # Thursday, 1 January 2026


def series(values, step_s=60, name="load", unit=""):
    times = START + step_s * np.arange(len(values))
    return Series(name=name, times=times, values=np.array(values, dtype=float), unit=unit)


def check(strategy=None, name="load", **settings):
    defaults = {"source": "prometheus", "query": name}
    return NomadCheck(name=name, strategy=strategy or TargetValue(target=50), **defaults | settings)


def policy(*checks, **settings):
    return NomadPolicy(name="web", checks=checks or (check(),), **{"min": 1, "max": 20} | settings)


def replayed(values, rules=None, kind="total", capacity=100, **world):
    workload = Workload(signals=(Signal(series=series(values), kind=kind, capacity=capacity),))
    return replay(rules or policy(), prepare(workload), World(**{"lag_s": 0} | world))


def random_scenario(seed):
    """A policy, workload and world with round numbers, so that values often sit on an edge."""
    draw = random.Random(seed)
    signals = tuple(_random_signal(draw, f"s{n}") for n in range(draw.choice([1, 1, 2, 3])))
    checks = tuple(_random_check(draw, f"c{n}") for n in range(draw.choice([1, 1, 2, 3, 4])))
    least = draw.choice([0, 1, 1, 3])
    rules = NomadPolicy(
        name="p",
        min=least,
        max=least + draw.choice([0, 3, 8, 40]),
        cooldown_s=draw.choice([1, 10, 45, 200]),
        cooldown_on_scale_up_s=draw.choice([None, 1, 30]),
        evaluation_interval_s=draw.choice([1, 7, 10, 60]),
        schedule=_random_schedule(draw),
        checks=checks,
    )
    workload = Workload(
        signals=signals, bindings=tuple((c.name, draw.choice(signals).name) for c in checks)
    )
    world = World(
        initial=draw.choice([None, None, 0, 2, 12]),
        startup_s=draw.choice([0, 25, 60]),
        lag_s=draw.choice([0, 30, 95]),
        hold_s=draw.choice([None, None, 0, 20]),
        room=draw.choice([None, None, None, 5]),
        progress_deadline_s=draw.choice([0, 120]),
    )
    return rules, workload, world


def _random_signal(draw, name):
    steps = draw.choice([[10], [60], [1, 5, 10, 400], [14, 15, 16]])
    times = START + np.cumsum([draw.choice(steps) for _ in range(draw.randint(1, 150))])
    level, unit, values = draw.randint(0, 30), draw.choice([1, 10, 10, 17.3]), []
    for _ in times:
        level = max(level + draw.choice([0, 0, 0, 0, 1, -1, 1, -1, 8, -8]), -1)
        values.append(np.nan if values and draw.random() < 0.04 else level * unit)
    return Signal(
        series=Series(name=name, times=times, values=np.array(values, dtype=float)),
        kind=draw.choice(["total", "total", "independent"]),
        capacity=draw.choice([None, 20, 50]),
        ceiling=draw.choice([None, None, 30, 100]),
    )


def _random_check(draw, name):
    clamps = {key: draw.choice([None] * 5 + [0, 1, 3, -1]) for key in PassThrough.model_fields}
    del clamps["kind"]
    target_value = TargetValue(
        target=draw.choice([20, 30, 50, 50, 0, -10]),
        threshold=draw.choice([0, 0.01, 0.1, 0.5, 1.5, -0.1]),
        **clamps,
    )
    lower, upper = draw.choice([(50, None), (None, 20), (20, 50), (50, 20), (0, None), (30, None)])
    threshold = Threshold(
        lower_bound=lower,
        upper_bound=upper,
        within_bounds_trigger=draw.choice([0, 1, 5, 40]),
        **draw.choice([{"delta": 2}, {"delta": -1}, {"percentage": -20}, {"value": 4}]),
    )
    others = [PassThrough(**clamps), FixedValue(value=draw.choice([0, 4, 50]))]
    return NomadCheck(
        name=name,
        strategy=draw.choice([target_value] * 4 + [threshold] * 3 + others),
        source=draw.choice(["prometheus", "prometheus", "nomad-apm", "datadog"]),
        query=draw.choice([name, name, "shared"]),
        query_window_s=draw.choice([10, 60, 60, 300]),
        instant=draw.random() < 0.15,
        query_window_offset_s=draw.choice([0, 0, 45]),
        group=draw.choice(["", "", "a", "a", "b"]),
        schedule=_random_schedule(draw),
    )


def _random_schedule(draw):
    if draw.random() > 0.15:
        return None
    closing = draw.choice([{"duration_s": 200}, {"end": "3-59/7 * * * *"}])
    return Schedule(start="*/10 * * * *", **closing)
