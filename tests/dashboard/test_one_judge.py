"""Every place that weighs a change gives the same saving and the same verdict."""

import json
import re

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from core.decision.judge import judge_workspace, roughly, search_for
from core.formats.policies.nomad.write import write_standalone
from core.scaling.changes import differences
from core.scaling.policy import PolicySource
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.scaling.world import World
from core.workspace import Service, Workspace
from dashboard.widgets.page import script_of
from sample_data.company import load_workspace
from tests.core.scaling.tuning.loads import CURRENT, CUT, daily, load
from tests.reports import text_of
from tests.support import ROOT, setpoint, setpoint_json
from tests.workspaces import changed, saved


def with_values(where, factor):
    values = daily()
    values[where] *= factor
    return values


def workspace_of(values=None, step_s=60, price=0.12, capacity=100, current=CURRENT):
    source = PolicySource(file_name="web.hcl", content=write_standalone(current).encode())
    workload = load(values, step_s, capacity=capacity)
    loaded = {"series": (workload.signals[0].series,), "workload": workload}
    policies = {"source": source, "current": current, "candidate": current}
    return Workspace(services=(Service(**policies, **loaded, world=World(price=price)),))


def limited(workspace, **limits):
    return workspace.with_service(tuning_choices=TuningChoices(candidates=150, **limits))


def page_of(name, workspace):
    page = AppTest.from_file(ROOT / "dashboard" / script_of(name), default_timeout=120)
    page.session_state["workspace"] = workspace
    assert not page.run().exception
    return page


def plain(markdown):
    return re.sub(r":\w+-badge\[(.*)\]", r"\1", markdown).replace("\\", "")


def in_the_comparison(workspace):
    rows = page_of("workspace", workspace).table[0].value.set_index("Result").iloc[:, -1]
    return plain(rows["Verdict"]), plain(rows["Bill"])


def in_the_report(workspace, folder, *flags):
    out = folder / "report.html"
    found = setpoint_json("report", "--workspace", saved(workspace, folder), "--out", out, *flags)
    assert f"{found['verdict']} {found['answer']}" in text_of(out.read_text("utf-8"))
    return found


BURSTS = with_values(np.s_[CUT::97], 1.5)
SEARCHES = {
    "plain": (workspace_of, {}, "Adopt"),
    "no price": (lambda: workspace_of(price=None), {}, "Adopt"),
    "gaps": (lambda: workspace_of(with_values(np.s_[900:1700], np.nan)), {}, None),
    "nothing held out": (lambda: workspace_of(daily()[::90], 5400), {}, None),
    "a sale": (workspace_of, {"traffic": 3}, "Adopt"),
    "riskier, and allowed": (workspace_of, {"max_unserved": 0.005}, "Adopt"),
    "calm": (lambda: workspace_of(daily(noise=0.06)), {"max_reversals": 1}, None),
    "in a cluster": (load_workspace, {}, "Adopt, and make room"),
}


@pytest.mark.parametrize(("make", "limits", "label"), SEARCHES.values(), ids=SEARCHES)
def test_a_recommendation(make, limits, label, tmp_path):
    workspace = limited(make(), **limits)
    command = setpoint_json("tune", "--workspace", saved(workspace, tmp_path))
    assert command["improved"]
    assert command["verdict"] == (label or command["verdict"])
    service, saving = workspace.service, command["monthly_saving"]
    tuning = search_for(workspace)
    searched = workspace.with_service(tuning=tuning)
    adopted = searched.with_service(candidate=tuning.recommended.policy)

    report = in_the_report(adopted, tmp_path)
    assert (report["verdict"], report["monthly_saving"]) == (command["verdict"], saving)
    assert report["risks"][: len(command["risks"])] == command["risks"]

    verdict, bill = in_the_comparison(adopted)
    assert verdict == command["verdict"]
    amount = abs(saving["cost"] or saving["instance_hours"])
    assert f"({roughly(amount, saving['currency'])} " in bill
    assert bill in report["savings"][0]
    assert bill in command["headline"]

    page = page_of("tune", searched)
    texts = [plain(element.value) for element in page.markdown]
    assert command["headline"] in (f"{plain(page.header[0].value)} {text}" for text in texts)
    assert verdict in texts
    assert any(text.endswith(f"It {bill}.") for text in texts)
    if "traffic" in limits:
        return

    # Typed by hand, it has the same figure, and lacks only the fair test of unseen days.
    changes = differences(service.current, tuning.recommended.policy)
    by_hand = in_the_report(workspace, tmp_path, *(f"--set={c.name}={c.new}" for c in changes))
    assert by_hand["monthly_saving"] == saving
    is_untested = by_hand["verdict"].startswith("Promising")
    assert verdict.startswith("Adopt") or by_hand["verdict"] == verdict
    assert is_untested or not verdict.startswith("Adopt")


@pytest.mark.parametrize("limits", [{}, {"max_overload": 0}])
def test_a_pick_that_fails_later_is_nowhere_called_an_improvement(limits, tmp_path):
    workspace = limited(workspace_of(BURSTS), **limits)
    command = setpoint_json("tune", "--workspace", saved(workspace, tmp_path))
    assert (command["improved"], command["worse_on_holdout"]) == (False, True)
    assert command["recommended"] == command["baseline"]
    assert command["monthly_saving"]["cost"] == 0
    assert command["rejected"][0]["reason"] in command["headline"]
    report = in_the_report(workspace, tmp_path, "--tune")
    page = page_of("tune", workspace.with_service(tuning=search_for(workspace)))
    assert report["verdict"] == command["verdict"] == "Keep today's"
    assert plain(page.header[0].value).startswith("Keep today's.")
    assert not any("**Recommended**" in element.value for element in page.markdown)


@pytest.mark.parametrize(
    ("capacity", "settings", "limits", "label"),
    [
        (None, {"check.load.target": "70"}, {}, "Risk not measured"),
        (100, {"min": "30"}, {}, "Do not adopt"),
        (100, {"check.load.target": "92"}, {}, "A trade-off"),
        (100, {"check.load.target": "92"}, {"max_unserved": 0}, "Outside your limits"),
    ],
)
def test_an_edit_by_hand(capacity, settings, limits, label, tmp_path):
    workspace = changed(limited(workspace_of(capacity=capacity), **limits), settings)
    report, (verdict, bill) = in_the_report(workspace, tmp_path), in_the_comparison(workspace)
    assert report["verdict"] == verdict == label
    assert "a month at your price" in bill
    assert bill.partition(" (")[0] in plain(page_of("replay", workspace).header[0].value)
    assert bill in report["savings"][0]


def test_a_limit_set_after_the_search_decides_too(tmp_path):
    workspace = limited(workspace_of(), max_unserved=0.005)
    service = workspace.service
    tuning = tune(service.current, service.workload, service.world, service.tuning_choices)
    adopted = workspace.with_service(tuning=tuning, candidate=tuning.recommended.policy)
    stricter = limited(adopted, max_unserved=0)
    assert plain(page_of("tune", stricter).header[0].value).startswith("Keep today's.")
    assert in_the_report(stricter, tmp_path)["verdict"] == "Outside your limits"
    headline = page_of("workspace", stricter).header[0].value
    assert plain(headline).endswith("“Open work” is outside your limits.")


def test_gates_and_json_have_the_scores_within_the_clusters_room(tmp_path):
    workspace = limited(load_workspace())
    load, (signal,) = workspace.service.workload, workspace.service.workload.signals
    values = signal.series.values.copy()
    values[-1440:] *= 3
    busier = signal.replace(series=signal.series.replace(values=values))
    workspace = workspace.with_service(
        series=(busier.series,), workload=load.replace(signals=(busier,), recorded_count=None)
    )
    service = workspace.service
    tuning = tune(service.current, service.workload, service.world, service.tuning_choices)
    adopted = workspace.with_service(tuning=tuning, candidate=tuning.recommended.policy)
    peak = judge_workspace(adopted).later.candidate.peak_count
    assert peak < tuning.recommended.holdout.peak_count
    flags = "--workspace", saved(workspace, tmp_path), "--fail-if", f"peak_count=={peak}"
    result = setpoint("tune", *flags, "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["recommended"]["holdout"]["peak_count"] == peak


def test_both_commands_keep_a_search_to_the_clusters_room(tmp_path):
    workspace = limited(load_workspace())
    command = setpoint_json("tune", "--workspace", saved(workspace, tmp_path), "--within-room")
    report = in_the_report(workspace, tmp_path, "--within-room")
    assert "max" in [change["name"] for change in command["recommended"]["changes"]]
    assert all(report[key] == command[key] for key in ("verdict", "monthly_saving"))


@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        (with_values(np.s_[CUT::97], 6), "on the held-out days", "A far safer policy"),
        (with_values(np.s_[CUT - 10 : -1], np.nan), "kept back have too little demand", "Adopt"),
    ],
)
def test_the_report_claims_nothing_that_the_later_days_deny(values, said, unsaid, tmp_path):
    in_the_report(limited(workspace_of(values)), tmp_path, "--tune")
    text = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert said in text
    assert unsaid not in text


def test_a_report_is_never_written_over_its_workspace(tmp_path):
    file = saved(workspace_of(), tmp_path)
    assert "one of the inputs" in setpoint("report", "--workspace", file, "--out", file).stderr
