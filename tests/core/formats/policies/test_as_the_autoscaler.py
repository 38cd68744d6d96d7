"""Files that are easily read otherwise than Nomad and the autoscaler read them."""

import json

import pytest

from core.controllers.nomad.lint import lint_policy
from core.controllers.nomad.schedule import Schedule
from core.errors import InputError, Question
from core.formats.policies import read_policy
from core.formats.policies.lint import lint_file
from core.formats.policies.nomad.reader import without_shadowed_checks
from core.formats.policies.nomad.write import write_standalone
from core.scaling.changes import apply_settings
from core.scaling.policy import PolicyOptions, PolicySource, VariableFile
from tests.core.formats.policies.test_job_files import with_template
from tests.core.formats.policy_support import (
    CHECK,
    edit,
    group,
    job,
    nomad_output,
    policy_file,
    source,
)

TWICE = f"{CHECK.replace('70', '50')}\n{CHECK}"


def test_of_two_checks_with_one_name_a_job_keeps_the_last():
    file = policy_file("dup.nomad")
    (check,) = read_policy(file).checks
    assert (check.query, check.strategy.target) == ("sum(y)", 100)
    assert read_policy(source(nomad_output(file.content))) == read_policy(file)
    edited = edit(file, {"check.load.target": "80"}).content
    assert edited == file.content.replace(b"target = 100", b"target = 80")


def test_a_policy_file_keeps_both():
    file = source(f'scaling "web" {{\nmax = 9\npolicy {{\n{TWICE}\n}}\n}}')
    policy = read_policy(file)
    assert len(policy.checks) == 2
    assert without_shadowed_checks(file, policy) == policy


def test_a_saved_policy_loses_its_shadowed_checks():
    file = policy_file("dup.nomad")
    policy = read_policy(file)
    both = policy.replace(checks=(policy.checks[0].replace(query="sum(x)"), *policy.checks))
    assert without_shadowed_checks(file, both) == policy


def test_a_saved_schedule_that_the_autoscaler_rejects_runs_as_meant_with_an_error():
    schedule = Schedule(start="0 */24 * * *", duration_s=60)
    assert schedule.toggles(0, 86_400).tolist() == [0, 60, 86_400]
    policy = read_policy(source(job()))
    assert [f.rule for f in lint_policy(policy.replace(schedule=schedule))] == ["invalid-schedule"]
    with pytest.raises(InputError, match="from 1 to 23"):
        apply_settings(policy, {"schedule.start": schedule.start, "schedule.duration": "1h"})
    with pytest.raises(InputError, match=r"line 9.*from 1 to 23"):
        read_policy(policy_file("cron_every24.nomad"))


QUERY = 'source = "prometheus"\nquery = "x"'
STRATEGY = 'strategy = [{ "target-value" = [{ target = 60 }] }]'
SPELLINGS = {
    "list": f"check = [{{ a = [{{\n{QUERY}\n{STRATEGY}\n}}] }}]",
    "object": f"check = {{ a = [{{\n{QUERY}\n{STRATEGY}\n}}] }}",
    "bare body": f"check = [{{ a = {{\n{QUERY}\n{STRATEGY}\n}} }}]",
    "for": f'check = [for n in ["a", "b"] : {{ (n) = [{{\n{QUERY}\n{STRATEGY}\n}}] }}]',
    "strategy": f'check "a" {{\n{QUERY}\n{STRATEGY}\n}}',
    "no labels": f"check {{\na {{\n{QUERY}\nstrategy {{\npass-through {{}}\n}}\n}}\n}}",
    "schedule": f'schedule = {{ start = "0 8 * * *", duration = "1h" }}\n{CHECK}',
    "two strategies": CHECK.replace(
        "  strategy", 'strategy "target-value" { target = 1 }\nstrategy'
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_reads_as_what_real_nomad_makes_of_it(name):
    file = source(job(group(policy=SPELLINGS[name])))
    as_json = source(nomad_output(file.content))
    assert read_policy(file) == read_policy(as_json)
    rules, of_json = ([finding.rule for finding in lint_file(one)] for one in (file, as_json))
    assert rules == of_json
    assert ("invalid-policy" in rules) == (name == "bare body")


def test_checks_in_a_list_are_edited_in_place():
    file = policy_file("check_as_list.nomad")
    assert edit(file, {"check.load.target": "65"}).content == file.content.replace(b"60", b"65")
    changes = {"check.load.max_scale_up": "2", "check.b.strategy": "fixed-value"}
    changes |= {"check.b.value": "3", "check.load.query": "${a}"}
    shown = nomad_output(edit(file, changes).content)
    assert read_policy(source(shown)) == apply_settings(read_policy(file), changes)


def test_checks_that_a_loop_makes_are_not_edited():
    with pytest.raises(InputError, match="by hand"):
        edit(source(job(group(policy=SPELLINGS["for"]))), {"check.a.target": "65"})


def pool(target="", most="9"):
    policy = f'policy {{\n{CHECK}\ntarget "aws-asg" {{\n{target}\n}}\n}}'
    text = f'scaling "pool" {{\nenabled = true\nmax = {most}\n{policy}\n}}'
    return with_template(f"<<EOT\n{text}\nEOT", 'variable "unset" {}')


@pytest.mark.parametrize(
    "text",
    [
        pool('a = "${var.unset}"'),
        pool('a = ${jsonencode(file("x"))}'),
        pool('a = {{ key "x" | toJSON }}'),
        pool('{{ with secret "aws" }}\na = "{{ .Data.key }}"\n{{ end }}'),
        job(group(policy=f'{CHECK}\ntarget "t" {{\na = var.unset\n}}'), top='variable "unset" {}'),
        job(group(policy=f'{CHECK}\ntarget "t" {{\na = try(file("x"), "y")\n}}')),
    ],
    ids=range(6),
)
def test_a_value_that_only_the_target_needs_is_not_asked_for(text):
    file = source(text)
    assert lint_file(file) == ()
    assert write_standalone(read_policy(file)).startswith("# Fill in a:")
    assert edit(file, {"max": "20"}).content.decode() == text.replace("max = 9", "max = 20")


def test_a_value_that_the_count_needs_is_still_asked_for():
    with pytest.raises(InputError) as refusal:
        read_policy(source(pool('a = "${var.unset}"', "${var.unset}")))
    assert [type(problem) for problem in refusal.value.problems] == [Question]
    with pytest.raises(InputError, match=r"cannot work out file\(\)"):
        read_policy(source(job(group(bounds='max = try(file("most"), 5)'))))


VARIABLES = 'variable "a" {\ndefault = 1\n}\nvariable "b" {}\nvariable "c" {}\nvariable "d" {}\n'
VARIABLES += 'variable "e" {}'


def test_variables_have_real_nomads_precedence(tmp_path, monkeypatch):
    query = '"${var.a} ${var.b} ${var.c} ${var.d} ${var.e.zones[1]}"'
    text = job(group(policy=CHECK.replace('"avg(load)"', query)), top=VARIABLES)
    environment = {"a": "5", "b": "env", "c": "env", "d": "env", "undeclared": "env"}
    files = {
        "one.vars": 'b = "one"\nc = "one"\nd = "one"\ne = { zones = ["x", "y"] }',
        "two.json": json.dumps({"c": 2.5, "d": "two"}),
    }
    for name, value in environment.items():
        monkeypatch.setenv(f"NOMAD_VAR_{name}", value)
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    options = PolicyOptions(
        variables=(("d", "flag"),),
        variable_files=tuple(VariableFile(file_name=n, content=c) for n, c in files.items()),
        environment=tuple(environment.items()),
    )
    ours = read_policy(source(text).replace(options=options))
    assert ours.checks[0].query == "5 one 2.5 flag y"
    flags = ["-var=d=flag", *(f"-var-file={tmp_path / name}" for name in files)]
    assert ours == read_policy(source(nomad_output(text, *flags)))


def test_the_library_never_reads_the_environment(monkeypatch):
    monkeypatch.setenv("NOMAD_VAR_target", "50")
    assert read_policy(policy_file("vars.nomad")).checks[0].strategy.target == 100


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a = 1\nvariable "b" {}', "line 2: a variable file holds only"),
        ("a = prod", "line 1: a must be a plain value"),
        ('{"a": ', "not valid JSON"),
    ],
)
def test_a_bad_variable_file_is_refused(content, cause):
    files = (VariableFile(file_name="prod.vars", content=content),)
    with pytest.raises(InputError, match=f"prod.vars.*{cause}"):
        read_policy(
            PolicySource(
                file_name="a.nomad", content=b"", options=PolicyOptions(variable_files=files)
            )
        )


HPA = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: web\n"
OTHERS = [
    ("an AWS", json.dumps({"ScalingPolicies": [{"PolicyType": "StepScaling"}]})),
    ("an AWS", json.dumps({"TargetValue": 50, "PredefinedMetricSpecification": {}})),
    ("an AWS", "Resources:\n  Up:\n    Type: AWS::AutoScaling::ScalingPolicy\n"),
    ("Terraform", 'resource "aws_autoscaling_policy" "up" {\n  cooldown = 300\n}\n'),
    ("Terraform", f'resource "nomad_job" "web" {{\n  jobspec = <<EOT\n{job()}EOT\n}}\n'),
    ("Terraform", json.dumps({"resource": {"aws_autoscaling_policy": {"up": {}}}})),
    ("no job and no scaling block", 'apm "prometheus" {\n  driver = "prometheus"\n}\n'),
    ("no job and no scaling block", '{"status": "success"}'),
]


@pytest.mark.parametrize(("kind", "text"), OTHERS, ids=range(len(OTHERS)))
def test_another_systems_file_is_named_for_what_it_is(kind, text):
    for read in (read_policy, lint_file):
        with pytest.raises(InputError, match=f"is {kind}"):
            read(source(text))


def test_a_broken_job_is_not_taken_for_the_file_in_its_template():
    inner = f'{HPA}resource "a" "b" {{\n}}\n'
    with pytest.raises(InputError, match="no closing brace"):
        read_policy(source(with_template(f"<<EOT\n{inner}EOT").removesuffix("}\n")))


@pytest.mark.parametrize("written", [b"job =", b"# Job ="])
def test_a_target_that_names_no_job_never_acts(written):
    whole = policy_file("file.hcl")
    broken = whole.replace(content=whole.content.replace(b"Job =", written))
    assert not lint_policy(read_policy(whole))
    (finding,) = lint_policy(read_policy(broken))
    assert (finding.rule, finding.severity) == ("invalid-policy", "error")
