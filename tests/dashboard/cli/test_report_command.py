import shutil

import pytest

from sample_data import FILES
from tests.reports import report_of, text_of, tuned_sample
from tests.support import setpoint, setpoint_json
from tests.workspaces import changed, saved

SERVICE = ["storefront.nomad", "storefront.csv", "--kind", "total"]
SERVICE += ["--column", "requests_per_second"]
SCORED = [*SERVICE, "--capacity", 100]
CLUSTER = ["--hosts", "hosts.csv", "--allocations", "allocations.csv", "--limit", "rack=4"]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))
    return tmp_path / "report.html"


def written(out, *arguments):
    assert setpoint_json("report", *arguments, "--out", out)["out"] == str(out)
    return text_of(out.read_text("utf-8"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (SCORED, "A search tried 10,000 policies"),
        (SERVICE, "No change is proposed"),
        ([*SCORED, "--no-tune"], "stands in for the policy and metrics."),
        ([*SCORED, "--set", "max=20"], "+ max = 20"),
        ([*SCORED, "--set", "max=90", "--candidates", 100], "+ max = 90"),
        ([*SCORED, "--traffic", 3, "--candidates", 100], "Over the 28 days replayed, it costs"),
        ([*SCORED, "--set", "max=20", "--max-unserved", 0.001], "Outside your limits"),
        ([*SCORED, "--no-tune", "--max-unserved", 0.001], "Needs attention"),
        ([*SCORED, *CLUSTER, "--no-tune"], "there is room for 48: the rack limit"),
        ([*SCORED, *CLUSTER, "--within-room", "--candidates", 50], "+ max = 48"),
    ],
)
def test_where_the_candidate_comes_from(out, arguments, said):
    assert said in written(out, *arguments)


def test_a_workspace_alone_gives_the_pages_report(out):
    path = saved(tuned_sample(), out.parent)
    assert written(out, "--workspace", path) == text_of(report_of(tuned_sample()))


def test_a_workspaces_candidate_is_where_set_and_a_search_both_start(out):
    path = saved(changed(tuned_sample(), {"max": "71"}), out.parent)
    assert "+ min = 3" in (text := written(out, "--workspace", path, "--set", "min=3"))
    assert "+ max = 71" in text
    assert "were held out" in (text := written(out, "--workspace", path, "--candidates", 50))
    assert "+ max = 71" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([*SCORED, "--no-tune", "--seed", 1], "do not go with --no-tune"),
        ([*SERVICE, "--tune"], "needs a capacity"),
        ([*SCORED, *CLUSTER, "--job", "storefrnot"], "storefrnot"),
        ([*SCORED, "--out", "nowhere/report.html"], "no folder nowhere"),
        ([*SCORED, "--out", "storefront.nomad"], "is one of the inputs"),
        ([], "or --workspace"),
    ],
)
def test_refusals_write_nothing(out, arguments, said):
    result = setpoint("report", "--out", out, *arguments)
    assert (result.exit_code, out.exists()) == (2, False)
    assert said in result.stderr
