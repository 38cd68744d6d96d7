"""Job files load, or are explained."""

import json

import pytest

from core.controllers.nomad.harmless import harmless
from core.errors import InputError, Question
from core.formats.policies import read_named, read_policy, scaling_only
from core.formats.policies.nomad.write import verified, write_json, write_standalone
from core.formats.policies.reading import LARGEST_FILE_BYTES, is_stripped
from core.scaling.policy import PolicyOptions
from tests.core.formats.policy_support import (
    CHECK,
    JOBS,
    group,
    job,
    job_file,
    nomad_output,
    read_policies,
    source,
)
from tests.support import INPUTS

LOADING = [
    "comments-and-escapes",
    "crlf-unicode-two-groups",
    "heredoc-and-dollars",
    "policy-inside-template",
    "threshold-pair",
    "variables-and-locals",
]
EXPLAINED = {
    "bounds-only-and-commented-out": (4, "bounds but no checks"),
    "invalid-dynamic-check-not-expanded": (11, "not expanded"),
    "invalid-min-above-max": (5, "min (6) is above max (2)"),
    "invalid-pack-template": (5, "nomad-pack render"),
    "invalid-policy-that-nomad-accepts": (7, "not a duration"),
    "invalid-terraform-template": (3, "Terraform template"),
    "legacy-policy-without-check": (7, "legacy form"),
    "task-level-vertical": (9, "vertical scaling"),
}


def problems(file, name=None):
    with pytest.raises(InputError) as refusal:
        read_policy(file, name)
    return refusal.value.problems


def test_every_job_file_has_an_outcome():
    assert {path.stem for path in JOBS.glob("*.nomad")} == {*LOADING, *EXPLAINED}


@pytest.mark.parametrize("name", sorted(set(LOADING) - {"policy-inside-template"}))
def test_hcl_reads_as_nomads_recorded_json_does(name):
    as_json = source((JOBS / f"{name}.json").read_bytes())
    assert read_policies(job_file(name)) == read_policies(as_json) != ()


@pytest.mark.parametrize(("name", "expected"), EXPLAINED.items())
def test_what_cannot_be_replayed_is_explained(name, expected):
    line, cause = expected
    assert any(p.line == line and cause in p.message for p in problems(job_file(name)))


def test_every_fault_is_reported_at_once():
    found = problems(job_file("invalid-policy-that-nomad-accepts"))
    assert [problem.line for problem in found] == [7, 8, 9, 12, 16]


def test_a_policy_in_a_template_has_a_policy_files_defaults():
    policy = read_policy(job_file("policy-inside-template"))
    assert (policy.name, policy.enabled, policy.type, policy.max) == (
        "workers",
        False,
        "cluster",
        20,
    )
    assert dict(policy.target.config)["aws_asg_name"] == '{{ env "NOMAD_META_pool" }}'


def test_a_target_that_the_job_fills_in_later_is_pointed_out():
    written = write_standalone(read_policy(job_file("policy-inside-template")))
    assert written.startswith("# Fill in aws_asg_name")


def with_template(data, top=""):
    task = (
        f'task "agent" {{\ndriver = "exec"\ntemplate {{\ndestination = "p"\ndata = {data}\n}}\n}}'
    )
    return f'{top}\njob "scaler" {{\ngroup "agent" {{\n{task}\n}}\n}}\n'


POOL = f'scaling "pool" {{\n  max = MAX\n  policy {{\n{CHECK}\n  }}\n}}\n'
VARIABLE = 'variable "most" {\n  default = 12\n}'


@pytest.mark.parametrize(
    "text",
    [
        with_template(f"<<EOF\n{POOL}EOF".replace("MAX", "${var.most}"), VARIABLE),
        with_template(json.dumps(POOL.replace("MAX", "12"))),
        with_template("local.p", f"locals {{\np = <<EOF\n{POOL}EOF\n}}".replace("MAX", "12")),
    ],
    ids=["variable", "quoted", "local"],
)
def test_templates_as_they_are_written(text):
    assert read_policy(source(text)).max == 12


def test_a_template_action_outside_a_string_needs_rendering():
    text = with_template(f"<<EOF\n{POOL}EOF".replace("MAX", '{{ key "most" }}'))
    (problem,) = problems(source(text))
    assert "Render it first" in problem.message
    assert "max" in text.split("\n")[problem.line - 1]


def test_several_policies_ask_which():
    (question,) = problems(job_file("crlf-unicode-two-groups"))
    assert question.flag == "--policy NAME"
    assert [choice.value for choice in question.choices] == ["left", "right"]
    target = read_policy(job_file("crlf-unicode-two-groups"), "right").target
    assert dict(target.config) == {"Namespace": "payments", "Job": "twins", "Group": "right"}
    assert (
        'Did you mean "right"' in problems(job_file("crlf-unicode-two-groups"), "rite")[0].message
    )


def test_a_faulty_group_does_not_stop_a_sound_one():
    file = source(job(group("bad", policy=f'cooldown = "1d"\n{CHECK}'), group("good")))
    assert [name for name, reading in read_named(file).items() if not reading.faults] == ["good"]
    assert read_policy(file, "good").max == 9
    assert isinstance(problems(file)[0], Question)
    assert "24h" in problems(file, "bad")[0].message


def test_a_tasks_policy_in_json_is_named_by_its_group_task_and_resource():
    scaling = {"Type": "vertical_cpu", "Max": 500}
    in_job = {
        "TaskGroups": [{"Name": "web", "Tasks": [{"Name": "app", "ScalingPolicies": [scaling]}]}]
    }
    from_api = scaling | {"Target": {"Job": "shop", "Group": "web", "Task": "app"}}
    for document in (in_job, from_api):
        assert list(read_named(source(json.dumps(document)))) == ["web/app/cpu"]


def test_a_group_with_only_bounds_is_not_a_choice():
    assert read_policy(source(job(group("manual", policy=""), group("auto")))).name == "auto"


@pytest.mark.parametrize(("count", "expected"), [("count = 4", 4), ("", 1)])
def test_min_defaults_to_the_groups_count(count, expected):
    assert read_policy(source(job(group(bounds="max = 9", rest=count)))).min == expected


def test_the_agents_defaults_fill_what_the_file_leaves():
    options = PolicyOptions(
        config=(("default_cooldown", "45s"), ("default_evaluation_interval", "7s"))
    )
    policy = read_policy(source(job()).replace(options=options))
    assert (policy.cooldown_s, policy.wait_after_up_s, policy.evaluation_interval_s) == (45, 45, 7)


def test_only_needed_variables_are_asked_for_and_all_at_once():
    top = 'variable "lo" {}\nvariable "hi" {\ntype = number\n}\nvariable "token" {}\n'
    text = job(group(bounds="min = local.lo\nmax = var.hi"), top=top + "locals {\nlo = var.lo\n}")
    assert [(p.flag, p.line) for p in problems(source(text))] == [
        ("--var lo=VALUE", 1),
        ("--var hi=VALUE", 2),
    ]
    policy = read_policy(source(text, lo="2", hi="5"))
    assert (policy.min, policy.max) == (2, 5)
    assert "no variable named high" in problems(source(text, lo="2", high="5"))[0].message
    assert (
        'in var.hi, "many" is not a number' in problems(source(text, lo="2", hi="many"))[0].message
    )


TOP = """
variable "tier" {
  default = "prod"
}
variable "sizes" {
  default = { prod = { most = 20 }, "dev" = { most = 2 } }
}
variables {
  zones = ["a", "b"]
  on    = true
}
locals {
  n = 7
}
"""
EXPRESSIONS = [
    "1 + 2 * 3 - 8 / 4 % 3",
    "10 - 4 - 3",
    "-local.n + 1e1 + 2.5E-1",
    "0.1 * 3",
    "(1 + 2) * -(3)",
    'var.tier == "dev" ? 1 : var.tier == "prod" ? 2 : 3',
    "true ? 1 : false ? 2 : 3",
    "!var.on || local.n >= 7 && local.n != 8",
    "var.sizes[var.tier].most + var.sizes.dev.most",
    'lookup(var.sizes.dev, "least", 4)',
    "try(var.sizes.test.most, 6)",
    "max([1, 9, 3]...) + min(4, 2) + ceil(1.2) + floor(-1.2) + abs(-3) + length(var.zones)",
    'join("|", [for z in var.zones : upper(z) if z != "c"])',
    'join(",", [for k, v in var.sizes : "${k}=${v.most}"])',
    'join(",", values(var.sizes)[*].most)',
    "jsonencode({ for i, z in var.zones : z => i })",
    'format("%s-%03d-%.1f%% %q", var.tier, local.n, 2, "x")',
    'replace(trimspace(" a.b "), ".", "_")',
    "var.zones.1",
    '" ${var.tier} # ${local.n} // x "',
    '"  #"',
    '"${local.n}"',
    '"${NOMAD_JOB_NAME}/${meta.rack}"',
    '"$${a} %%{b} $ % $$ $$${c} \\u00e9\\U0001F600\\t\\\\n"',
    '"%{ if var.on }yes%{ else }no%{ endif } %{ for z in var.zones ~}  ${z},%{ endfor }"',
    '"a   ${~ local.n ~}   b"',
    "<<-Q\n    a\n\n      ${var.tier} \\n\n    # b\n    Q",
    '<<Q\n%{ for z in var.zones ~}\n  up{z="${z}"} 1e3\n%{ endfor ~}\nQQ\nQ',
]


def test_expressions_agree_with_real_nomad():
    checks = "\n".join(
        f'check "{index}" {{\nquery = {expression}\nstrategy "pass-through" {{}}\n}}'
        for index, expression in enumerate(EXPRESSIONS)
    )
    text = (
        f'{TOP}\njob "j" {{\ngroup "g" {{\nscaling {{\nmax = 2\npolicy {{\n{checks}\n}}\n}}\n}}\n}}'
    )
    ours, nomads = (read_policy(source(file)).checks for file in (text, nomad_output(text)))
    assert [check.query for check in ours] == [check.query for check in nomads]


def test_dynamic_groups_and_templates_agree_with_real_nomad():
    content = group(bounds="max = group.value").replace('group "web"', "content")
    dynamic = (
        f'dynamic "group" {{\nfor_each = {{ a = 3, b = 5 }}\nlabels = [group.key]\n{content}}}\n'
    )
    for text in (job(dynamic), job_file("policy-inside-template").content):
        assert read_policies(source(text)) == read_policies(source(nomad_output(text))) != ()


@pytest.mark.parametrize(
    ("top", "expression", "cause"),
    [
        ("", "var.x", "not declared"),
        ("locals {\na = local.b\nb = local.a\n}", "local.a", "depends on itself"),
        ("", 'file("most.txt")', "nomad job run -output"),
        ("", "1 / 0", "divides by zero"),
        ("", "1e999999999", "not a number"),
        ("", "(" * 500 + "1" + ")" * 500, "nested too deeply"),
        (
            "locals {\na0 = [1]\n"
            + "".join(f"a{n + 1} = [local.a{n}, local.a{n}]\n" for n in range(40))
            + "}",
            "length(local.a40)",
            "too large",
        ),
    ],
    ids=range(7),
)
def test_expressions_without_a_value_are_refused(top, expression, cause):
    assert cause in problems(source(job(group(bounds=f"max = {expression}"), top=top)))[0].message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the shell emptied it"),
        (job().replace("\n", "\r"), "lone CR"),
        (b"time,value\n1,2\n", "Argument or block definition required"),
        (b'{"Job": {"TaskGroups": [', "not valid JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"a = " + b"[" * 200_000, "cannot be read as HCL"),
        (b"#" * (LARGEST_FILE_BYTES + 1), "at most 4 MiB"),
        ((INPUTS / "nomad" / "scaling-policies.json").read_bytes(), "/v1/scaling/policy/ID"),
        ((INPUTS / "nomad" / "scaling-policy-no-policy.json").read_bytes(), "no checks"),
    ],
    ids=range(9),
)
def test_other_files_are_refused(content, cause):
    assert cause in problems(source(content))[0].message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert read_policy(source(job(top="# Größe").encode(encoding))) == read_policy(source(job()))


def test_nomads_replies_give_one_policy():
    names = ("scaling-policy-web", "job-web", "cli-job-inspect-web")
    files = [source((INPUTS / "nomad" / f"{name}.json").read_bytes()) for name in names]
    (policy,) = set(map(read_policy, files))
    assert (policy.name, policy.cooldown_s, len(policy.checks)) == ("frontend", 120, 2)


def test_groups_of_one_name_in_several_jobs_are_told_apart():
    reply = json.loads((INPUTS / "nomad" / "scaling-policy-web.json").read_bytes())
    other = reply | {"Target": reply["Target"] | {"Namespace": "payments"}}
    file = source(json.dumps([reply, other]))
    assert [p.name for p in read_policies(file)] == [
        "default/web/frontend",
        "payments/web/frontend",
    ]
    assert read_policies(scaling_only(file)) == read_policies(file)


@pytest.mark.parametrize("name", LOADING)
@pytest.mark.parametrize("write", [write_standalone, write_json])
def test_a_jobs_policy_stands_alone(name, write):
    for policy in read_policies(job_file(name)):
        assert read_policy(source(verified(write(policy), policy))) == policy.replace(enabled=True)


@pytest.mark.parametrize(
    "path",
    [JOBS / f"{name}.nomad" for name in LOADING] + [INPUTS / "nomad" / "job-web.json"],
    ids=lambda path: path.name,
)
def test_scaling_only_reads_the_same(path):
    file = source(path.read_bytes(), path.name)
    stripped = scaling_only(file)
    assert read_policies(stripped) == tuple(map(harmless, read_policies(file)))
    assert b"raw_exec" not in stripped.content
    assert is_stripped(stripped)
    assert scaling_only(stripped) == stripped


def test_scaling_only_holds_no_secret():
    top = '# SECRET\nvariable "c" {\ndefault = { most = 9, key = "SECRET" }\n}\nvariable "t" {}'
    rest = 'meta {\nkey = "SECRET"\n}'
    text = job(group(bounds="max = var.c.most # agreed", rest=rest), top=top)
    stripped = scaling_only(source(text, t="SECRET"))
    assert "SECRET" not in stripped.model_dump_json()
    assert read_policy(stripped).max == 9
