import re
import subprocess
import sys
from datetime import datetime

import pytest

from core.formats.policies.nomad.write import write_standalone
from core.scaling.scores import Scores
from sample_data import FILES
from tests.core.scaling.scenarios import check, policy
from tests.support import ROOT, public_data, setpoint, setpoint_json, vectors

TOTAL = ("--kind", "total", "--column", "load", "--lag", "0s")


@pytest.fixture
def files(tmp_path):
    loads = [200] * 5 + [800] * 5
    rows = [f"2026-01-01T00:0{n}:00Z,{load},{load / 4},4" for n, load in enumerate(loads)]
    (tmp_path / "m.csv").write_text("\n".join(["time,load,cpu,count", *rows]))
    (tmp_path / "p.hcl").write_text(write_standalone(policy()))
    return tmp_path / "p.hcl", tmp_path / "m.csv"


def test_events_and_scores_worked_by_hand(files):
    result = setpoint_json("replay", *files, *TOTAL, "--capacity", 100, "--price", 2)
    (event,) = result["events"]
    assert (event["time"], event["second"]) == ("2026-01-01T00:05:00Z", 300)
    assert (event["from"], event["to"]) == (4, 16)
    assert "load is 200 against a target of 50" in event["reason"]
    assert result["scores"]["overload_seconds"] == 60
    assert result["scores"]["cost"] == pytest.approx(2 * (4 * 301 + 16 * 240) / 3600)


@pytest.mark.parametrize("count", [("--count-column", "count"), ("--recorded-count", 4)])
def test_per_instance_times_the_count_is_the_total(files, count):
    per_instance = ("--signal", "load", "cpu", "per-instance", "--lag", "0s", *count)
    events = setpoint_json("replay", *files, *per_instance)["events"]
    assert events == setpoint_json("replay", *files, *TOTAL)["events"]


def test_checks_read_columns_of_several_files(files, tmp_path):
    files[0].write_text(write_standalone(policy(check(), check(name="queue"))))
    (tmp_path / "q.csv").write_text("time,depth\n2026-01-01T00:00:30Z,100\n")
    signals = ("--signal", "load", "load", "total", "--signal", "queue", "depth", "independent")
    result = setpoint_json("replay", *files, tmp_path / "q.csv", *signals, "--capacity", "load=100")
    assert (result["events"][0]["second"], result["events"][0]["check"]) == (60, "queue")


def test_the_table_leads_with_the_answer(files):
    output = setpoint("replay", *files, *TOTAL, "--capacity", 100).stdout
    assert output.startswith("web is overloaded for 60 s")


def test_the_table_has_the_pages_six_scores_and_the_rest_on_request(files):
    def scores(*more):
        flags = *TOTAL, "--capacity", 100, "--price", 2, "--currency", "eur", "--actions", 0
        table = setpoint("replay", *files, *flags, *more).stdout.split("─ \n")[1]
        return dict(re.findall(r"(?m)^  (\S.*?)  +(\S.*?) *$", table))

    assert scores() == {
        "Cost": "€2.80",
        "Wasted instance-hours": "0.7",
        "Overloaded": "60 s",
        "Demand unserved": "9.5%",
        "Actions": "1",
        "Reversals": "none",
    }
    assert list(scores("--all-scores")) == list(Scores.model_fields)


@pytest.mark.parametrize(
    ("gate", "exit_code", "words"),
    [
        ("actions>1", 0, ""),
        ("actions >= 1", 1, "actions is 1"),
        ("unserved_fraction>0.001", 2, "needs a signal with a capacity"),
        ("action>1", 2, 'Did you mean "actions"?'),
        ("many", 2, "not a condition"),
    ],
)
def test_gates(files, gate, exit_code, words):
    result = setpoint("replay", *files, *TOTAL, "--fail-if", gate)
    assert result.exit_code == exit_code
    assert words in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--kind KIND"),
        (("--kind", "total"), "--column NAME"),
        (("--kind", "per-instance", "--column", "cpu"), "nomad_nomad_job_summary_running"),
        (("--signal", "lod", "load", "total"), 'no check "lod"'),
        ((*TOTAL, "--capacity", "-1"), "capacity"),
        ((*TOTAL, "--capacity", "lots"), "--capacity"),
        ((*TOTAL, "--startup", "1d"), "24h"),
        ((*TOTAL, "--initial", "-3"), "initial"),
    ],
)
def test_unusable_input_exits_2_with_its_cause(files, options, words):
    result = setpoint("replay", *files, *options, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("trace", "days"),
    [("worldcup98_invocation_count.csv", 87), ("elb_request_count_8c0756.csv", 14)],
)
def test_public_traces_replay(files, trace, days):
    files[0].write_text(write_standalone(policy(max=5000)))
    trace = public_data(f"traces/{trace}")
    result = setpoint_json("replay", files[0], trace, "--kind", "total", "--capacity", 100)
    assert round(result["events"][-1]["second"] / 86400) == days
    assert result["scores"]["instance_hours"] > result["scores"]["floor_instance_hours"]


def test_help_imports_neither_streamlit_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "dashboard", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "replay" in result.stdout
    assert "streamlit" not in result.stderr
    assert "numba" not in result.stderr


def test_thousands_of_events_are_one_json_document(files):
    rows = (f"{600 * n},{200 + 600 * (n % 2)}" for n in range(2500))
    files[1].write_text("\n".join(["time,load", *rows]))
    result = setpoint_json("replay", *files, *TOTAL)
    assert len(result["events"]) == result["scores"]["actions"] == 2499


@pytest.mark.parametrize(
    "case", [c for c in vectors("replay") if "irregular" in c["name"]], ids=lambda c: c["name"]
)
def test_unevenly_sampled_files_give_the_real_controllers_events(case, tmp_path):
    start = int(datetime.fromisoformat(case["start"]).timestamp())
    (tmp_path / "p.hcl").write_text(case["policy_hcl"])
    # One of these signals only rises, and would be asked about as a counter.
    arguments = ["--initial", case["initial"], "--lag", "0s", "--as-is"]
    arguments += ["--startup", f"{case['startup']}s", "--hold", f"{case['hold']}s"]
    for name, signal in case["signals"].items():
        samples = zip(signal["times"], signal["values"], strict=True)
        rows = [f"{start + time},{'' if value is None else value}" for time, value in samples]
        (tmp_path / f"{name}.csv").write_text("\n".join([f"time,{name}", *rows]))
        arguments += [tmp_path / f"{name}.csv", "--ceiling", f"{name}={signal['ceiling'] or 'inf'}"]
    for check_name, name in case["checks"].items():
        arguments += ["--signal", check_name, name, case["signals"][name]["kind"]]
    events = setpoint_json("replay", tmp_path / "p.hcl", *arguments)["events"]
    assert [[event["second"], event["from"], event["to"]] for event in events] == case["events"]


def test_a_check_cannot_be_given_two_signals():
    files = FILES / "storefront.nomad", FILES / "storefront.csv"
    first = ("--signal", "requests", "requests_per_second", "total")
    result = setpoint("replay", *files, *first, "--signal", "requests", "instances", "total")
    assert (result.exit_code, "given two signals" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [(("replay",), ""), (("tune", "--candidates", 20), "Fix the query first. ")],
)
def test_a_query_that_always_fails_is_replayed_and_leads(command, verdict):
    files = (ROOT / "tests" / "data" / "replay" / name for name in ("apm_typo.nomad", "sunday.csv"))
    said = setpoint_json(*command, *files, "--kind", "total", "--capacity", 100)
    assert said["headline"].startswith(f'{verdict}Every query of "load" fails')
