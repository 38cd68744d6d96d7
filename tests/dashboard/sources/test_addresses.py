"""All that an address and the environment say reaches the server that it is meant for."""

import base64
import socket
import threading
from contextlib import contextmanager

import httpx
import pytest

from dashboard.sources import connection
from dashboard.sources.endpoints import NOMAD, PROMETHEUS, endpoint
from tests.servers import scripted
from tests.support import setpoint

KEY = "a-key-in-the-address"
VALUES = [[60, "1"], [120, "2"]]


@pytest.fixture(autouse=True)
def no_waiting_and_no_proxy(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_WAITS_S", (0, 0))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def fetch(tmp_path):
    def run(service, *arguments):
        query = ["up"] * (service == "prometheus")
        return setpoint("fetch", service, *query, *arguments, "--out", tmp_path / "out")

    return run


def matrix(*results, **more):
    return 200, {"data": {"resultType": "matrix", "result": results}} | more, {}


def metrics(_):
    return matrix({"metric": {}, "values": VALUES})


def empty_cluster(_):
    return 200, [], {}


def sent(requests, name):
    return {tuple(httpx.URL(request.path).params.get_list(name)) for request in requests}


def headers(requests, name):
    return {request.headers.get(name) for request in requests}


def test_parameters_go_with_every_request(fetch):
    with scripted(metrics) as (url, requests):
        address = f"{url}/select/0?extra_label=env=prod&extra_label=team=a"
        result = fetch("prometheus", "--address", address, "--last", "30d")
    assert (result.exit_code, len(requests)) == (0, 4)
    assert sent(requests, "extra_label") == {("env=prod", "team=a")}
    assert requests[0].path.startswith("/select/0/api/v1/query_range?")


@pytest.mark.parametrize(
    ("service", "typed", "address", "parameters"),
    [
        (PROMETHEUS, "p/graph?g0.expr=up&g0.tab=1&dedup=false", "http://p", {"dedup": "false"}),
        (PROMETHEUS, "p/prometheus/api/v1/query_range", "http://p/prometheus", {}),
        (PROMETHEUS, "query/api/v1/", "http://query", {}),
        (NOMAD, "n/ui/jobs?namespace=*&region=eu", "http://n", {"region": "eu"}),
        (NOMAD, "n/v1?stale=true", "http://n", {"stale": "true"}),
    ],
)
def test_only_what_a_web_interface_has_on_screen_is_dropped(service, typed, address, parameters):
    found = endpoint(service, typed)
    assert (found.address, dict(found.parameters)) == (address, parameters)


@pytest.mark.parametrize(("service", "name"), [("prometheus", "step"), ("nomad", "namespace")])
def test_a_parameter_that_setpoint_sets_is_refused(fetch, service, name):
    with scripted(empty_cluster) as (url, requests):
        result = fetch(service, "--address", f"{url}?{name}=5")
    assert (result.exit_code, requests) == (2, [])
    assert f'The address sets "{name}"' in result.stderr


def test_the_environments_parameters_stay_with_its_address_and_unseen(fetch, monkeypatch):
    with (
        scripted(lambda request: (500, request.path.encode(), {})) as (configured, at_configured),
        scripted(metrics) as (typed, at_typed),
    ):
        monkeypatch.setenv("PROMETHEUS_URL", f"{configured}?key={KEY}")
        refused = fetch("prometheus")
        fetch("prometheus", "--address", typed)
    assert (sent(at_configured, "key"), sent(at_typed, "key")) == ({(KEY,)}, {()})
    assert KEY not in refused.output + repr(endpoint(PROMETHEUS)) + endpoint(PROMETHEUS).described


@pytest.mark.parametrize(("ending", "region"), [("", "eu"), ("?region=us", "us")])
def test_the_region_applies_to_any_address(fetch, monkeypatch, ending, region):
    monkeypatch.setenv("NOMAD_REGION", "eu")
    with scripted(empty_cluster) as (url, requests):
        result = fetch("nomad", "--address", url + ending)
    assert sent(requests, "region") == {(region,)}
    assert f"region {region}" in " ".join(result.stdout.split())


def test_a_tenant_is_asked_for_and_sent(fetch, monkeypatch):
    def mimir(request):
        return metrics(request) if "X-Scope-OrgID" in request.headers else (401, b"no org id\n", {})

    with scripted(mimir) as (url, requests):
        monkeypatch.setenv("PROMETHEUS_TENANT", "configured")
        assert "--tenant" in fetch("prometheus", "--address", url, "--last", "1h").stderr
        monkeypatch.setenv("PROMETHEUS_URL", url)
        assert fetch("prometheus", "--last", "1h").exit_code == 0
        assert fetch("prometheus", "--last", "1h", "--tenant", "a|b").exit_code == 0
        assert "cannot be sent" in fetch("prometheus", "--tenant", "a\r\nX-Other: b").stderr
    assert [one.headers.get("X-Scope-OrgID") for one in requests] == [None, "configured", "a|b"]


@pytest.mark.parametrize(("given", "login"), [("me:pass:word", b"me:pass:word"), ("me", b"me:")])
def test_nomads_login_goes_only_to_nomads_address(fetch, monkeypatch, given, login):
    with (
        scripted(empty_cluster) as (configured, at_configured),
        scripted(lambda _: (401, b"", {})) as (typed, at_typed),
    ):
        monkeypatch.setenv("NOMAD_ADDR", configured)
        monkeypatch.setenv("NOMAD_HTTP_AUTH", given)
        fetch("nomad")
        assert "NOMAD_HTTP_AUTH was not sent" in fetch("nomad", "--address", typed).stderr
    assert headers(at_configured, "Authorization") == {f"Basic {base64.b64encode(login).decode()}"}
    assert headers(at_typed, "Authorization") == {None}


def test_a_typed_bearer_token_is_not_overwritten_by_the_environments_login(monkeypatch):
    monkeypatch.setenv("PROMETHEUS_URL", "http://me:password@127.0.0.1:9090")
    assert endpoint(PROMETHEUS, token="typed").login is None


def test_a_unix_socket_is_an_address_like_another(fetch, monkeypatch, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "api.sock"
    with (
        scripted(empty_cluster, path) as (configured, at_socket),
        scripted(empty_cluster) as (typed, at_typed),
    ):
        monkeypatch.setenv("NOMAD_ADDR", configured)
        monkeypatch.setenv("NOMAD_TOKEN", "secret")
        assert fetch("nomad").exit_code == fetch("nomad", "--address", typed).exit_code == 0
    assert headers(at_socket, "X-Nomad-Token") == {"secret"}
    assert headers(at_typed, "X-Nomad-Token") == {None}
    path.unlink()
    assert "cannot be reached: no such file" in fetch("nomad").stderr


def test_an_unusable_address_in_the_environment_does_not_block_another(fetch, monkeypatch):
    monkeypatch.setenv("NOMAD_ADDR", "ftp://localhost")
    with scripted(empty_cluster) as (url, _):
        assert fetch("nomad", "--address", url).exit_code == 0
    assert "NOMAD_ADDR must be" in fetch("nomad").stderr


@contextmanager
def socks_proxy(*replies):
    """It answers one client with these messages, and passes nothing on."""
    heard = []

    def serve():
        with listener.accept()[0] as client:
            for reply in replies:
                heard.append(client.recv(1024))
                client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socks5h://127.0.0.1:{listener.getsockname()[1]}", heard


def test_a_socks_proxy_is_asked_for_the_server(fetch, monkeypatch):
    no_login_needed, host_unreachable = b"\5\0", b"\5\4\0\1" + bytes(6)
    with socks_proxy(no_login_needed, host_unreachable) as (proxy, heard):
        monkeypatch.setenv("ALL_PROXY", proxy)
        result = fetch("prometheus", "--address", "https://prometheus.invalid")
    assert b"prometheus.invalid" in heard[1]
    assert result.exit_code == 2
    assert "proxy did not reach" in result.stderr


def test_an_unusable_proxy_is_named_without_its_password(fetch, monkeypatch):
    with socks_proxy(b"HTTP/1.1 400 Bad Request\r\n\r\n") as (proxy, _):
        for address, cause in [
            (proxy, "does not answer as SOCKS5"),
            (proxy.replace("socks5h://", "socks4://me:password@"), "cannot be used"),
        ]:
            monkeypatch.setenv("HTTPS_PROXY", address)
            result = fetch("prometheus", "--address", "https://prometheus.invalid")
            assert cause in result.stderr
            assert "password" not in result.stderr


HISTOGRAMS = {"metric": {"kind": "native"}, "histograms": [[60, {"count": "3", "sum": "1"}]]}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (matrix(warnings=["no store\x1b[2J answered"]), "Prometheus warned: no store"),
        (matrix(infos=["ignored histogram in sum"]), "ignored histogram in sum"),
        (matrix(isPartial=True), "marked its reply as partial"),
        (matrix(HISTOGRAMS), "native histograms, not numbers"),
        ((200, {"status": "error", "error": "too many samples"}, {}), "too many samples"),
    ],
)
def test_a_reply_without_numbers_gives_the_servers_reason(fetch, reply, cause):
    with scripted(lambda _: reply) as (url, _):
        result = fetch("prometheus", "--address", url)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert "Check its labels" not in result.stderr


def test_histograms_beside_numbers_are_said_to_be_left_out(fetch):
    with scripted(lambda _: matrix(HISTOGRAMS, {"metric": {}, "values": VALUES})) as (url, _):
        result = fetch("prometheus", "--address", url, "--last", "1h")
    assert result.exit_code == 0
    assert "native histograms, and were left out" in result.output


def test_policies_of_an_earlier_fetch_are_pointed_out(fetch, tmp_path):
    (tmp_path / "out" / "policies").mkdir(parents=True)
    (tmp_path / "out" / "policies" / "gone.json").write_text("{}")
    with scripted(empty_cluster) as (url, _):
        assert "gone.json, not from this fetch" in fetch("nomad", "--address", url).stdout


def test_one_partial_part_marks_the_whole_file(fetch, tmp_path):
    def first_is_partial(request):
        start = int(httpx.URL(request.path).params["start"])
        result = {"metric": {}, "values": [[start, "1"]]}
        return matrix(result, isPartial=len(requests) == 1)

    with scripted(first_is_partial) as (url, requests):
        result = fetch("prometheus", "--address", url, "--last", "30d")
    assert "all of its storage nodes" in result.stderr
    assert "all of its storage nodes" in setpoint("inspect", tmp_path / "out").output
