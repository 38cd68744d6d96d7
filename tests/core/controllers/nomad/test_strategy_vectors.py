"""The real strategy plugins' answers, through the kernel's own evaluation."""

import numpy as np

from core.controllers.nomad.kernel.layout import DOWN, NO_DATA, NONE, UP
from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.strategies import Unusable, parse_strategy
from core.controllers.nomad.working import evaluations
from core.scaling.policy import MOST_INSTANCES
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World
from tests.support import vectors

NOW = 1000
DIRECTIONS = {UP: "up", DOWN: "down", NONE: "none"}


def answer(case):
    strategy = parse_strategy(case["strategy"], case["config"])
    if isinstance(strategy, Unusable):
        # With no points, target-value returns before it reads its settings.
        silent = case["strategy"] == "target-value" and not case["metrics"]
        return {"no_result": True} if silent else {"error": True}
    # One point a second up to now, and an old one, so that an empty list is a signal too.
    values = np.array([0, np.nan, *case["metrics"]], dtype=float)
    times = np.array([0, *range(NOW - len(case["metrics"]), NOW + 1)])
    signal = Signal(series=Series(name="m", times=times, values=values), kind="independent")
    check = NomadCheck(name="c", strategy=strategy, source="prometheus", query_window_s=NOW // 2)
    policy = NomadPolicy(name="p", max=MOST_INSTANCES, evaluation_interval_s=NOW, checks=(check,))
    timeline = prepare(Workload(signals=(signal,)), hold_s=0)
    result = replay(policy, timeline, World(initial=case["count"], lag_s=0))
    verdicts, votes = evaluations(result, np.array([NOW]))
    if verdicts["outcome"][0] == NO_DATA:
        return {"no_result": True}
    direction = DIRECTIONS[votes["direction"][0, 0]]
    return {
        "direction": direction,
        "count": None if direction == "none" else votes["clamped"][0, 0],
    }


def test_every_vote_matches_the_real_plugin():
    cases = vectors("strategy")
    assert len(cases) == 3000
    assert [case for case in cases if answer(case) != case["expect"]] == []
