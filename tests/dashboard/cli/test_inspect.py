import json

import pytest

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
