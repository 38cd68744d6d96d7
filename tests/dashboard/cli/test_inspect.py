import json

import pytest
from click.testing import CliRunner

from dashboard.cli.main import main
from tests.support import INPUTS, setpoint, setpoint_json

EXPORTS = INPUTS / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text())


def test_json_has_every_sample_and_null_where_one_is_missing():
    name = "grafana_joined_by_time.csv"
    web, batch = setpoint_json("inspect", EXPORTS / name)["series"]
    assert (web["name"], web["unit"], web["zone_assumed"]) == ("web", "req/s", True)
    assert web["times"][:-1] == EXPECTED[name]["epoch_seconds"]
    assert web["values"] == [*EXPECTED[name]["values"], None]
    assert (batch["step_seconds"], batch["gaps"]) == (5400, 0)


def test_the_table_gives_step_gaps_and_how_it_was_read():
    printed = setpoint("inspect", INPUTS / "prometheus" / "gap.json").stdout
    assert all(part in printed for part in ("1m", "the longest is 26 min", "Prometheus JSON"))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("ask_day_month_ambiguous.csv", ["--day-first"]),
        ("ask_day_month_ambiguous.csv", ["--month-first"]),
        ("ask_local_time_dst.csv", ["--timezone", "Europe/Berlin"]),
        ("refuse_duplicate_timestamps.csv", ["--duplicates", "first"]),
    ],
)
def test_a_question_names_the_flag_that_answers_it(name, answer):
    asked = setpoint("inspect", EXPORTS / name, "--json")
    assert (asked.exit_code, asked.stdout) == (2, "")
    assert answer[0] in asked.stderr
    assert len(setpoint_json("inspect", EXPORTS / name, *answer)["series"][0]["times"]) == 48


def test_an_unknown_zone_is_refused():
    result = setpoint("inspect", EXPORTS / "clean.csv", "--timezone", "Mars")
    assert result.exit_code == 2
    assert '"Mars" is not a time zone' in result.stderr


def test_files_of_one_name_stay_apart(tmp_path):
    for folder, value in (("a", 1), ("b", 2)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m.csv").write_text(f"time,value\n0,{value}\n")
    paths = [tmp_path / folder / "m.csv" for folder in "ab"]
    [series] = setpoint_json("inspect", *paths, "--column", paths[1])["series"]
    assert series["values"] == [2]


def test_a_mistyped_time_column_is_not_passed_over(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("time,event_time,v\n0,5,1\n60,65,2\n")
    result = setpoint("inspect", path, "--time-column", "event_tme")
    assert (result.exit_code, "event_time" in result.stderr) == (2, True)


def test_an_error_cannot_carry_terminal_escapes(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("time,v\n0,1\n60,\x1b]0;x\x07\n120,1\n")
    assert '"?]0;x?" in "v" is not a number' in setpoint("inspect", path).stderr


def test_output_in_a_narrow_code_page(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("time,a→b\n0,1\n60,2\n", "utf-8")
    result = CliRunner(charset="cp1252").invoke(main, ["inspect", str(path)])
    assert (result.exit_code, "a?b" in result.stdout) == (0, True)


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'replay'" in setpoint("repaly").stderr
