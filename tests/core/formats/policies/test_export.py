"""An export changes what was set, and nothing else."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.controllers.nomad.policy import NomadCheck, NomadPolicy, Target
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import FixedValue, PassThrough, TargetValue, Threshold
from core.errors import InputError
from core.formats.export import export_policies, export_policy
from core.formats.policies import read_policy, scaling_only
from core.formats.policies.nomad.write import write_json, write_standalone
from core.formats.syntax.hcl.values import literal
from core.scaling.changes import apply_settings, differences
from tests.core.formats.policy_support import (
    CHECK,
    JOBS,
    edit,
    group,
    job,
    job_file,
    nomad_job,
    nomad_output,
    policy_file,
    read_policies,
    source,
)
from tests.support import INPUTS

NAMED = [
    ("comments-and-escapes", "web"),
    ("crlf-unicode-two-groups", "right"),
    ("heredoc-and-dollars", "send"),
    ("policy-inside-template", "workers"),
    ("threshold-pair", "resize"),
    ("variables-and-locals", "api"),
]
AWKWARD = [
    '"',
    "\\",
    "${",
    "%{",
    "$",
    "%",
    "{{",
    "}}",
    "}",
    "#",
    "//",
    "/*",
    "\n",
    "\r\n",
    " ",
    "é",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=6).map("".join)
counts = st.integers(0, 50)
numbers = st.floats(-1e18, 1e18) | counts.map(float)
seconds = st.sampled_from([1, 10, 60, 90, 300, 5400])
clamps = {"max_scale_up": st.none() | counts, "max_scale_down": st.none() | counts}
schedules = st.sampled_from(
    [
        None,
        Schedule(start="0 8 * * 1", duration_s=60),
        Schedule(start="0 9 * * *", end="0 17 * * *"),
    ]
)
checks = st.builds(
    NomadCheck,
    name=st.sampled_from(["cpu", "in-flight", "backlog", "reserved", "busy", "rate", "rps"])
    | texts,
    strategy=st.builds(TargetValue, target=numbers, threshold=st.just(0.01) | numbers, **clamps)
    | st.builds(PassThrough, **clamps)
    | st.builds(FixedValue, value=counts)
    | st.builds(Threshold, lower_bound=numbers, delta=counts, within_bounds_trigger=st.just(1)),
    source=st.just("prometheus"),
    query=texts,
    query_window_s=seconds,
    instant=st.booleans(),
    query_window_offset_s=st.just(0) | seconds,
    group=st.just("") | texts,
    schedule=schedules,
)
variations = st.fixed_dictionaries(
    {"min": st.integers(0, 5), "max": st.integers(5, 50)},
    optional={
        "enabled": st.booleans(),
        "cooldown_s": seconds,
        "cooldown_on_scale_up_s": st.none() | seconds,
        "evaluation_interval_s": seconds,
        "schedule": schedules,
        "checks": st.lists(checks, min_size=1, max_size=3, unique_by=lambda c: c.name).map(tuple),
    },
)
REPLY = (INPUTS / "nomad" / "scaling-policy-web.json").read_bytes()
POOL = read_policy(job_file("policy-inside-template"))
FILES = [(job_file(file), name) for file, name in NAMED] + [
    (source((JOBS / "threshold-pair.json").read_bytes()), "resize"),
    (source(REPLY), "frontend"),
    (source(json.dumps(json.loads(REPLY))), "frontend"),
    (source(write_json(POOL)), "workers"),
    (policy_file("check_as_list.nomad"), "api"),
    (policy_file("dup.nomad"), "web"),
    (policy_file("target_needs_more.nomad"), "pool"),
    (source(write_standalone(POOL)), "workers"),
]


@settings(max_examples=150)
@given(st.sampled_from(FILES), variations, variations)
def test_any_candidate_can_be_written_into_any_file(named, first, second):
    file, name = named
    others = [policy for policy in read_policies(file) if policy.name != name]
    for variation in (first, second):
        candidate = read_policy(file, name).replace(**variation)
        file = file.replace(content=export_policy(file, candidate).content)
        assert differences(read_policy(file, name), candidate) == ()
    assert [policy for policy in read_policies(file) if policy.name != name] == others


@given(texts, texts, texts, st.integers(9, 999), st.sampled_from(["\n", "\r\n"]))
def test_only_the_set_bytes_change_whatever_the_text(name, query, comment, most, newline):
    def file(most, target):
        check = CHECK.replace('"cpu"', literal(name)).replace('"avg(load)"', literal(query))
        bounds = f"max = {most} # max = 9 {literal(comment)}"
        text = job(group(bounds=bounds, policy=check.replace("= 70\n", f"= {target}\n")))
        return source(text.replace("\n", newline))

    policy = read_policy(file(9, 70))
    assert (policy.checks[0].name, policy.checks[0].query) == (name, query)
    check = policy.checks[0].replace(strategy=TargetValue(target=62.5))
    candidate = policy.replace(max=most, checks=(check,))
    assert export_policy(file(9, 70), candidate).content == file(most, 62.5).content


@settings(max_examples=50)
@given(texts, texts, variations, st.sampled_from([write_standalone, write_json]))
def test_any_policy_stands_alone(name, pool, variation, write):
    target = Target(name="aws-asg", config=(("aws_asg_name", pool),))
    policy = NomadPolicy(name=name, max=1, checks=POOL.checks, target=target).replace(**variation)
    read = read_policy(source(write(policy)))
    assert (read.name, read.target) == (name, target)
    assert differences(read, policy.replace(enabled=True)) == ()


@pytest.mark.parametrize(("file", "name"), NAMED)
def test_real_nomad_accepts_the_export_and_shows_the_new_values(file, name):
    file = job_file(file)
    first = read_policy(file, name).checks[0].name
    changes = {
        "min": "5",
        "max": "33",
        "cooldown_on_scale_up": "45s",
        f"check.{first}.query": "".join(AWKWARD).replace("//", "").replace("/*", "") + "$${x}%%{y}",
        f"check.{first}.source": "prometheus",
        f"check.{first}.strategy": "target-value",
        f"check.{first}.target": "62.5",
        f"check.{first}.max_scale_down": "1",
        "check.office hours.strategy": "fixed-value",
        "check.office hours.value": "6",
        "check.office hours.schedule.start": "0 8 * * MON-FRI",
        "check.office hours.schedule.duration": "10h",
    }
    candidate = apply_settings(read_policy(file, name), changes)
    as_json = source(nomad_output(file.content))
    for original, flags in ((file, ()), (as_json, ("-json",))):
        shown = nomad_output(export_policy(original, candidate).content, *flags)
        assert read_policy(source(shown), name) == candidate


def test_real_nomad_sees_no_other_change():
    file = job_file("crlf-unicode-two-groups")
    expected = nomad_job(file.content)
    expected["TaskGroups"][1]["Scaling"]["Max"] = 20
    assert nomad_job(edit(file, {"max": "20"}, "right").content) == expected


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({}, "", ""),
        ({"max": "20"}, "max=12 #", "max=20 #"),
        ({"check.in-flight.target": "30"}, "*/ 25.0", "*/ 30"),
        ({"check.in-flight.target": "25", "cooldown": "1m30s"}, "", ""),
        ({"check.in-flight.threshold": "0.1"}, "25.0\n", f"25.0\n{' ' * 16}threshold = 0.1\n"),
        ({"evaluation_interval": "5s"}, '"90s"\n', '"90s"\n      evaluation_interval = "5s"\n'),
        ({"check.in-flight.group": "g"}, '\\"})"\n', '\\"})"\n          group  = "g"\n'),
    ],
)
def test_the_files_own_style_stays(changes, old, new):
    file = job_file("comments-and-escapes")
    assert edit(file, changes).content.decode() == file.content.decode().replace(old, new)


def test_a_block_on_one_line_is_opened_with_the_files_line_ends():
    content = edit(
        job_file("crlf-unicode-two-groups"), {"check.cpu.max_scale_up": "2"}, "left"
    ).content
    inner = b"{\r\n            target = 55\r\n            max_scale_up = 2\r\n          }\r\n"
    assert inner in content
    assert content.count(b"\n") == content.count(b"\r\n")


def test_adding_and_removing_gives_the_file_back():
    file = source(job().replace("  ", "\t"))
    added = {
        "check.floor.strategy": "fixed-value",
        "check.floor.value": "2",
        "on_check_error": "fail",
    }
    grown = file.replace(content=edit(file, added).content)
    assert b"\n\t\t\t\t\t\tvalue = 2\n" in grown.content
    assert edit(grown, {"check.floor.strategy": "", "on_check_error": ""}).content == file.content


def test_quoted_numbers_stay_quoted():
    assert (
        b'upper_bound = "30"'
        in edit(job_file("threshold-pair"), {"check.idle.upper_bound": "30"}).content
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_stays(encoding):
    text = job(top="# Größe")
    expected = text.replace("max = 9", "max = 20").encode(encoding)
    assert edit(source(text.encode(encoding)), {"max": "20"}).content == expected


def test_json_keeps_its_bytes():
    assert edit(source(REPLY), {"max": "20"}).content == REPLY.replace(
        b'"Max": 8', b'"Max": 20'
    ).replace(b'"Max":8', b'"Max":20')


VALIDATED = 'validation {\ncondition = var.most <= 15\nerror_message = "Too many."\n}\n'


@pytest.mark.parametrize(
    ("expression", "extra", "given", "old", "note"),
    [
        ("var.most", "", {}, "default = 9", "its default is changed"),
        ('"${var.most}"', "", {}, "default = 9", "its default is changed"),
        ("local.most", "}\nlocals {\nmost = var.most\n", {}, "default = 9", "var.most"),
        ("var.most", VALIDATED.replace("15", "30"), {}, "default = 9", "its default is changed"),
        ("var.most", VALIDATED, {}, "max = var.most", "validation"),
        ("var.most", "}\nlocals {\nx = 1 + var.most\n", {}, "max = var.most", "something else"),
        ("var.most * 1", "", {}, "max = var.most * 1", "expression"),
        ("var.most", "", {"most": "9"}, "max = var.most", "when the job is run"),
    ],
)
def test_a_default_changes_only_if_nothing_else_uses_it(expression, extra, given, old, note):
    text = job(
        group(bounds=f"max = {expression}"), top=f'variable "most" {{\ndefault = 9\n{extra}}}'
    )
    edited = edit(source(text, **given), {"max": "20"})
    assert edited.content.decode() == text.replace(old, old.partition("=")[0] + "= 20")
    assert note in edited.notes[0]


@pytest.mark.parametrize(
    ("changes", "count"), [({"min": "6"}, 6), ({"max": "2"}, 2), ({"min": "2", "max": "30"}, 4)]
)
def test_count_stays_within_the_bounds(changes, count):
    edited = edit(source(job(group(rest="count = 4"))), changes)
    assert f"count = {count}\n".encode() in edited.content
    assert bool(edited.notes) == (count != 4)


def test_a_line_that_other_groups_share_is_not_edited():
    content = group().replace('group "web"', "content")
    text = job(f'dynamic "group" {{\nfor_each = ["a", "b"]\nlabels = [group.value]\n{content}}}\n')
    with pytest.raises(InputError, match="other groups"):
        edit(source(text), {"max": "20"}, "a")


def test_a_result_that_the_autoscaler_rejects_is_not_offered():
    with pytest.raises(InputError, match="within_bounds_trigger = 1"):
        edit(job_file("threshold-pair"), {"check.idle.query_window": "instant"})


@pytest.mark.parametrize(
    ("file", "kind", "command"),
    [
        (source(job(), "my job.nomad"), "job", "nomad job run -preserve-counts 'my job.nomad'"),
        (
            source(job(top='variable "a" {}'), "-j", a="$x"),
            "job",
            "nomad job run -preserve-counts '-var=a=$x' ./-j",
        ),
        (FILES[6][0], "job", "nomad job run -preserve-counts -json job.nomad"),
        (
            job_file("policy-inside-template"),
            "job",
            "nomad job run -preserve-counts policy-inside-template.nomad",
        ),
        (source(write_standalone(POOL)), "policy-file", ""),
        (source(REPLY), "excerpt", ""),
        (scaling_only(source(job())), "excerpt", ""),
    ],
)
def test_how_to_deploy(file, kind, command):
    export = export_policy(file, read_policy(file).replace(max=40))
    assert (export.kind, export.command) == (kind, command)
    assert [line[0] for line in export.diff.splitlines()[2:] if line[0] in "+-"] == ["-", "+"]


def test_two_groups_are_edited_in_one_file():
    text = job(group("web", rest="count = 4"), group("api"), group("cron"))
    web, api, _ = read_policies(file := source(text))
    export = export_policies(file, [web.replace(min=6), api.replace(max=30, cooldown_s=60)])
    assert [(change.policy, str(change)) for change in export.changes] == [
        ("web", "min: 1 → 6"),
        ("web", "count: 4 → 6"),
        ("api", "max: 9 → 30"),
        ("api", "cooldown: 5m → 1m"),
    ]
    assert export.diff.count("+++") == 1
    assert export.notes[0].startswith("web: The group's count")
    shown = nomad_job(export.content)["TaskGroups"]
    assert [(g["Count"], g["Scaling"]["Min"], g["Scaling"]["Max"]) for g in shown] == [
        (6, 6, 9),
        (None, 1, 30),
        (None, 1, 9),
    ]


def test_groups_that_share_their_lines_can_only_change_alike():
    content = group().replace('group "web"', "content")
    text = job(f'dynamic "group" {{\nfor_each = ["a", "b"]\nlabels = [group.value]\n{content}}}\n')
    a, b = read_policies(file := source(text))
    alike = export_policies(file, [a.replace(max=20), b.replace(max=20)])
    assert alike.text == text.replace("max = 9", "max = 20")
    with pytest.raises(InputError, match="cannot be edited"):
        export_policies(file, [a.replace(max=20), b.replace(max=30)])
