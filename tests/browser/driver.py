"""Run a real server and a real Chromium, for tests and benchmarks."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from tests.servers import free_port, plain_client
from tests.support import require_tool

TIMEOUT_MS = 120_000
SHARED = ("--allow-host", "setpoint.test")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

# On a busy machine, a server can take longer than any pause to say that it has begun to run.
_COUNT_UNANSWERED = """
window.unanswered = new Set();
for (const [type, answer] of [[WebSocket, "message"], [XMLHttpRequest, "loadend"]]) {
    const send = type.prototype.send;
    type.prototype.send = function (...parts) {
        unanswered.add(this);
        for (const event of [answer, "close"]) {
            this.addEventListener(event, () => unanswered.delete(this), {once: true});
        }
        return send.apply(this, parts);
    };
}"""

# The token that the server on each port has printed.
_tokens = {}


@contextmanager
def running(command, port, **options):
    """Run a Streamlit server on loopback; yield its URL and process."""
    url = f"http://127.0.0.1:{port}"
    _tokens.pop(port, None)
    with (
        plain_client() as client,
        tempfile.NamedTemporaryFile() as output,
        subprocess.Popen([str(part) for part in command], stdout=output, **options) as process,
    ):
        try:
            deadline = time.monotonic() + TIMEOUT_MS / 1000
            while not _opens(client, url):
                if printed := re.search(r"token=(\w+) ", Path(output.name).read_text()):
                    _tokens[port] = printed[1]
                assert process.poll() is None, "the server exited"
                assert time.monotonic() < deadline, "the server did not start"
                time.sleep(0.05)
            yield url, process
        finally:
            process.kill()


def with_token(url):
    """The URL as the owner opens it, with the token that its server printed."""
    address = httpx.URL(url)
    token = _tokens.get(address.port)
    return str(address.copy_add_param("token", token)) if token else url


def _opens(client, url):
    try:
        addresses = f"{url}/_stcore/health", with_token(url)
        return all(client.get(address).is_success for address in addresses)
    except httpx.TransportError:
        return False


@contextmanager
def dashboard(*arguments, env=None):
    """Run `setpoint` with a data directory of its own; yield its URL.

    Unless it is `SHARED`, every page that is opened on it continues the same saved work.
    """
    with tempfile.TemporaryDirectory() as data, serving(data, *arguments, env=env) as (url, _):
        yield url


def serving(data, *arguments, port=None, env=None):
    """Run `setpoint` on this data directory; yield its URL and process."""
    port = port or free_port()
    command = [sys.executable, "-m", "dashboard", "--no-browser", "--port", port, *arguments]
    return running(command, port, env=os.environ | {"SETPOINT_DATA_DIR": str(data)} | (env or {}))


@contextmanager
def chromium(programs=BROWSERS, flags=()):
    path = require_tool(*programs)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*CHROMIUM_FLAGS, *flags])
        yield browser
        browser.close()


def new_context(browser):
    context = browser.new_context()
    context.set_default_timeout(TIMEOUT_MS)
    context.add_init_script(_COUNT_UNANSWERED)
    return context


def open_page(browser, url, **looks):
    """As a new visitor, with an empty cache."""
    return open_tab(new_context(browser), url, **looks)


def open_tab(context, url, width=1440, height=1000, scheme="light"):
    page = context.new_page()
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=scheme)
    page.goto(with_token(url))
    page.locator('[data-testid="stMain"] :is(h2, [data-testid="stMarkdown"], svg)').first.wait_for()
    settle(page)
    return page


def settle(page):
    """Wait until the script has ended, nothing is stale and no fold moves. Fail on a traceback."""
    page.wait_for_function(
        """() => {
            const app = document.querySelector('[data-testid="stApp"]');
            const busy = app?.dataset.testScriptState !== "notRunning"
                || window.unanswered?.size
                || document.getAnimations().some(move => move.effect.target?.matches("details"))
                || document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]');
            // Counted in looks, not by the clock: a stalled page has not been quiet.
            window.quietLooks = busy ? 0 : (window.quietLooks ?? 0) + 1;
            const settled = window.quietLooks > 16;
            if (settled) window.quietLooks = 0;
            return settled;
        }""",
        polling=25,
    )
    assert page.get_by_test_id("stException").count() == 0, "the page raised an exception"


def chart_data(page, key):
    """The traces of the chart with this key, as the browser holds them."""
    plot = page.locator(f".st-key-{key} .js-plotly-plot")
    return plot.evaluate(
        """plot => plot._fullData.map(trace => ({
            name: trace.name, x: Array.from(trace.x ?? []), y: Array.from(trace.y ?? []),
        }))"""
    )
