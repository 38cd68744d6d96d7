"""Steps on the Replay page that tests and benchmarks share."""

import re

from playwright.sync_api import expect

from tests.browser.driver import settle
from tests.browser.steps import type_into


def describe_signal(page, kind, capacity):
    page.get_by_test_id("stRadio").get_by_text(kind, exact=True).click()
    settle(page)
    type_into(page, re.compile("^Capacity of one"), capacity)


def start_replay(page):
    page.get_by_role("button", name="Use these metrics").click()
    expect(page.locator(".st-key-replay-chart .js-plotly-plot")).to_be_visible(timeout=60_000)
    settle(page)


def target_slider(page, label="target"):
    return page.get_by_test_id("stSlider").filter(has_text=label).get_by_role("slider")
