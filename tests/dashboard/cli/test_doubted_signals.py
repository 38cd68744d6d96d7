"""Counters and other units, on the command line."""

import shutil

import pytest

from core.formats.workspace import write_workspace
from sample_data import FILES
from sample_data.company import load_workspace
from tests.reports import text_of
from tests.support import ROOT, setpoint, setpoint_json

DATA = ROOT / "tests" / "data" / "replay"
PER_INSTANCE = ("--kind", "per-instance", "--count-column", "instances", "--capacity", 80)
TOTAL = ("--kind", "total", "--count-column", "instances", "--capacity", 100)
FRACTIONS = (FILES / "search.nomad", DATA / "frac.csv", *PER_INSTANCE)
COUNTER = (FILES / "storefront.nomad", DATA / "counter.csv", *TOTAL)
PERCENT = (DATA / "ratio.nomad", DATA / "g_percentunit.csv", "--kind", "total")


def refusal(*arguments):
    result = setpoint(*arguments)
    assert result.exit_code == 2
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("command", ["replay", "tune", "impact", "report"])
@pytest.mark.parametrize(
    ("inputs", "flag"),
    [(FRACTIONS, "--scale 100"), (PERCENT, "--scale 0.01"), (COUNTER, "--rate")],
)
def test_every_command_asks(command, inputs, flag, tmp_path):
    out = ("--out", tmp_path / "report.html") if command == "report" else ()
    said = refusal(command, *inputs, *out)
    assert flag in said
    assert "--as-is" in said


def test_as_is_replays_what_was_given():
    assert setpoint_json("replay", *COUNTER, "--as-is")["scores"]["under_timeshare"] == 1


def first_rows(name, rows, tmp_path):
    lines = (FILES / name).read_text().replace("%", "").splitlines()
    (tmp_path / name).write_text("\n".join([lines[0], *lines[1:][rows]]))
    return tmp_path / name


def test_a_mended_series_replays_as_the_one_that_it_was_made_from(tmp_path):
    rates = first_rows("storefront.csv", slice(1, 2880), tmp_path)
    percentages = first_rows("search.csv", slice(2880), tmp_path)
    for (policy, doubted, *flags), answer, right in [
        (COUNTER, ["--rate"], rates),
        (FRACTIONS, ["--scale", "100"], percentages),
    ]:
        replayed = setpoint_json("replay", policy, doubted, *flags, *answer)
        assert replayed["scores"] == setpoint_json("replay", policy, right, *flags)["scores"]


def test_a_factor_that_does_not_mend_it_is_asked_about_again():
    assert "far below" in refusal("replay", *FRACTIONS, "--scale", "0.01")
    assert "capacity of 80" in refusal("replay", *PERCENT, "--scale", "0.01", "--capacity", 80)


@pytest.fixture
def two_signals():
    files = FILES / "search.nomad", DATA / "frac.csv", DATA / "counter.csv"
    signals = "--signal", "cpu", "cpu", "per-instance", "--signal", "surge", "http_requests_total"
    return *files, *signals, "total", "--count-column", "frac.csv:instances"


def test_each_of_several_signals_is_answered_by_its_column(two_signals):
    said = refusal("replay", *two_signals)
    assert "--scale cpu=100" in said
    assert "--rate-column NAME" in said
    assert "cpu" not in refusal("replay", *two_signals, "--scale", "cpu=100")
    assert "counter?" not in refusal(
        "replay", *two_signals, "--as-is-column", "http_requests_total"
    )
    named = ("--scale", "cpu=100", "--rate-column", "http_requests_total")
    bare = ("--scale", "100", "--rate")
    assert setpoint_json("replay", *two_signals, *named) == setpoint_json(
        "replay", *two_signals, *bare
    )


def test_new_files_for_a_workspace_are_asked_about_and_what_they_inherit_is_said(tmp_path):
    held = load_workspace().replace(selected=2, sample=frozenset())
    (path := tmp_path / "saved.setpoint").write_bytes(write_workspace(held))
    assert "--scale 100" in refusal("replay", *FRACTIONS[:2], "--workspace", path)
    result = setpoint("replay", *FRACTIONS[:2], "--workspace", path, "--scale", 100)
    assert result.exit_code == 0
    assert '"cpu" is taken as per-instance, with a capacity of 80' in result.stderr


def test_a_manifest_answers_with_keys(tmp_path):
    for path in (*COUNTER[:2], *FRACTIONS[:2]):
        shutil.copy(path, tmp_path)
    counter = 'policy = "storefront.nomad"\nmetrics = "counter.csv"\nkind = "total"'
    fractions = 'policy = "search.nomad"\nmetrics = "frac.csv"\nkind = "per-instance"'
    services = {
        "asked": counter,
        "rate": f"{counter}\nrate = true",
        "scale": f"{fractions}\nscale = {{ cpu = 100 }}",
        "as-is": f"{fractions}\nas_is = true",
    }
    tables = "".join(f'[[service]]\nname = "{name}"\n{keys}\n' for name, keys in services.items())
    shared = 'capacity = 80\ncount_column = "instances"\ncandidates = 20\n'
    (tmp_path / "fleet.toml").write_text(shared + tables)
    said = refusal("fleet", tmp_path / "fleet.toml")
    assert said.count("Answer with") == 1
    assert "asked: counter.csv" in said


def test_a_scaled_sample_is_still_called_synthetic(tmp_path):
    (path := tmp_path / "sample.setpoint").write_bytes(write_workspace(load_workspace()))
    setpoint("report", "--workspace", path, "--scale", 2, "--out", tmp_path / "report.html")
    said = text_of((tmp_path / "report.html").read_text())
    assert "Synthetic sample data stands in for the policy, metrics" in said
    assert "requests_per_second: Multiplied by 2." in said
