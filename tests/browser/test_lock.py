"""By default, only the browser that has opened the printed link gets in."""

import os
import stat
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests import servers
from tests.browser import driver
from tests.browser.steps import press

OPENS_A_SESSION = """address => new Promise(resolve => {
    const socket = new WebSocket(address, ["streamlit"]);
    socket.onopen = () => resolve(true);
    socket.onerror = () => resolve(false);
})"""


@pytest.fixture(scope="module")
def private():
    with driver.dashboard() as url:
        yield url


@pytest.fixture(autouse=True)
def closed_afterwards(browser):
    earlier = set(browser.contexts)
    yield
    for context in set(browser.contexts) - earlier:
        context.close()


def status(url, method="GET", **options):
    return httpx.request(method, url, trust_env=False, **options).status_code


def token_of(url):
    return httpx.URL(driver.with_token(url)).params["token"]


def stream(url):
    return f"{url.replace('http', 'ws')}/_stcore/stream"


def expect_let_in(page):
    expect(page.get_by_test_id("stTopNavLink").first).to_be_attached(timeout=driver.TIMEOUT_MS)


def expect_locked(page):
    expect(page.get_by_role("heading")).to_have_text("This Setpoint is private")


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/export",
        "/?token=",
        "/?token=wrong",
        "/?token=é",
        "/index.html",
        "/favicon.png",
        "/media/file.csv",
        "/_stcore/metrics",
        "/_stcore/host-config",
        "/_stcore/upload_file/session/file",
        "/_stcore/health/%2e%2e/metrics",
    ],
)
def test_a_stranger_is_refused_on_every_route(private, path):
    forwarded = {"X-Forwarded-For": "127.0.0.1", "X-Forwarded-Host": "setpoint.test"}
    for method in ("GET", "PUT", "POST"):
        assert status(private + path, method) == 403
    assert status(private + path, headers=forwarded) == 403


def test_the_health_check_stays_open(private):
    assert status(f"{private}/_stcore/health") == 200


def test_a_stranger_is_told_what_to_do_and_gets_no_session(browser, private):
    page = browser.new_page()
    page.goto(private)
    expect_locked(page)
    expect(page.get_by_text("open the link that")).to_be_visible()
    assert not page.evaluate(OPENS_A_SESSION, stream(private))
    assert page.evaluate(OPENS_A_SESSION, f"{stream(private)}?token={token_of(private)}")


def test_the_token_leaves_the_address_bar_and_downloads_are_the_owners(browser, private):
    page = driver.open_page(browser, f"{private}/workspace")
    with page.expect_download() as download:
        press(page, "Download workspace")
    assert download.value.path().stat().st_size > 0
    assert token_of(private) not in page.url + page.content() + download.value.url
    assert status(download.value.url) == 403
    page.goto(f"{private}/?token=wrong")
    expect_let_in(page)
    assert "token" not in page.url


def test_the_cookie_that_another_port_receives_opens_no_session(browser, private):
    owner = driver.open_page(browser, private)
    with servers.scripted(lambda _: (200, b"", {"Content-Type": "text/html"})) as (other, requests):
        owner.goto(other)
        assert not owner.evaluate(OPENS_A_SESSION, stream(private))
    cookies = requests[0].headers["Cookie"]
    reply = httpx.get(private, headers={"Cookie": cookies}, trust_env=False)
    assert token_of(private) not in cookies + reply.text

    page = browser.new_page()
    page.context.add_cookies(owner.context.cookies())
    page.goto(private, wait_until="commit")
    expect_locked(page)
    assert not page.evaluate(OPENS_A_SESSION, stream(private))


def test_bookmarks_outlast_a_restart_and_a_second_setpoint(browser, private, tmp_path):
    port = driver.free_port()
    with driver.serving(tmp_path, port=port) as (url, _):
        page = driver.open_page(browser, url)
    driver.open_tab(page.context, private).close()
    with driver.serving(tmp_path, port=port):
        page.goto(f"{url}/?service=storefront&max=33")
        expect(page.get_by_label("max", exact=True)).to_have_value("33", timeout=driver.TIMEOUT_MS)
        page.goto(f"http://localhost:{port}/tiers")
        expect_let_in(page)
        assert page.url == f"{url}/tiers"


def test_the_browser_is_let_in_without_the_token_on_its_command_line(browser, tmp_path):
    arguments, recorder = tmp_path / "arguments", tmp_path / "browser"
    recorder.write_text(f'#!/bin/sh\necho "$@" > {arguments}\n')
    recorder.chmod(0o755)
    port = driver.free_port()
    command = [sys.executable, "-m", "dashboard", "--port", port]
    with driver.running(command, port, env=os.environ | {"BROWSER": str(recorder)}) as (url, _):
        opened = servers.wait_for(lambda: arguments.exists() and arguments.read_text(), "a browser")
        assert token_of(url) not in opened
        opener = Path(opened.strip().removeprefix("file://"))
        assert stat.S_IMODE(opener.stat().st_mode) == 0o600
        page = browser.new_page()
        page.goto(opened.strip(), wait_until="commit")
        expect_let_in(page)
        assert page.url.startswith(url)
        assert "token" not in page.url


def test_a_dashboard_that_is_shared_by_name_needs_no_token(server):
    assert status(server, headers={"Host": "setpoint.test"}) == 200
