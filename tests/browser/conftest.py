import httpx
import pytest
from playwright.sync_api import expect

from tests.browser import driver

expect.set_options(timeout=30_000)

# Chromium takes most of the suite's CPU. The benchmarks run it as a user does, without these.
FRUGAL = (
    "--disable-gpu",  # Emulating one costs more than drawing directly.
    "--process-per-site",  # A new tab finds the scripts that an earlier one has compiled.
    # Pages are too short-lived for optimising compilers, or frequent collections, to pay.
    "--js-flags=--no-turbofan --no-maglev --no-flush-bytecode --min-semi-space-size=64 "
    "--max-semi-space-size=64",
)


class Profile:
    """A browser context that tests use one after another, each as a new visitor.

    A new context takes seconds of CPU to fetch and compile Streamlit's and Plotly's scripts. This
    one keeps them, and nothing else: an idle tab holds the process that has compiled them.
    """

    def __init__(self, browser, server):
        self.context, self.origins = driver.new_context(browser), set()
        self.idle_tab = self.context.new_page()
        self.idle_tab.goto(f"{server}/_stcore/health")
        self.devtools = self.context.new_cdp_session(self.idle_tab)

    def open(self, url, **looks):
        self.origins.add(f"http://{httpx.URL(url).netloc.decode()}")
        return driver.open_tab(self.context, url, **looks)

    def forget(self):
        for page in self.context.pages:
            if page is not self.idle_tab:
                page.close()
        self.context.clear_cookies()
        while self.origins:
            stored = {"origin": self.origins.pop(), "storageTypes": "local_storage,indexeddb"}
            self.devtools.send("Storage.clearDataForOrigin", stored)


@pytest.fixture(scope="package")
def browser():
    with driver.chromium(("chromium-headless-shell", *driver.BROWSERS), FRUGAL) as browser:
        yield browser


@pytest.fixture(scope="package")
def server():
    """Shared, so that each browser context is a visitor with a workspace of its own."""
    with driver.dashboard(*driver.SHARED) as url:
        yield url


@pytest.fixture(scope="package")
def spare_profiles():
    return []


@pytest.fixture
def visit(browser, server, spare_profiles):
    """Open a path as a new visitor: of the shared dashboard, or of the one that it is `on`."""
    in_use = []

    def open_page(path="", on=server, **looks):
        in_use.append(spare_profiles.pop() if spare_profiles else Profile(browser, server))
        return in_use[-1].open(f"{on}/{path}", **looks)

    yield open_page
    # In reverse, so that the next test gets the profile with the warmest cache.
    for profile in reversed(in_use):
        if not profile.idle_tab.is_closed():
            profile.forget()
            spare_profiles.append(profile)
