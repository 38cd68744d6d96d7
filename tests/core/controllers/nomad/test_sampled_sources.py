"""Sources other than Prometheus return their own points."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.controllers.nomad.kernel.layout import NO_DATA
from core.controllers.nomad.strategies import Threshold
from core.controllers.nomad.working import evaluations
from core.scaling.calculator import decide
from core.scaling.explain import explain
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from tests.core.scaling.scenarios import check, policy, random_scenario, replayed
from tests.support import ROOT, setpoint_json

DATA = ROOT / "tests" / "data" / "replay"


def all_from_datadog(seed):
    rules, workload, world = random_scenario(seed)
    checks = (c.replace(source="datadog", query=c.name, schedule=None) for c in rules.checks)
    rules = rules.replace(checks=tuple(checks), schedule=None)
    return rules, workload, world.replace(hold_s=300 if world.hold_s is None else world.hold_s)


def plain_points(result, one, now):
    """One point for each sample in the window, or else the sample that holds at its end."""
    timeline, world = result.timeline, result.world
    signal = timeline.workload.signal_for(one)
    seconds = (signal.series.times - timeline.start).tolist()
    samples = list(zip(seconds, signal.series.values.tolist(), strict=True))
    last = now - world.lag_s - one.query_window_offset_s
    first = last if one.instant else last - one.query_window_s

    def seen(found):
        points = []
        for second, value in found:
            serving = 1 if signal.kind == "independent" else result.serving_at(np.array(second))
            if serving and not np.isnan(value):
                points.append(min(value / serving, signal.ceiling or np.inf))
        return points

    latest = [sample for sample in samples if sample[0] <= last][-1:]
    held = [(last, value) for second, value in latest if last - second <= world.hold_s]
    return seen(sample for sample in samples if first <= sample[0] <= last) or seen(held)


@settings(max_examples=300)
@given(st.integers(0, 2**32).map(all_from_datadog))
def test_the_kernel_sees_the_points_of_a_plain_model(scenario):
    rules, workload, world = scenario
    result = replay(rules, prepare(workload, world.hold_s), world)
    seconds = np.arange(1, result.timeline.length_s, 1 + result.timeline.length_s // 80)
    for now, verdict, votes in zip(seconds.tolist(), *evaluations(result, seconds), strict=True):
        for one, vote in zip(rules.checks, votes, strict=True):
            if not one.reads_signal:
                continue
            if not (points := plain_points(result, one, now)):
                assert verdict["outcome"] == NO_DATA
                break
            assert vote["value"] == points[-1]
            if isinstance(band := one.strategy, Threshold):
                lower = -np.inf if band.lower_bound is None else band.lower_bound
                upper = np.inf if band.upper_bound is None else band.upper_bound
                assert vote["hits"] == sum(lower <= point < upper for point in points)
        else:
            assert verdict["outcome"] != NO_DATA


@settings(max_examples=1500)
@given(st.integers(0, 2**32).map(all_from_datadog))
def test_skipping_changes_no_action(scenario):
    rules, workload, world = scenario
    timeline = prepare(workload, world.hold_s)
    skipped, stepped = (replay(rules, timeline, world, skipping=s) for s in (True, False))
    assert skipped.events.tolist() == stepped.events.tolist()


def test_thirty_points_never_come_from_samples_a_minute_apart():
    files = DATA / "datadog_threshold.nomad", DATA / "sunday.csv"
    replayed = setpoint_json("replay", *files, "--kind", "independent")
    assert replayed["events"] == []
    assert "too-few-points" in [finding["rule"] for finding in replayed["findings"]]


@pytest.mark.parametrize(("source", "new_count"), [("datadog", 3), ("prometheus", 4)])
def test_the_calculator_and_why_count_the_same_points(source, new_count):
    band = check(Threshold(lower_bound=100, delta=1), source=source)
    result = replayed([200] * 9, policy(band), kind="independent", initial=3)
    assert decide(result.policy, 0, 3, 200, result.timeline.workload).new_count == new_count
    why = explain(result, 10)
    assert ("load has 1 point within its bounds, and needs 5" in why.sentence) == (new_count == 3)
