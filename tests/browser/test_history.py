"""Ordinary clicks lose no work."""

from playwright.sync_api import expect

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from tests.browser.driver import chart_data, settle
from tests.browser.replay_page import describe_signal, start_replay, target_slider
from tests.browser.steps import (
    choose,
    downloaded,
    field,
    go_to,
    headline,
    last_change,
    press,
    type_into,
    unfold,
    upload,
)
from tests.core.formats.policy_support import read_policies
from tests.workspaces import job

PAGES = ("Tune", "Cluster", "SLA", "Tiers", "Impact", "Data", "Export", "Workspace", "Replay")


def load(level, name="load.csv", columns=("requests",)):
    rows = (f"2026-05-01T{hour:02}:00Z" + f",{level}" * len(columns) for hour in range(24))
    return name, "\n".join([",".join(["time", *columns]), *rows])


def upload_job(page, source):
    upload(page, "Policy, job file or manifest", (source.file_name, source.content))


def replay_on(page, file):
    upload(page, "Metrics", file)
    describe_signal(page, "total", 100)
    start_replay(page)


def counts(page):
    return {n for t in chart_data(page, "replay-chart") if t["name"] == "Current" for n in t["y"]}


def link_from(page):
    press(page, "Link")
    link = page.get_by_test_id("stPopoverBody").locator("code").inner_text()
    page.keyboard.press("Escape")
    return link


def arrive(page, link):
    page.goto(link)
    last_change(page).wait_for()
    settle(page)


def test_every_page_names_the_last_change_and_can_undo_it(visit):
    page = visit()
    target_slider(page).press("ArrowLeft")
    for name in PAGES:
        expect(last_change(page)).to_contain_text("target from 55 to 54")
        go_to(page, name)
        press(last_change(page), "Undo")
        expect(last_change(page)).to_contain_text("Undone: Edit a setting")
        expect(page.get_by_role("button", name="Undo")).to_be_disabled()
        press(page, "Redo")
    expect(field(page, "target, exactly")).to_have_value("54")


def test_back_only_changes_the_page_and_a_reload_keeps_the_history(visit):
    page = visit("?service=storefront&max=33")
    type_into(page, "max", 70)
    go_to(page, "Workspace")
    press(page, "Start again")
    press(page, "Start again from the sample")
    page.go_back()
    expect(field(page, "max")).to_have_value("80")
    assert "?" not in page.url
    press(page, "Not now")
    page.reload()
    expect(last_change(page)).to_contain_text("Start again")
    press(page, "Undo")
    expect(field(page, "max")).to_have_value("70")
    press(page, "Undo")
    expect(field(page, "max")).to_have_value("33")
    page.go_back()
    assert page.url == "about:blank"


def test_a_double_click_removes_one_series(visit):
    page = visit("data")
    upload(page, "Metrics", load(5, columns=("a", "b", "c")))
    button = page.get_by_role("button", name="Remove series")
    button.click()
    settle(page)
    # However long the second click takes to land, the browser counts it as one of a pair.
    button.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settle(page)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("2 series")
    button.dblclick()
    settle(page)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("1 series")
    expect(last_change(page)).to_contain_text("removed the series “b”")
    page.get_by_role("button", name="Undo").dblclick(delay=150)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("3 series")


def test_a_download_holds_what_was_typed_without_enter(visit):
    page = visit()
    for most in (61, 62, 63):
        field(page, "max").fill(str(most))
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").first.click()
        content = download.value.path().read_bytes()
        assert read_policy(PolicySource(file_name="", content=content)).max == most


def test_a_cleared_box_is_put_back_and_the_pages_own_spelling_is_taken(visit):
    page = visit()
    type_into(page, "min", "")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("min needs a value")
    expect(field(page, "min")).to_have_value("8")
    type_into(page, "cooldown", "3 min")
    expect(field(page, "cooldown")).to_have_value("3m")
    unfold(page, "World")
    type_into(page, "price", -1)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("price must be at least 0")


def test_a_second_file_is_offered_and_never_takes_over_unasked(visit):
    page = visit()
    replay_on(page, load(1100))
    upload(page, "Metrics", load(2200))
    expect(page.get_by_text("load.csv (2) is loaded, but storefront still replays")).to_be_visible()
    assert counts(page) == {20}
    press(page, "Use it, as total, capacity 100")
    assert counts(page) == {40}
    expect(page.get_by_text("still replays")).to_have_count(0)
    press(page, "Undo")
    assert counts(page) == {20}
    press(page, "Not now")
    expect(page.get_by_text("still replays")).to_have_count(0)
    expect(page.get_by_role("button", name="Redo")).to_be_enabled()


def test_a_job_waits_for_its_group_and_both_groups_ship_in_one_file(visit):
    page = visit()
    upload_job(page, job("shop", groups=("web", "api")))
    upload(page, "Metrics", load(800))
    describe_signal(page, "total", 100)
    press(page, "Use these metrics")
    page.reload()
    expect(headline(page)).to_contain_text("Answer the question about shop.nomad")
    page.get_by_test_id("stRadio").get_by_text("api", exact=True).click()
    press(page, "Read with these answers")
    expect(headline(page)).to_contain_text("api")
    assert counts(page) == {10}
    type_into(page, "max", 32)
    choose(page, "Service", "web")
    type_into(page, "max", 31)
    choose(page, "Service", "api")
    expect(field(page, "max")).to_have_value("32")
    go_to(page, "Export")
    expect(headline(page)).to_contain_text("2 changes to api, web")
    shipped = read_policies(PolicySource(file_name="", content=downloaded(page, "export-file")))
    assert [policy.max for policy in shipped] == [31, 32]


def test_a_link_waits_for_its_files_and_is_not_applied_to_another_job(visit):
    sender = visit()
    upload_job(sender, job("shop"))
    replay_on(sender, load(800))
    type_into(sender, "max", 33)
    link = link_from(sender)

    page = visit()
    arrive(page, link)
    expect(page.get_by_text("applied once that policy is loaded")).to_be_visible()
    upload_job(page, job("blog"))
    page.reload()
    expect(page.get_by_text("for another job's web")).to_be_visible()
    expect(field(page, "max")).to_have_value("20")
    upload_job(page, job("shop"))
    replay_on(page, load(800))
    expect(field(page, "max")).to_have_value("33")
    expect(last_change(page)).to_contain_text("Open a link")


def test_a_search_goes_on_through_a_reload(visit):
    page = visit("tune")
    page.get_by_test_id("stSidebar").get_by_text("Search", exact=True).click()
    type_into(page, "Candidates", 1_000_000)
    page.get_by_role("button", name="Find the best policy").click()
    expect(page.get_by_text("Tried")).to_be_visible(timeout=120_000)
    page.reload()
    page.get_by_role("button", name="Stop and keep").click()
    expect(page.get_by_text("when the search was stopped")).to_be_visible(timeout=120_000)
    press(page, "Undo")
    expect(page.get_by_text("when the search was stopped")).to_be_visible()


def test_a_search_keeps_the_max_that_was_raised_on_replay(visit):
    page = visit()
    type_into(page, "max", 120)
    go_to(page, "Tune")
    expect(page.get_by_text("It starts from your max = 120")).to_be_visible()
    page.get_by_test_id("stSidebar").get_by_text("Search", exact=True).click()
    type_into(page, "Candidates", 300)
    page.get_by_role("button", name="Find the best policy").click()
    page.get_by_role("button", name="Export").first.click()
    expect(headline(page)).to_contain_text("Ship storefront.nomad")
    shipped = PolicySource(file_name="", content=downloaded(page, "export-file"))
    assert read_policy(shipped).max == 120


def test_a_variable_file_is_read_and_can_be_undone(visit):
    page = visit()
    source = job("shop", target="var.target")
    content = b'variable "target" {\n  default = 100\n}\n' + source.content
    upload_job(page, source.replace(content=content))
    unfold(page, "Variables and agent defaults")
    upload(page, "Variable files", ("prod.hcl", "target = 50\n"))
    press(page, "Read shop.nomad with these")
    expect(field(page, "target, exactly")).to_have_value("50")
    press(page, "Undo")
    expect(field(page, "target, exactly")).to_have_value("100")


def test_the_chosen_service_shows_on_every_page(visit):
    page = visit()
    choose(page, "Service", "search")
    for name in ("Export", "Workspace", "Data", "Tune", "Impact", "Replay"):
        go_to(page, name)
        expect(page.get_by_role("combobox", name="Service")).to_have_value("search")


def test_what_was_typed_survives_a_click_on_another_page(visit):
    page = visit("impact")
    field(page, "Traffic, times the recording").fill("2")
    go_to(page, "Tiers")
    expect(last_change(page)).to_contain_text("traffic from 1 to 2")
    field(page, "Guarantee, exactly").fill("80")
    go_to(page, "SLA")
    expect(last_change(page)).to_contain_text("to 80")
