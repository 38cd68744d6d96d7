"""The Prometheus client, against a real Prometheus."""

import json

import httpx
import numpy as np
import pytest

from core.errors import InputError
from core.formats.metrics import read_metrics
from core.formats.metrics.series_names import pick_series
from dashboard.sources.connection import Connection
from dashboard.sources.endpoints import PROMETHEUS, endpoint
from dashboard.sources.prometheus import POINTS_PER_REQUEST, Query, Range, fetch_metrics
from tests import servers
from tests.servers import SERIES_END, SERIES_START
from tests.support import setpoint, setpoint_json

WEB = 'demo_requests_per_second{service="web"}'
THREE_DAYS = Range(SERIES_START, SERIES_END, 60)


@pytest.fixture(scope="module")
def url():
    with servers.prometheus() as url:
        yield url


def fetch(url, text, span=THREE_DAYS, name="", **options):
    with Connection(endpoint(PROMETHEUS, url)) as connection:
        return read_metrics(fetch_metrics(connection, [Query(text, name)], span, **options), "p")


def test_every_stored_sample_comes_back(url):
    lines = [line.split() for line in servers.demo_series().splitlines() if line.startswith(WEB)]
    [series] = fetch(url, WEB)
    found = dict(zip(series.times.tolist(), series.values.tolist(), strict=True))
    assert len(lines) > 4000
    assert all(found[int(time)] == float(value) for _, value, time in lines)
    assert np.diff(series.times).max() == 26 * 60, "a gap stays a gap once the look-back ends"


def test_a_range_past_the_point_limit_is_split_with_no_point_lost_or_repeated(url):
    whole = {"query": "time()", "start": SERIES_START, "end": SERIES_END, "step": 10}
    refused = httpx.get(f"{url}/api/v1/query_range", params=whole, trust_env=False)
    assert refused.status_code == 400
    fractions = []
    span = THREE_DAYS._replace(step_s=10)
    [series] = fetch(url, "time()", span, progress=lambda done, _: fractions.append(done))
    assert series.times.tolist() == list(range(SERIES_START, SERIES_END + 1, 10))
    assert (series.values == series.times).all()
    assert not any("Merged" in note for note in series.notes)
    assert fractions == [0, 1 / 3, 2 / 3, 1]


@pytest.mark.parametrize("points", [POINTS_PER_REQUEST + extra for extra in (-1, 0, 1, 2)])
def test_ranges_at_the_point_limit(url, points):
    [series] = fetch(url, "time()", Range(SERIES_START, SERIES_START + points - 1, 1))
    assert len(series.times) == points


def test_a_series_that_starts_in_a_later_part_is_kept_apart(url):
    series = fetch(url, "demo_requests_per_second", Range(SERIES_START, SERIES_START + 50_000, 2))
    assert len(series) == 3
    assert pick_series(series, 'service="new"').times[0] == SERIES_START + 660 * 60


def test_nan_and_infinity_are_empty(url):
    [series] = fetch(url, "demo_ratio", Range(SERIES_START, SERIES_START + 300, 60))
    np.testing.assert_equal(series.values, [0.5, np.nan, np.nan, np.nan, 1e-9, 1e22])


def test_a_series_is_named_by_its_metric_its_query_or_the_user(url):
    assert fetch(url, WEB)[0].name == "demo_requests_per_second"
    assert fetch(url, f"sum({WEB})")[0].name == f"sum({WEB})"
    assert fetch(url, WEB, name="load")[0].name == "load"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sum(rate(", "400.*parse error"),
        ("demo_ratio[5m]", "range vector"),
        ("demo_ratio * on() demo_requests_per_second", "422.*duplicate series"),
        ("no_such_metric", "has no data from 2026-01-05"),
        ("avg_cpu-allocated", "Nomad APM"),
        ("scalar(demo_requests_per_second)", "no values"),
        (" ", "Give a query"),
    ],
)
def test_a_bad_query_is_explained(url, query, cause):
    with pytest.raises(InputError, match=cause):
        fetch(url, query)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        (Range(10, 5, 1), "start before it ends"),
        (Range(0, 10, 0), "at least 1s"),
        (Range(0, 10**8, 1), "longer step"),
        (Range(0, 10**9, 3600), "10 years"),
    ],
)
def test_a_bad_range_is_refused(url, span, cause):
    with pytest.raises(InputError, match=cause):
        fetch(url, WEB, span)


def test_a_wrong_path_is_named_and_the_web_interfaces_is_taken(url):
    with pytest.raises(InputError, match="404"):
        fetch(f"{url}/wrong", WEB)
    assert fetch(f"{url}/graph?g0.expr=up", WEB)


def test_the_command_saves_a_file_that_other_commands_read(url, tmp_path, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_URL", url)
    out = tmp_path / "new" / "load.json"
    when = ("--end", "2026-01-07", "--last", "1d", "--step", "5m", "--out", out)
    saved = setpoint_json("fetch", "prometheus", WEB, "sum(demo_ratio)", *when)
    assert [one["samples"] for one in saved["series"]] == [289, 289]
    read = setpoint_json("inspect", out)["series"]
    assert [one["name"] for one in read] == ["demo_requests_per_second", "sum(demo_ratio)"]
    assert read[0]["times"][0] == SERIES_START + 86_400
    assert json.loads(out.read_text().splitlines()[0])["query"] == WEB


def test_a_failed_fetch_leaves_the_earlier_file(url, tmp_path):
    out = tmp_path / "load.json"
    out.write_text("earlier")
    result = setpoint("fetch", "prometheus", "sum(", "--address", url, "--out", out)
    assert (result.exit_code, out.read_text()) == (2, "earlier")
    assert "parse error" in result.stderr


def test_a_query_and_its_offset_are_two_series(url, tmp_path):
    out = tmp_path / "load.json"
    when = ("--end", "2026-01-07", "--last", "12h", "--address", url, "--out", out)
    setpoint_json("fetch", "prometheus", WEB, f"{WEB} offset 1d", *when)
    today, yesterday = setpoint_json("inspect", out)["series"]
    assert yesterday["name"].endswith("offset 1d")
    assert today["values"] != yesterday["values"]
