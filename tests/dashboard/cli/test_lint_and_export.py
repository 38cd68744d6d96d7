import json

import pytest

from tests.core.formats.policy_support import CHECK, JOBS, group, job
from tests.support import setpoint, setpoint_json


@pytest.mark.parametrize(
    ("name", "exit_code", "rules"),
    [
        ("comments-and-escapes", 0, []),
        ("crlf-unicode-two-groups", 0, []),
        ("policy-inside-template", 0, ["disabled"]),
        ("task-level-vertical", 0, ["not-replayable"]),
        ("legacy-policy-without-check", 1, ["legacy-policy"]),
        ("threshold-pair", 1, ["threshold-never-fires"] * 2),
        (
            "invalid-policy-that-nomad-accepts",
            1,
            [
                "invalid-duration",
                "unknown-setting",
                "unknown-strategy",
                "invalid-policy",
                "duplicate-name",
            ],
        ),
    ],
)
def test_lint_exits_1_only_for_an_error(name, exit_code, rules):
    result = setpoint("lint", JOBS / f"{name}.nomad", "--json")
    findings = json.loads(result.stdout)["findings"]
    assert (result.exit_code, [finding["rule"] for finding in findings]) == (exit_code, rules)
    plain = setpoint("lint", JOBS / f"{name}.nomad").stdout
    assert all(f"{name}.nomad:{f['line']}: {f['severity']}: {f['rule']}" in plain for f in findings)


def test_lint_exits_2_for_a_file_that_cannot_be_parsed():
    result = setpoint("lint", JOBS / "invalid-pack-template.nomad")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "invalid-pack-template.nomad, line 5" in result.stderr


def test_export_prints_only_the_file():
    path = JOBS / "crlf-unicode-two-groups.nomad"
    result = setpoint("export", path, "--policy", "left", "--set", "check.cpu.target=65")
    assert result.stdout_bytes == path.read_bytes().replace(b"= 55", b"= 65", 1)
    assert "nomad job run -preserve-counts" in result.stderr


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("diff", "+      max=20 #"),
        ("standalone", 'Job       = "storefront"'),
        ("json", '"Max": 20'),
    ],
)
def test_other_forms(form, expected):
    arguments = ("export", JOBS / "comments-and-escapes.nomad", "--set", "max=20", "--format", form)
    assert expected in setpoint(*arguments).stdout
    assert setpoint_json(*arguments)["requires"]["version"] == "0.2.0"


def test_export_repairs_a_misspelt_setting(tmp_path):
    (path := tmp_path / "job.nomad").write_text(job().replace("target = 70", "taget = 70"))
    assert setpoint("export", path, "--set", "check.cpu.target=70").stdout == job()
    assert setpoint("export", path, "--format", "standalone").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--policy NAME"),
        (["--policy", "a"], "--var most=VALUE"),
        (["--policy", "b", "--set", "max"], "NAME=VALUE"),
        (["--policy", "b", "--set", "min=10"], "above max"),
    ],
)
def test_what_is_missing_is_named(tmp_path, arguments, cause):
    text = job(group("a", "max = var.most", CHECK), group("b"), top='variable "most" {}')
    (path := tmp_path / "job.nomad").write_text(text)
    result = setpoint("export", path, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("text", "exit_code", "cause"),
    [
        ("a{}\n" * 150_001, 2, "at most 300,000 lines"),
        ('scaling "a" {\nmax = 9\npolicy {\n' + 'check "c" {}\n' * 201 + "}\n}\n", 1, "201 checks"),
    ],
    ids=["parts", "checks"],
)
def test_a_small_file_past_a_limit_is_refused(tmp_path, text, exit_code, cause):
    path = tmp_path / "policy.hcl"
    path.write_text(text)
    result = setpoint("lint", path)
    assert (result.exit_code, cause in result.output) == (exit_code, True)
