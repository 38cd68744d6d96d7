"""The Nomad client and fit, against a real Nomad."""

import json
import re
import time

import pytest

from core.errors import InputError
from core.formats.metrics import read_metrics
from dashboard.sources.connection import Connection
from dashboard.sources.endpoints import NOMAD, PROMETHEUS, endpoint
from dashboard.sources.nomad import fetch_snapshot
from dashboard.sources.prometheus import Range, fetch_metrics, job_queries
from tests import servers
from tests.servers import sleeping_job
from tests.support import setpoint, setpoint_json

NODE_READ = 'node { policy = "read" }\n'
ASKED_FOR = 80


@pytest.fixture(scope="module")
def agent():
    with servers.busy_nomad() as agent:
        yield agent


@pytest.fixture(scope="module")
def saved(agent, tmp_path_factory):
    """The folder that `setpoint fetch nomad` wrote."""
    folder = tmp_path_factory.mktemp("nomad")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in agent.environment.items():
            patch.setenv(name, value)
        assert setpoint_json("fetch", "nomad", "--out", folder)["notes"] == []
    return folder


def fetch(agent, token, **options):
    with Connection(endpoint(NOMAD, agent.url, token)) as connection:
        return fetch_snapshot(connection, **options)


def ids(snapshot):
    return {part: sorted(item["ID"] for item in items) for part, items in snapshot.parts.items()}


def fit(saved, jobs, job):
    files = ("--hosts", saved / "nodes.json", "--allocations", saved / "allocations.json")
    return setpoint_json("fit", *files, "--jobs", jobs, "--job", job)


def placed_by_plan(agent, text):
    """How many of the instances asked for `nomad job plan` can place."""
    plan = agent.cli("job", "plan", "-no-color", "-", stdin=text, check=False)
    assert "Scheduler dry-run" in plan
    failed = re.search(r"failed to place (\d+) allocation", plan)
    return ASKED_FOR - (int(failed[1]) if failed else 0)


def test_everything_comes_from_every_namespace(agent):
    snapshot = fetch(agent, agent.token)
    assert [len(items) for items in snapshot.parts.values()] == [1, 6, 3, 2]
    assert snapshot.nodes[0]["Meta"]["rack"] == "r1"
    assert {p["Target"]["Namespace"]: p["Max"] for p in snapshot.policies} == {
        "default": 8,
        "payments": 5,
    }
    assert snapshot.notes == []


@pytest.mark.parametrize("page_size", [1, 2, 4])
def test_pages_add_up_to_the_whole(agent, page_size, monkeypatch):
    assert len(agent.get(f"/v1/allocations?namespace=*&per_page={page_size}")) == page_size
    whole = ids(fetch(agent, agent.token))
    monkeypatch.setattr("dashboard.sources.nomad.PAGE_SIZE", page_size)
    assert ids(fetch(agent, agent.token)) == whole


def test_one_namespace_narrows_the_policies_but_not_the_room_taken(agent):
    snapshot = fetch(agent, agent.token, namespace="payments")
    assert (len(snapshot.policies), len(snapshot.jobs), len(snapshot.allocations)) == (1, 1, 6)
    assert "does not exist" in fetch(agent, agent.token, namespace="nope").notes[0]


def test_a_narrow_token_is_said_to_hide_results(agent):
    token = agent.token_for("narrow", NODE_READ + 'namespace "default" { policy = "read" }')
    snapshot = fetch(agent, token)
    assert (len(snapshot.allocations), len(snapshot.policies)) == (4, 1)
    [note] = snapshot.notes
    assert "may be hiding results" in note
    assert "1 namespace (default)" in note


def test_a_token_without_nodes_still_gets_the_policies(agent):
    snapshot = fetch(agent, agent.token_for("no-nodes", 'namespace "*" { policy = "read" }'))
    assert (len(snapshot.nodes), len(snapshot.policies)) == (0, 2)
    assert "nodes was denied" in snapshot.notes[0]


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ("", "needs a token"),
        ("11111111-2222-3333-4444-555555555555", "unknown or expired"),
        ("malformed", "unknown or expired"),
    ],
)
def test_no_access_is_an_error_not_an_empty_cluster(agent, token, cause):
    with pytest.raises(InputError, match=cause):
        fetch(agent, token)


def test_the_saved_files_work_in_other_commands_and_hold_no_secret(agent, saved):
    policy = saved / "policies" / "payments.web.app.json"
    assert json.loads(setpoint("export", policy, "--set", "max=9").stdout)["Max"] == 9
    everything = "".join(path.read_text() for path in saved.rglob("*.json"))
    assert agent.token not in everything
    assert "not-for-files" not in everything


def test_a_running_job_grows_as_far_as_nomad_plans(agent, saved):
    larger = sleeping_job("web", count=ASKED_FOR, cpu=300, memory=256)
    found = fit(saved, saved / "jobs.json", "default/web/app")
    assert found["fits"] == placed_by_plan(agent, larger) - 3 > 0
    assert fit(saved, saved / "jobs.json", "default/edge/app")["limited_by"] == "port"


def constraint(attribute, value="", operator="="):
    parts = {"attribute": attribute and f"${{{attribute}}}", "operator": operator, "value": value}
    lines = "\n".join(f'{key} = "{text}"' for key, text in parts.items() if text)
    return f"constraint {{\n{lines}\n}}"


def static_port(port):
    return f'network {{\nport "http" {{ static = {port} }}\n}}'


def prestart(sidecar, cpu):
    return f"""task "before" {{
      driver = "raw_exec"
      lifecycle {{
        hook    = "prestart"
        sidecar = {sidecar}
      }}
      config {{ command = "true" }}
      resources {{
        cpu    = {cpu}
        memory = 32
      }}
    }}"""


JOBS = {
    "cpu-bound": ({"cpu": 450}, "cpu"),
    "memory-bound": ({"memory": 700}, "mem"),
    "last megahertz": ({"cpu": 2800}, "cpu"),
    "one megahertz over": ({"cpu": 2801}, "cpu"),
    "last megabyte": ({"memory": 3136}, "mem"),
    "one megabyte over": ({"memory": 3137}, "mem"),
    "prestart": ({"group": prestart("false", 900)}, "cpu"),
    "sidecar": ({"group": prestart("true", 250)}, "cpu"),
    "free static port": ({"group": static_port(18081)}, "port"),
    "taken static port": ({"group": static_port(18080)}, "port"),
    "dynamic port": ({"group": 'network {\nport "http" {}\n}'}, "cpu"),
    "same rack": ({"job": constraint("meta.rack", "r1")}, "cpu"),
    "other rack": ({"job": constraint("meta.rack", "r2")}, "constraint:"),
    "not this rack": ({"group": constraint("meta.rack", "r1", "!=")}, "constraint:"),
    "unset meta differs": ({"group": constraint("meta.zone", "a", "!=")}, "cpu"),
    "regexp": ({"group": constraint("attr.kernel.name", "^lin", "regexp")}, "cpu"),
    "is set": ({"group": constraint("meta.gpu", operator="is_set")}, "constraint:"),
    "version met": ({"job": constraint("attr.nomad.version", ">= 1.2", "version")}, "cpu"),
    "version unmet": ({"job": constraint("attr.nomad.version", "< 1.2", "version")}, "constraint:"),
    "one of": ({"job": constraint("meta.rack", "r0,r1", "set_contains_any")}, "cpu"),
    "distinct hosts": ({"job": constraint("", "true", "distinct_hosts")}, "limit:"),
    "three a rack": ({"group": constraint("meta.rack", "3", "distinct_property")}, "limit:"),
    "datacenter glob": ({"job": 'datacenters = ["dc*"]'}, "cpu"),
    "other datacenter": ({"job": 'datacenters = ["far"]'}, "constraint:"),
    "spread is no limit": ({"group": 'spread { attribute = "${meta.rack}" }'}, "cpu"),
}


@pytest.mark.parametrize(("settings", "limit"), JOBS.values(), ids=JOBS)
def test_fit_agrees_with_job_plan(agent, saved, tmp_path, settings, limit):
    text = sleeping_job("new", count=ASKED_FOR, **settings)
    (tmp_path / "job.json").write_text(agent.cli("job", "run", "-output", "-", stdin=text))
    found = fit(saved, tmp_path / "job.json", "default/new/app")
    assert found["fits"] == placed_by_plan(agent, text)
    assert found["limited_by"].startswith(limit)


def test_the_suggested_queries_find_what_nomad_publishes(agent):
    scrape = {
        "job_name": "nomad",
        "scrape_interval": "1s",
        "metrics_path": "/v1/metrics",
        "params": {"format": ["prometheus"]},
        "static_configs": [{"targets": [agent.url.removeprefix("http://")]}],
    }
    with (
        servers.prometheus("", json.dumps({"scrape_configs": [scrape]})) as url,
        Connection(endpoint(PROMETHEUS, url)) as connection,
    ):

        def scraped():
            now = int(time.time())
            queries = job_queries("web", "app", "payments")
            try:
                return read_metrics(fetch_metrics(connection, queries, Range(now - 5, now, 1)), "")
            except InputError:
                return None

        cpu, count = servers.wait_for(scraped, "a scrape", 60)
    assert count.values[-1] == 2
    assert 0 <= cpu.values[-1] < 100


def test_tls_needs_the_authority_and_an_open_cluster_hides_nothing(monkeypatch, tmp_path):
    with servers.nomad(servers.TLS) as agent:
        monkeypatch.setenv("NOMAD_ADDR", agent.url)
        refused = setpoint("fetch", "nomad", "--out", tmp_path)
        monkeypatch.setenv("NOMAD_CACERT", agent.environment["NOMAD_CACERT"])
        saved = setpoint_json("fetch", "nomad", "--out", tmp_path)
    assert refused.exit_code == 2
    assert "not trusted" in refused.stderr
    assert "NOMAD_CACERT" in refused.stderr
    assert (saved["files"][0]["items"], saved["notes"]) == (1, [])


def test_an_unknown_region_is_named_and_never_read_as_the_local_one(agent, monkeypatch):
    monkeypatch.setenv("NOMAD_REGION", "global")
    assert len(fetch(agent, agent.token).nodes) == 1
    monkeypatch.setenv("NOMAD_REGION", "mars")
    with pytest.raises(InputError, match='knows no region "mars"'):
        fetch(agent, agent.token)
