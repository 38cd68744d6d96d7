import math
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from core.base.durations import parse_typed_duration
from core.resources.allocations import allocation_frame
from core.sla.groups import DIMENSIONS, size_table
from core.sla.inputs import Edges, Objective
from core.sla.summary import (
    HIDDEN_MISS,
    MISSES,
    NO_DATA,
    OVERDUE,
    exact_wait,
    judged,
    rounded_uptime,
    rounded_wait,
    sentences,
    size_headline,
)


@pytest.mark.parametrize(
    ("uptime", "text"),
    [
        (96.654, "96.6%"),
        (99.8929, "99.89%"),
        (99.9, "99.9%"),
        (99.99999, "99.999%"),
        (100, "100%"),
        (42.7, "42%"),
        (0, "0%"),
        (math.nan, "no data"),
    ],
)
def test_uptime_keeps_two_digits_of_the_downtime(uptime, text):
    assert rounded_uptime(uptime) == text


def test_without_waits_the_answer_leads_with_who_is_down():
    jobs = pd.DataFrame(
        {"label": ["web", "db"], "platform_uptime_percent": [99.0, 96.0], "median_s": math.nan}
    ).assign(waiting=0, uptime_verdict="misses")
    assert sentences(jobs, jobs, "RUNNING", Objective()) == [
        "2 jobs miss the uptime objective: at worst, db has 96%.",
        "No active task's wait to RUNNING ends in this window.",
    ]


def verdicts(objective, median=math.nan, waited=math.nan, uptime=math.nan):
    metrics = {"mttr_ms": median * 1000, "mttr_p90_ms": median * 1000, "mttr_samples": 1}
    metrics |= {"mttr_waited_ms": waited * 1000, "mttr_waiting": 0}
    table = pd.DataFrame([metrics | {"platform_uptime_percent": uptime}])
    return judged(table, "RUNNING", objective).iloc[0][["wait_verdict", "uptime_verdict"]].tolist()


@given(st.integers(1, 10**6), st.integers(-9000, 9000))
@example(180, 1000)
@example(200, -1000)
def test_a_rounded_wait_is_on_its_side_of_the_objective(objective_s, more_ms):
    wait_s = max(objective_s + more_ms / 1000, 0)
    words = rounded_wait(wait_s, objective_s).replace(",", "").split()
    unit_s = {"s": 1, "min": 60, "h": 3600, "days": 86400}
    shown_s = sum(
        Decimal(n) * unit_s[unit] for n, unit in zip(words[::2], words[1::2], strict=True)
    )
    assert (shown_s > objective_s) == (wait_s > objective_s)
    assert parse_typed_duration(exact_wait(objective_s)) == objective_s


@given(st.integers(0, 10**5), st.floats(-0.01, 0.01))
@example(99855, 0.002)
@example(99900, -1e-14)
def test_a_rounded_uptime_agrees_with_its_verdict(thousandths, more):
    objective = Objective(uptime_percent=thousandths / 1000)
    uptime = min(max(objective.uptime_percent + more, 0), 100)
    shown = float(rounded_uptime(uptime, objective.uptime_percent).removesuffix("%"))
    assert (shown < objective.uptime_percent) == (verdicts(objective, uptime=uptime)[1] == MISSES)


def test_only_a_median_can_hide_a_miss():
    assert verdicts(Objective(), waited=900)[0] == OVERDUE
    assert verdicts(Objective(), waited=9)[0] == NO_DATA
    assert verdicts(Objective(), median=9, waited=900)[0] == HIDDEN_MISS


@pytest.mark.parametrize(
    ("cores", "text"),
    [
        ([1, 2], "sizes are small and medium, each with 50%"),
        ([1] * 999 + [2], "99.9% of 1,000 tasks"),
        ([0, 0], "No task gives its CPU size"),
    ],
)
def test_the_commonest_size_claims_no_more_than_is_known(cores, text):
    tasks = allocation_frame({"id": list(map(str, range(len(cores)))), "cpu": cores})
    cpu = DIMENSIONS["RESOURCE_CPU"]
    assert text in size_headline(size_table(tasks, cpu, Edges()), cpu)
