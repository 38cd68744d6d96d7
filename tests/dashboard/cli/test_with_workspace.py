"""A command gives the same answer from a workspace as from files and flags."""

import pytest

from core.scaling.tuning.choices import TuningChoices
from core.sla.inputs import Edges, SlaChoices
from core.workspace.scenarios import with_scenario
from sample_data import FILES
from sample_data.company import load_workspace
from tests.support import setpoint, setpoint_json
from tests.workspaces import changed, edited, saved

SAMPLE = load_workspace()
OWN = SAMPLE.replace(sample=frozenset())
WORLD = SAMPLE.service.world
STOREFRONT = (
    *(FILES / "storefront.nomad", FILES / "storefront.csv", "--kind", "total", "--capacity", 100),
    *("--column", "requests_per_second", "--count-column", "instances"),
    *("--startup", f"{WORLD.startup_s}s", "--lag", f"{WORLD.lag_s}s", "--price", WORLD.price),
    *("--currency", WORLD.currency),
)
CLUSTER = ("--hosts", FILES / "hosts.csv", "--allocations", FILES / "allocations.csv")


@pytest.fixture
def flag(tmp_path):
    return lambda workspace: ("--workspace", saved(workspace, tmp_path))


def test_replay_takes_the_candidate_unless_told_otherwise(flag):
    given = flag(with_scenario(changed(OWN, {"max": "40"}), "low").replace(selected=1))
    storefront = ("replay", *given, "--service", "storefront")
    assert setpoint_json("replay", *given)["policy"] == OWN.services[1].name
    assert setpoint_json(*storefront)["scores"]["peak_count"] == 40
    assert setpoint_json(*storefront, "--use", "current") == setpoint_json("replay", *STOREFRONT)


def test_a_saved_scenario_can_be_replayed(flag):
    low = with_scenario(changed(OWN, {"max": "40"}), "low")
    given = flag(OWN.replace(scenarios=low.scenarios))
    assert setpoint_json("replay", *given, "--scenario", "low")["scores"]["peak_count"] == 40


@pytest.mark.parametrize(
    "flags",
    [("--startup", "5m"), ("--capacity", 80), ("--kind", "independent"), ("--ceiling", 70)],
)
def test_flags_override_the_workspace_and_leave_the_rest(flag, flags):
    kept = setpoint_json("replay", *flag(OWN))
    assert kept != setpoint_json("replay", *flag(OWN), *flags)
    assert setpoint_json("replay", *flag(OWN), *flags) == setpoint_json(
        "replay", *STOREFRONT, *flags
    )


def test_a_recorded_count_survives_another_flag(flag):
    search = ("replay", *flag(OWN), "--service", "search")
    capacity = next(s for s in OWN.services if s.name == "search").workload.signals[0].capacity
    assert setpoint_json(*search, "--capacity", capacity) == setpoint_json(*search)


def test_files_override_the_workspace(flag):
    given = flag(changed(OWN, {"max": "40"}))
    expected = setpoint_json("replay", *STOREFRONT)
    assert setpoint_json("replay", STOREFRONT[0], *given) == expected
    assert setpoint_json("replay", *STOREFRONT[:2], *given) == expected


def test_tune_starts_from_the_current_policy_with_the_kept_search(flag):
    kept = changed(OWN.replace(cluster=None), {"check.requests.target": "40"}).with_service(
        tuning_choices=TuningChoices(candidates=60, seed=3)
    )
    found = setpoint_json("tune", *flag(kept), "--seed", 0)
    given = setpoint_json(
        "tune", *STOREFRONT, "--candidates", 60, "--set", "check.requests.target=40"
    )
    assert [found[key] for key in ("headline", "frontier")] == [
        given["headline"],
        given["frontier"],
    ]
    assert found["undone"] == [{"name": "check.requests.target", "old": "55", "new": "40"}]
    raised = setpoint_json("tune", *flag(changed(kept, {"max": "90"})))
    assert {"name": "max", "old": "80", "new": "90"} in raised["kept"]


def test_fit_uses_the_kept_job_and_limits(flag):
    what_if = OWN.cluster_choices.what_if()
    (limit,) = what_if.limits
    files = ("fit", *CLUSTER, "--job", "storefront", "--count", what_if.count, "--limit")
    assert setpoint_json("fit", *flag(OWN)) == setpoint_json(*files, f"rack={limit.limit}")
    assert setpoint_json("fit", *flag(OWN), "--limit", "rack=9") == setpoint_json(*files, "rack=9")
    assert setpoint_json("fit", *flag(OWN), "--service", "search")["job"] == "search"


def test_the_samples_limits_do_not_reach_the_users_cluster(flag):
    files = ("fit", *CLUSTER, "--job", "storefront")
    assert setpoint_json(*files, *flag(SAMPLE)) == setpoint_json(*files)


def test_sla_uses_the_kept_events_and_edges(flag):
    given = flag(OWN.replace(sla_choices=SlaChoices(edges=Edges(cpu=(0.5, 1, 2, 3)))))
    files = ("sla", FILES / "allocations.csv", "--events", FILES / "events.csv")

    def metrics(*arguments):
        return setpoint_json(*arguments)["metrics"]

    assert metrics("sla", *given) == metrics(*files, "--cpu-edges", 0.5, 1, 2, 3) != metrics(*files)
    assert metrics("sla", *given, "--cpu-edges", 1, 4, 8, 16) == metrics(*files)


def test_sla_leads_with_the_pages_answer(flag):
    given = flag(OWN.replace(sla_choices=SlaChoices(grouping="JOB", target="STARTING")))
    headline = setpoint("sla", *given).stdout.partition(". ")[0]
    assert headline.startswith("Tasks in ranking-model wait longest")
    assert headline.endswith("to STARTING")


def test_tiers_compares_the_edited_tiers_with_the_loaded(flag):
    files = ("tiers", FILES / "tiers.csv", *CLUSTER)
    assert setpoint_json("tiers", *flag(OWN)) == setpoint_json(*files)
    plan = OWN.tiers
    rows = (row.replace(cpu=10 * row.cpu, mem_mb=10 * row.mem_mb) for row in plan.current.rows)
    larger = OWN.replace(tiers=plan.replace(candidate=plan.current.with_rows(*rows)))
    assert setpoint_json("tiers", *flag(larger))["newly_admitted"]


@pytest.mark.parametrize("command", ["replay", "fit", "sla", "tiers"])
def test_sample_data_is_called_synthetic(flag, command):
    assert "synthetic sample data" in setpoint(command, *flag(SAMPLE)).stderr
    assert "synthetic" not in setpoint(command, *flag(OWN)).stderr


def test_what_cannot_be_used_exits_2_with_its_cause(flag):
    def refusal(*arguments):
        result = setpoint("replay", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "Give POLICY and METRICS, or --workspace" in refusal(STOREFRONT[0])
    assert "go with --workspace" in refusal(*STOREFRONT, "--service", "search")
    assert "it has storefront" in refusal(*flag(OWN), "--service", "shop")
    assert "--policy goes with a POLICY file" in refusal(*flag(OWN), "--policy", "search")
    assert "no metrics" in refusal(*flag(OWN.with_service(series=(), workload=None)))
    assert "not a workspace" in refusal("--workspace", STOREFRONT[1])
    _, path = flag(OWN)
    path.write_bytes(edited(path.read_bytes(), lambda manifest: manifest.update(version=9)))
    assert "a newer Setpoint" in refusal("--workspace", path)
