"""The real controller's events, and a second-by-second model's scores."""

import pytest

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from tests.core.controllers.replay_vectors import assert_scores, replayed
from tests.support import vectors


def run(case):
    policy = read_policy(PolicySource(file_name="policy.hcl", content=case["policy_hcl"].encode()))
    return replayed(policy, case)


@pytest.mark.parametrize("case", vectors("replay"), ids=lambda case: case["name"])
def test_events_match_the_real_controller(case):
    assert run(case).events.tolist() == case["events"]


@pytest.mark.parametrize("case", vectors("world"), ids=lambda case: case["name"])
def test_events_and_scores_match_the_plain_model(case):
    result = run(case)
    assert result.events.tolist() == case["events"]
    assert_scores(result, case)
