"""Steps on the Replay page that tests and benchmarks share."""

from playwright.sync_api import expect

from tests.browser.driver import settle


def upload(page, label, path):
    if not page.get_by_test_id("stFileUploader").count():
        page.get_by_text("Use your own metrics and policy").click()
        settle(page)
    uploader = page.get_by_test_id("stFileUploader").filter(has_text=label)
    uploader.locator("input[type=file]").set_input_files(path)
    page.wait_for_timeout(300)
    settle(page)


def describe_signal(page, kind, capacity):
    page.get_by_test_id("stRadio").get_by_text(kind, exact=True).click()
    settle(page)
    type_into(page, "Capacity of one instance", capacity)


def start_replay(page):
    page.get_by_role("button", name="Replay", exact=True).click()
    expect(page.locator(".st-key-replay-chart .js-plotly-plot")).to_be_visible(timeout=60_000)
    settle(page)


def type_into(page, label, value):
    field = page.get_by_label(label, exact=True).and_(page.locator("input"))
    field = field.and_(page.locator(":not([type=range])"))
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def target_slider(page):
    return page.get_by_test_id("stSlider").filter(has_text="target").get_by_role("slider")


def headline(page):
    return page.get_by_test_id("stMain").locator("h2").first
