"""The form asks about counters and other units, and an answer is one change."""

from playwright.sync_api import expect

from tests.browser.driver import settle
from tests.browser.replay_page import describe_signal, start_replay
from tests.browser.steps import headline, press, type_into, unfold, upload
from tests.support import ROOT

DATA = ROOT / "tests" / "data" / "replay"


def signal_alone(name):
    rows = (row.rpartition(",")[0] for row in (DATA / name).read_text().splitlines())
    return name, "\n".join(rows)


def answer(page, words):
    page.get_by_test_id("stRadio").get_by_text(words, exact=True).click()
    settle(page)


def test_a_counter_is_replayed_only_as_its_rate_and_undo_asks_again(visit):
    page = visit()
    upload(page, "Metrics", signal_alone("counter.csv"))
    describe_signal(page, "total", 100)
    expect(page.get_by_text("Is it a counter?")).to_be_visible()
    expect(page.get_by_role("button", name="Use these metrics")).to_be_disabled()
    answer(page, "Take its rate")
    start_replay(page)
    expect(headline(page)).to_contain_text("never overloaded in 48 h, and 43% of its bill")
    caveat = page.get_by_test_id("stCaptionContainer").get_by_text("this is its rate per second")
    expect(caveat).to_be_visible()
    press(page, "Undo")
    expect(headline(page)).to_contain_text("Say what the metrics mean")


def test_a_typed_factor_is_checked_and_a_confirmed_series_is_not_asked_about_again(visit):
    page = visit()
    upload(page, "Metrics", signal_alone("frac.csv"))
    describe_signal(page, "total", 100)
    expect(page.get_by_text("Multiply it by 100", exact=True)).to_be_visible()
    answer(page, "Another factor")
    type_into(page, "Factor", "lots")
    expect(page.get_by_text("is not a factor above zero")).to_be_visible()
    answer(page, "It is right as it is")
    start_replay(page)
    expect(page.get_by_text("Are they in the same unit?")).to_have_count(0)
    unfold(page, "World: capacity")
    type_into(page, "capacity", 0.8)
    expect(page.get_by_text("has a capacity of 0.8, far from the target of 55")).to_be_visible()
