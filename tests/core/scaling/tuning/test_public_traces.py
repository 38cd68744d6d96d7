"""The tuner's advice on public traces, followed on days that it was never given."""

from functools import cache
from statistics import median

import numpy as np
import pytest

from core.formats.policies import read_policy
from core.scaling.changes import brakes
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.world import World
from tests.benchmarks.advice import NOMAD, TRACES, USUAL, is_harmed, shipped, trace, workload
from tests.core.scaling.tuning.loads import tuned


@cache
def outcome(name):
    return shipped(NOMAD, *trace(name), candidates=1000)


@pytest.mark.parametrize("name", TRACES)
def test_no_trace_is_harmed_or_slower_in_a_surge(name):
    assert outcome(name)[:2] == (False, False)


def test_the_median_trace_sheds_much_of_its_waste():
    assert median(outcome(name).waste_cut for name in TRACES) >= 0.3


def test_a_load_that_steps_up_in_the_held_out_days_is_no_worse_served():
    load = workload(*trace("advice/rds_cpu_utilization_cc0c53.csv"))
    tuning = tuned(read_policy(NOMAD), load)
    assert not brakes(tuning.baseline.policy, tuning.recommended.policy)
    assert tuning.recommended.holdout.overload_seconds < 600


def test_three_quiet_weeks_of_the_world_cup_give_a_policy_for_the_next_two():
    times, values = trace("traces/worldcup98_invocation_count.csv")
    quiet, end = np.searchsorted(times, times[0] + 7 * 86400 * np.array([3, 5]))
    values = values * USUAL / np.median(values[:quiet])
    tuning = tuned(read_policy(NOMAD), workload(times[:quiet], values[:quiet]), candidates=2000)
    later = prepare(workload(times[quiet:end], values[quiet:end]))
    both = (replay(one.policy, later, World()) for one in (tuning.baseline, tuning.recommended))
    assert not is_harmed(*(one.scores for one in both))
