"""Faults and credentials, against scripted servers on loopback."""

import json
import socket
import threading

import pytest

from core.errors import InputError
from core.formats.cluster.entries import Entry
from core.formats.cluster.nomad_jobs import read_job
from dashboard.sources import connection
from dashboard.sources.connection import Connection
from dashboard.sources.endpoints import NOMAD, PROMETHEUS, configured_address, endpoint
from dashboard.sources.nomad import fetch_snapshot
from tests.servers import scripted
from tests.support import INPUTS, setpoint

SECRET = "s3cret-token"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_WAITS_S", (0, 0))


def fine(_):
    return 200, [], {}


def get(address, service=NOMAD, timeout_s=5, **options):
    with Connection(endpoint(service, address, **options), timeout_s) as open_connection:
        return open_connection.get("/v1/nodes").document


def tokens(requests):
    return [request.headers.get("X-Nomad-Token") for request in requests]


def test_the_environments_token_goes_only_to_the_environments_address(monkeypatch):
    with scripted(fine) as (own, at_own), scripted(fine) as (typed, at_typed):
        monkeypatch.setenv("NOMAD_ADDR", own)
        monkeypatch.setenv("NOMAD_TOKEN", SECRET)
        for address in (None, f"{own}/", f"{own}/elsewhere", typed):
            get(address)
        get(typed, token="typed")
    assert tokens(at_own) == [SECRET, SECRET, None]
    assert tokens(at_typed) == [None, "typed"]


def test_a_token_with_no_address_in_the_environment_goes_nowhere(monkeypatch):
    monkeypatch.setenv("NOMAD_TOKEN", SECRET)
    assert endpoint(NOMAD).token == ""
    with (
        scripted(lambda _: (403, b"Permission denied", {})) as (url, _),
        pytest.raises(InputError, match="NOMAD_TOKEN was not sent"),
    ):
        get(url)


def test_a_redirect_is_not_followed(monkeypatch):
    with (
        scripted(fine) as (other, at_other),
        scripted(lambda _: (307, b"", {"Location": f"{other}/v1/nodes"})) as (own, _),
    ):
        monkeypatch.setenv("NOMAD_ADDR", own)
        monkeypatch.setenv("NOMAD_TOKEN", SECRET)
        with pytest.raises(InputError, match=f"redirects to {other}"):
            get(None)
    assert at_other == []


def test_a_proxy_never_sees_a_token(monkeypatch):
    with scripted(fine) as (proxy, at_proxy), scripted(fine) as (own, at_own):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        get(own, token=SECRET)
    assert (tokens(at_proxy), tokens(at_own)) == ([], [SECRET])


def test_a_password_in_the_address_is_sent_but_never_shown(monkeypatch):
    with scripted(lambda _: (500, f"bad {SECRET}".encode(), {})) as (url, requests):
        monkeypatch.setenv("PROMETHEUS_URL", url.replace("://", f"://me:{SECRET}@"))
        with pytest.raises(InputError, match="500") as refusal:
            get(None, PROMETHEUS)
    assert requests[0].headers["Authorization"].startswith("Basic ")
    assert configured_address(PROMETHEUS) == url
    assert SECRET not in f"{refusal.value} {endpoint(PROMETHEUS)}"


def test_a_shared_dashboard_reaches_only_the_configured_address(monkeypatch):
    with scripted(fine) as (own, at_own), scripted(fine) as (typed, at_typed):
        with pytest.raises(InputError, match="operator"):
            endpoint(NOMAD, configured_only=True)
        monkeypatch.setenv("NOMAD_ADDR", own)
        with pytest.raises(InputError, match="operator"):
            get(typed, configured_only=True)
        with pytest.raises(InputError, match="operator"):
            get(f"{own}?extra_label=team=other", configured_only=True)
        with pytest.raises(InputError, match="operator"):
            get(None, tenant="other", configured_only=True)
        get(None, configured_only=True)
    assert (len(at_own), len(at_typed)) == (1, 0)


@pytest.mark.parametrize("address", ["ftp://localhost", "http://", "http://[::1", "a b:99999"])
def test_an_address_must_be_an_http_url(address):
    with pytest.raises(InputError, match="http or https URL"):
        endpoint(NOMAD, address)


def test_a_token_cannot_add_a_header():
    with pytest.raises(InputError, match="characters"):
        endpoint(NOMAD, token="a\r\nX-Other: b")


@pytest.mark.parametrize(
    ("statuses", "succeeds"),
    [([503, 429, 200], True), ([503, 503, 503], False), ([400], False), ([403], False)],
)
def test_only_passing_trouble_is_retried_and_only_twice(statuses, succeeds):
    left = iter(statuses)
    with scripted(lambda _: (next(left), [], {})) as (url, requests):
        if succeeds:
            assert get(url) == []
        else:
            with pytest.raises(InputError, match=str(statuses[-1])):
                get(url)
    assert len(requests) == len(statuses)


def test_a_silent_server_times_out():
    release = threading.Event()
    with scripted(lambda _: release.wait(10) and fine(_)) as (url, _):
        with pytest.raises(InputError, match=r"did not answer within 0\.2 s"):
            get(url, timeout_s=0.2)
        release.set()


def test_a_closed_port_is_named():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot be reached: connection refused"):
            get(f"127.0.0.1:{bound.getsockname()[1]}")


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {"a": 1}, [1], [{"ID": 5}]])
def test_another_kind_of_server_is_named(body):
    with (
        scripted(lambda _: (200, body, {})) as (url, _),
        Connection(endpoint(NOMAD, url)) as open_connection,
        pytest.raises(InputError, match="not as Nomad does"),
    ):
        fetch_snapshot(open_connection)


def test_a_reply_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(connection, "MOST_FILE_BYTES", 1000)
    with (
        scripted(lambda _: (200, [0] * 1000, {})) as (url, _),
        pytest.raises(InputError, match="more than the limit"),
    ):
        get(url)


def test_pages_that_never_end_are_refused(tmp_path):
    with scripted(lambda _: (200, [], {"X-Nomad-NextToken": "same"})) as (url, requests):
        result = setpoint("fetch", "nomad", "--address", url, "--out", tmp_path)
    assert "never end" in result.stderr
    assert len(requests) == 2


def replying(replies):
    def answer(request):
        path = request.path.partition("?")[0]
        return (200, replies[path], {}) if path in replies else (404, b"", {})

    empty = ("/v1/allocations", "/v1/nodes", "/v1/jobs", "/v1/scaling/policies")
    replies = dict.fromkeys(empty, ()) | replies
    return scripted(answer)


def test_a_policys_name_cannot_leave_the_folder(tmp_path):
    policy = {"ID": "p", "Max": 1, "Target": {"Namespace": "..", "Job": "../../x", "Group": "g"}}
    replies = {"/v1/scaling/policies": [policy, {"ID": "gone"}], "/v1/scaling/policy/p": policy}
    with replying(replies) as (url, _):
        setpoint("fetch", "nomad", "--address", url, "--out", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out" / "policies").iterdir()] == ["x.g.json"]


@pytest.mark.parametrize("name", ["job-web", "job-api", "job-pinned"])
def test_a_job_keeps_all_that_placement_reads(name):
    job = json.loads((INPUTS / "nomad" / f"{name}.json").read_text())
    with (
        replying({"/v1/jobs": [job], f"/v1/job/{job['ID']}": job}) as (url, _),
        Connection(endpoint(NOMAD, url)) as open_connection,
    ):
        [kept] = fetch_snapshot(open_connection).jobs
    assert read_job(Entry(kept, "", "")) == read_job(Entry(job, "", ""))
    assert "Config" not in json.dumps(kept)
