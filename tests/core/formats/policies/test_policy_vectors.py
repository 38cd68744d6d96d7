"""Policy files are read as the real autoscaler read them."""

import pytest

from core.controllers.nomad.strategies import parse_strategy
from core.errors import InputError
from core.formats.policies.nomad.write import write_standalone
from core.scaling.policy import PolicySource
from tests.core.formats.policy_support import read_policies
from tests.support import vectors

VECTORS = vectors("policy-files")
LOADING = [vector for vector in VECTORS if "policies" in vector["expect"]]
REFUSED = [vector for vector in VECTORS if "error" in vector["expect"]]
# What each refusal must say, and the text on the line that it must point at.
CAUSES = {
    "max-missing": ("max is missing", "scaling"),
    "min-above-max": ("min (57) is above max (1)", "min"),
    "min-negative": ("negative", "min"),
    "max-fraction": ("not a whole number", "max"),
    "duration-days": ("no unit for days", "cooldown"),
    "duration-no-unit": ("not a duration", "evaluation_interval"),
    "window-word": ('"instant"', "query_window"),
    "unknown-attribute": ('Did you mean "cooldown"', "cool_down"),
    "unknown-block": ('Did you mean "check"', "checks"),
    "duplicate-attribute": ("already set", '"16s"'),
    "unclosed-brace": ("no closing brace", "scaling"),
    "unclosed-string": ("not closed", "query"),
    "variable": ("no variables", "query"),
    "unknown-function": ("only jsonencode", "query"),
    "no-checks": ("no check", "policy"),
    "no-strategy": ("no strategy", "check"),
    "two-strategies": ("only one strategy", "pass-through"),
    "on-error-value": ('neither "fail" nor "ignore"', "on_error"),
    "instant-threshold-no-trigger": ("within_bounds_trigger", "instant"),
    "schedule-end-and-duration": ("not both", "schedule"),
    "schedule-six-fields": ("five fields", "start"),
    "schedule-bad-hour": ("hour", "end"),
    "node-pool-long-query": ("short form", "query"),
    "list-in-config": ("a list", "[80]"),
    "no-policy-block": ("policy block is missing", "scaling"),
}


def read(hcl):
    return read_policies(PolicySource(file_name="policy.hcl", content=hcl.encode()))


def schedule_as_upstream(schedule):
    return schedule and {
        "start": schedule.start,
        "end": schedule.end,
        "duration": schedule.duration_s,
    }


def as_upstream(policy):
    checks = [
        {
            **check.model_dump(include={"name", "source", "query", "instant", "group", "on_error"}),
            "query_window": check.query_window_s,
            "query_window_offset": check.query_window_offset_s,
            "schedule": schedule_as_upstream(check.schedule),
            "strategy": check.strategy,
        }
        for check in policy.checks
    ]
    return {
        **policy.model_dump(include={"name", "enabled", "type", "min", "max", "on_check_error"}),
        "cooldown": policy.cooldown_s,
        "cooldown_on_scale_up": policy.wait_after_up_s,
        "evaluation_interval": policy.evaluation_interval_s,
        "schedule": schedule_as_upstream(policy.schedule),
        "target": {"name": policy.target.name, "config": dict(policy.target.config)},
        "checks": checks,
    }


def with_typed_strategies(expected):
    checks = [
        {key: value for key, value in check.items() if key != "query_expanded"}
        | {"strategy": parse_strategy(**check["strategy"])}
        for check in expected["checks"]
    ]
    return expected | {"checks": checks}


@pytest.mark.parametrize("vector", LOADING, ids=lambda vector: vector["name"])
def test_policies_load_with_upstreams_defaults(vector):
    expected = map(with_typed_strategies, vector["expect"]["policies"])
    assert list(map(as_upstream, read(vector["hcl"]))) == list(expected)


@pytest.mark.parametrize("vector", LOADING, ids=lambda vector: vector["name"])
def test_a_written_policy_reads_back_equal_and_enabled(vector):
    policies = read(vector["hcl"])
    written = "".join(map(write_standalone, policies))
    assert read(written) == tuple(policy.replace(enabled=True) for policy in policies)


@pytest.mark.parametrize("vector", REFUSED, ids=lambda vector: vector["name"])
def test_refusals_give_the_cause_and_its_line(vector):
    cause, on_line = CAUSES[vector["name"].removeprefix("invalid-")]
    with pytest.raises(InputError) as refusal:
        read(vector["hcl"])
    (problem,) = [problem for problem in refusal.value.problems if cause in problem.message]
    assert problem.source == "policy.hcl"
    assert on_line in vector["hcl"].split("\n")[problem.line - 1]
