import pytest
from playwright.sync_api import expect

from tests.browser.driver import chart_data, settle


def set_candidates(page, count):
    page.get_by_test_id("stSidebar").get_by_text("Search", exact=True).click()
    page.get_by_role("spinbutton", name="Candidates").fill(str(count))
    page.keyboard.press("Enter")
    settle(page)


def start(page):
    page.get_by_role("button", name="Find the best policy").click()


def wait_for_result(page):
    page.locator(".st-key-frontier .js-plotly-plot").wait_for()
    settle(page)


@pytest.fixture
def page(visit):
    return visit("tune", height=1400)


def test_one_click_gives_a_recommendation_and_a_point_opens_in_replay(page):
    set_candidates(page, 1000)
    start(page)
    wait_for_result(page)
    expect(page.get_by_role("heading", name="recommended policy cuts waste by")).to_be_visible()
    expect(page.get_by_text("Held out: recommended")).to_be_visible()
    traces = {trace["name"]: trace for trace in chart_data(page, "frontier")}
    assert traces["Recommended"]["x"] < traces["Current"]["x"]

    page.get_by_role("tab", name="Heat map").click()
    expect(page.locator(".st-key-heat_map .heatmaplayer image")).to_be_visible()
    page.get_by_role("tab", name="Stress").click()
    expect(page.get_by_text("Metrics outage")).to_be_visible()
    settle(page)

    point = page.locator(".st-key-frontier .scatterlayer .trace").first.locator(".point").first
    point.click(force=True)
    expect(page.get_by_role("heading", name="The candidate costs")).to_be_visible()
    page.get_by_role("link", name="Tune").click()
    wait_for_result(page)
    expect(page.get_by_text("The best of 1,000 candidates")).to_be_visible()


def test_a_long_search_shows_progress_and_can_be_stopped(page):
    set_candidates(page, 1_000_000)
    start(page)
    expect(page.get_by_text("of 1,000,000 candidates")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    wait_for_result(page)
    expect(page.get_by_text("when the search was stopped")).to_be_visible()
