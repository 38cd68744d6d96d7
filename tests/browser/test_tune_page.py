import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import chart_data, settle
from tests.browser.keyboard import button, keys, tab_to
from tests.browser.steps import go_to, headline, press, type_into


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
    expect(page.get_by_role("heading", name="The proposed policy for storefront")).to_be_visible()
    expect(page.get_by_text("Held out: recommended")).to_be_visible()
    traces = {trace["name"]: trace for trace in chart_data(page, "frontier")}
    assert traces["Recommended"]["x"] < traces["Current"]["x"]

    page.get_by_role("tab", name="Heat map").click()
    expect(page.locator(".st-key-heat_map .heatmaplayer image")).to_be_visible()
    page.get_by_role("tab", name="Drills").click()
    expect(page.get_by_text("Metrics outage")).to_be_visible()
    settle(page)

    point = page.locator(".st-key-frontier .scatterlayer .trace").first.locator(".point").first
    point.click(force=True)
    expect(page.get_by_role("heading", name="The candidate costs")).to_be_visible()
    expect(page.locator(".st-key-replay-chart").get_by_text("Held-out days")).to_be_visible()
    expect(page.locator(".st-key-offer")).to_contain_text("On the held-out days")
    page.get_by_role("link", name="Tune").click()
    wait_for_result(page)
    expect(page.get_by_text("The best of 1,000 candidates")).to_be_visible()


def test_an_offer_names_the_edit_that_it_replaces_and_one_click_keeps_it(visit):
    page = visit(height=1400)
    type_into(page, "target, exactly", 60)
    go_to(page, "Tune")
    set_candidates(page, 300)
    start(page)
    replaced = page.get_by_text("It replaces your requests.target = 60.")
    expect(replaced.first).to_be_visible()
    settle(page)
    press(page, "Keep that, and search again")
    expect(page.get_by_text("requests.target 55 → 60").first).to_be_visible()
    expect(replaced).to_have_count(0)


def test_a_long_search_is_stopped_and_a_point_is_picked_by_keyboard(page):
    set_candidates(page, 1_000_000)
    tab_to(button(page, "Find the best policy"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("of 1,000,000 candidates")).to_be_visible()
    tab_to(button(page, "Stop"))
    page.keyboard.press("Enter")
    wait_for_result(page)
    expect(page.get_by_text("when the search was stopped")).to_be_visible()

    keys(page.get_by_role("tablist"), "ArrowRight")
    keys(page.get_by_role("radiogroup"), "ArrowDown")
    expect(page.get_by_role("radio").nth(1)).to_be_checked()
    card = page.get_by_role("tabpanel").filter(has_text="This point")
    target = re.search(r"target 55 → (\d+)", card.inner_text())[1]
    keys(button(card, "Open in Replay"), "Enter")
    expect(headline(page)).to_contain_text("The candidate costs")
    expect(page.get_by_text(f"target 55 → {target}")).to_be_visible()
