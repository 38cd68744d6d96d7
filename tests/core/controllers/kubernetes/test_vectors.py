"""The real controllers' events, and a plain model's scores."""

import pytest

from core.controllers import config_of
from core.formats.policies import read_policy
from core.scaling.policy import PolicyOptions, PolicySource
from tests.core.controllers.replay_vectors import assert_scores, replayed
from tests.support import vectors


@pytest.mark.parametrize("case", [*vectors("hpa"), *vectors("keda")], ids=lambda case: case["name"])
def test_events_and_scores(case):
    options = PolicyOptions(config=config_of(case))
    source = PolicySource(file_name="hpa.yaml", content=case["manifest"].encode(), options=options)
    for skipping in (False, True):
        result = replayed(read_policy(source), case, skipping)
        assert result.events.tolist() == case["events"]
    assert_scores(result, case)
