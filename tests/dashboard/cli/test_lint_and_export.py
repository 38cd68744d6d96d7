import json

import pytest

from tests.core.formats.policy_support import CHECK, JOBS, POLICIES, group, job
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
                "duplicate-name",
                "unknown-strategy",
                "invalid-policy",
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


def test_out_may_replace_the_input(tmp_path):
    (path := tmp_path / "job.nomad").write_text(job())
    result = setpoint("export", path, "--set", "max=20", "--out", path)
    assert (result.exit_code, result.stdout) == (0, "")
    assert path.read_text() == job().replace("max = 9", "max = 20")
    assert f"-preserve-counts {path}" in result.stderr


@pytest.mark.parametrize("flags", [("--set", "max=lots"), ("--format", "diff")])
def test_a_refused_export_leaves_the_input_as_it_was(tmp_path, flags):
    (path := tmp_path / "job.nomad").write_text(job())
    assert setpoint("export", path, *flags, "--out", path).exit_code == 2
    assert path.read_text() == job()


@pytest.mark.parametrize("command", ["export", "lint"])
def test_an_empty_file_points_at_the_shell(tmp_path, command):
    (path := tmp_path / "job.nomad").touch()
    result = setpoint(command, path)
    assert result.exit_code == 2
    assert "the shell emptied it" in result.stderr


def test_several_groups_are_edited_in_one_run(tmp_path):
    (path := tmp_path / "job.nomad").write_text(job(group("web"), group("web.v2"), group("cron")))
    flags = ["--set", "policy.web.v2.max=30", "--set", "policy.web.check.cpu.target=65"]
    result = setpoint("export", path, *flags, "--policy", "cron", "--set", "min=2")
    assert result.stdout == job(
        group("web", policy=CHECK.replace("70", "65")),
        group("web.v2", "min = 1\nmax = 30"),
        group("cron", "min = 2\nmax = 9"),
    )
    assert "web.v2: max: 9 → 30" in result.stderr
    assert 'Did you mean "web"' in setpoint("export", path, "--set", "policy.wbe.max=3").stderr


def test_variables_come_from_the_environment_a_file_or_a_flag(tmp_path, monkeypatch):
    def target(*flags):
        export = setpoint_json("export", POLICIES / "vars.nomad", "--format", "standalone", *flags)
        return int(export["text"].partition("target = ")[2].split()[0])

    (file := tmp_path / "prod.vars").write_text("target = 60\n")
    monkeypatch.setenv("NOMAD_VAR_target", "50")
    monkeypatch.setenv("NOMAD_VAR_token", "planted")
    assert target() == 50
    assert target("--var-file", file) == 60
    assert target("--var", "target=70", "--var-file", file) == 70
    from_environment = setpoint("export", POLICIES / "vars.nomad").stderr
    assert "NOMAD_VAR_target" in from_environment
    from_file = setpoint("export", POLICIES / "vars.nomad", "--var-file", file).stderr
    assert f"-var-file={file}" in from_file
    assert "NOMAD_VAR" not in from_file
    assert "planted" not in from_environment + from_file


def test_an_edited_policy_file_needs_a_restart():
    assert "restart the agent" in setpoint("export", POLICIES / "file.hcl", "--set", "max=9").stderr


@pytest.mark.parametrize(("name", "peak"), [("dup.nomad", 8), ("cron_weekend.nomad", 2)])
def test_a_replay_runs_what_the_autoscaler_would(name, peak):
    flags = ["--kind", "total", "--initial", "2"]
    result = setpoint_json("replay", POLICIES / name, POLICIES / "sunday.csv", *flags)
    assert result["scores"]["peak_count"] == peak


@pytest.mark.parametrize("name", ["nosource.nomad", "notarget.hcl", "cooldown0.nomad"])
def test_a_replay_says_once_that_the_policy_would_not_act(name):
    result = setpoint("replay", POLICIES / name, POLICIES / "sunday.csv", "--kind", "total")
    (finding,) = json.loads(setpoint("lint", POLICIES / name, "--json").stdout)["findings"]
    assert result.exit_code == 0
    assert " ".join(result.output.split()).count(finding["message"]) == 1
