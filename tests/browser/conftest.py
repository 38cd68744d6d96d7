import pytest
from playwright.sync_api import expect

from tests.browser import driver

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with driver.chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server():
    """Shared, so that each browser context is a visitor with a workspace of its own."""
    with driver.dashboard(*driver.SHARED) as url:
        yield url


@pytest.fixture
def visit(browser, server):
    """Open a path of the dashboard as a new visitor."""
    yield lambda path="", **options: driver.open_page(browser, f"{server}/{path}", **options)
    for context in browser.contexts:
        context.close()
