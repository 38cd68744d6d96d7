"""A shared workspace and a report keep only what is known to be harmless."""

import json

import pytest

from core.controllers.nomad.harmless import harmless
from core.controllers.nomad.schedule import Schedule
from core.formats.export import export_policy
from core.formats.policies import read_policy
from core.formats.workspace import read_workspace, write_workspace
from core.scaling.changes import apply_settings
from core.scaling.policy import PolicyOptions, VariableFile
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.workspace.scenarios import with_scenario
from core.workspace.sharing import made_whole, shareable
from sample_data.company import load_workspace
from tests.core.formats.policies.test_job_files import with_template
from tests.core.formats.policy_support import (
    POLICIES,
    group,
    job,
    nomad_output,
    policy_file,
    source,
)
from tests.support import setpoint
from tests.workspaces import members_of

MARK = "PLANTED"
SAMPLE = load_workspace()
CHECK = """\
check "requests" { // PLANTED
  source = "prometheus" /* PLANTED */
  query  = <<-EOT
    # PLANTED
    avg(up{instance="https://u:PLANTED/PLANTED@shop.example/health?key=PLANTED#PLANTED", room="#4"})
  EOT
  strategy "target-value" {
    target  = 55 # PLANTED
    licence = "PLANTED"
  }
}"""
TARGET = """
target "aws-asg" {
  aws_asg_name = "pool"
  node_class   = "https://u:PLANTED@classes.example"
  PLANTED      = "PLANTED"
  cert         = <<-PEM
    PLANTED
  PEM
}"""
POLICY_FILE = (
    f'# PLANTED\nscaling "web" {{\nmin = 8\nmax = 80\npolicy {{\n{CHECK}{TARGET}\n}}\n}}\n'
)
THIRD_PARTY = 'check "x" {\nquery = "q"\nstrategy "vendor" {\nkey = "PLANTED"\n}\n}'
IN_JOB = CHECK.replace("  strategy", '  auth = var.key\n  headers {\nx = "PLANTED"\n}\n  strategy')
JOB = job(
    group(
        bounds="min = 8\nmax = 80",
        policy=f'note = "PLANTED"\n{CHECK.replace("avg", "PLANTED")}\n{IN_JOB}{TARGET}',
        rest='count = 9\nmeta {\nkey = "PLANTED"\n}',
    ),
    group("address", policy=CHECK.replace("prometheus", "https://u:PLANTED@prometheus")),
    group("vendor", policy=THIRD_PARTY),
    group("broken", policy=f'cooldown = "PLANTED"\n{CHECK}'),
    group("sql", policy=CHECK.replace("prometheus", "mysql").replace("avg", "u:PLANTED@tcp")),
    top='variable "key" {\ndefault = "PLANTED"\n}',
)
OPTIONS = PolicyOptions(
    variables=(("key", MARK),),
    variable_files=(VariableFile(file_name=MARK, content=f'key = "{MARK}"'),),
    environment=((MARK, MARK),),
)
FILES = {
    "policy file": lambda: source(POLICY_FILE),
    "job": lambda: source(JOB).replace(options=OPTIONS),
    "job as JSON": lambda: source(nomad_output(JOB), "job.json"),
    "template": lambda: source(with_template(f"<<OUTER\n{POLICY_FILE}OUTER")),
    "secret.hcl": lambda: renamed("secret.hcl"),
    "secret.nomad": lambda: renamed("secret.nomad"),
}


def renamed(name):
    return source(policy_file(name).content.replace(b"SEC", MARK.encode()), name)


@pytest.fixture(scope="module", params=FILES)
def workspace(request):
    """With the policy as current, as a candidate, in a scenario and in a search."""
    file = FILES[request.param]()
    current = read_policy(file, "web")
    candidate = apply_settings(current, {"max": "90", "check.requests.target": "60"})
    service = SAMPLE.service.replace(source=file, current=current, candidate=candidate)
    tuning = tune(current, service.workload, service.world, TuningChoices(candidates=20))
    return with_scenario(SAMPLE.replace(services=(service.replace(tuning=tuning),)), "kept")


def round_trip(workspace):
    return read_workspace(write_workspace(workspace), "work.setpoint")


def test_no_planted_mark_is_in_the_file(workspace):
    assert MARK in repr(workspace.service.source)
    assert MARK in repr(workspace.scenarios)
    assert MARK in repr(workspace.service.tuning)
    assert MARK.encode() not in b"".join(members_of(write_workspace(workspace)).values())
    # Opening it undoes whatever encoding the members have.
    assert MARK not in repr(round_trip(workspace))


def test_the_opened_workspace_replays_and_exports_the_same(workspace):
    before, after = workspace.service, round_trip(workspace).service
    timeline = prepare(before.workload)
    scores = [replay(one.candidate, timeline, one.world).scores for one in (before, after)]
    assert scores[0] == scores[1]
    assert read_policy(after.source, "web") == after.current
    assert after.fresh_tuning
    export = export_policy(after.source, after.candidate)
    assert export.kind == "excerpt"
    assert export.changes == export_policy(before.source, before.candidate).changes
    assert shareable(after) == after


def test_the_full_file_is_recognised_and_makes_the_work_whole(workspace):
    service, opened = workspace.service, round_trip(workspace)
    assert harmless(service.current) == opened.service.current
    assert made_whole(opened, service.current).with_service(source=service.source) == workspace


@pytest.mark.parametrize("name", ["job", "secret.hcl"])
def test_a_report_carries_no_more(name, tmp_path):
    file = FILES[name]()
    (path := tmp_path / file.file_name).write_bytes(file.content)
    flags = ["--policy", "web", "--kind", "total", "--capacity", "100", "--set", "max=90"]
    report = tmp_path / "report.html"
    result = setpoint("report", path, POLICIES / "sunday.csv", *flags, "--out", report)
    assert result.exit_code == 0, result.output
    assert MARK not in report.read_text()


def test_what_is_harmless_stays():
    policy = harmless(read_policy(source(POLICY_FILE)))
    assert policy.checks[0].query.strip() == (
        'avg(up{instance="https://shop.example/health", room="#4"})'
    )
    assert policy.target.config[0] == ("aws_asg_name", "pool")
    assert all(service.current.harmless() == service.current for service in SAMPLE.services)


def test_queries_that_differed_only_in_a_secret_still_differ():
    policy = read_policy(source(POLICY_FILE))
    (first,) = policy.checks
    others = (first.replace(name=key, query=first.query.replace(MARK, key)) for key in "ab")
    shared = harmless(policy.replace(checks=(first, *others, first.replace(name="twin"))))
    queries = [check.query for check in shared.checks]
    assert (len(set(queries)), queries[0]) == (3, queries[3])
    assert harmless(shared) == shared


def test_a_policy_that_no_longer_reads_is_still_shared():
    file = policy_file("cron_every24.nomad")
    schedule = Schedule(start="0 */24 * * *", duration_s=86_400)
    policy = read_policy(source(job())).replace(schedule=schedule)
    service = SAMPLE.service.replace(source=file, current=policy, candidate=policy)
    assert json.dumps(schedule.start).encode() in shareable(service).source.content
