"""The real controller's events, and a second-by-second model's scores."""

from datetime import datetime

import numpy as np
import pytest

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.world import Signal, Workload, World
from tests.support import vectors


def run(case):
    start = int(datetime.fromisoformat(case["start"]).timestamp())

    def series(name, samples):
        times = np.array(samples["times"]) + start
        return Series(name=name, times=times, values=np.array(samples["values"], dtype=float))

    signals = tuple(
        Signal(
            series=series(name, signal),
            kind=signal["kind"],
            ceiling=signal["ceiling"],
            capacity=signal.get("capacity"),
        )
        for name, signal in case["signals"].items()
    )
    count = case.get("recorded_count")
    workload = Workload(
        signals=signals,
        recorded_count=series("count", count) if isinstance(count, dict) else count,
        bindings=tuple((check, name) for check, name in case["checks"].items() if name),
    )
    world = World(
        initial=case["initial"],
        startup_s=case["startup"],
        lag_s=case.get("lag", 0),
        room=case.get("room"),
        progress_deadline_s=case.get("progress_deadline", 600),
    )
    policy = read_policy(PolicySource(file_name="policy.hcl", content=case["policy_hcl"].encode()))
    return replay(policy, prepare(workload, case["hold"]), world)


@pytest.mark.parametrize("case", vectors("replay"), ids=lambda case: case["name"])
def test_events_match_the_real_controller(case):
    assert run(case).events.tolist() == case["events"]


@pytest.mark.parametrize("case", vectors("world"), ids=lambda case: case["name"])
def test_events_and_scores_match_the_plain_model(case):
    result = run(case)
    assert result.events.tolist() == case["events"]
    expected = {
        name: value and pytest.approx(value, rel=1e-9, abs=0)
        for name, value in case["scores"].items()
    }
    assert result.scores.model_dump(include=set(expected)) == expected
