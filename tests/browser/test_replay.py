from playwright.sync_api import expect

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from tests.browser.driver import chart_data, settle
from tests.browser.replay_page import describe_signal, start_replay, target_slider
from tests.browser.steps import (
    choose,
    headline,
    last_change,
    open_tab,
    press,
    type_into,
    unfold,
    upload,
)
from tests.support import public_data


def counts(page, name):
    return next(trace["y"] for trace in chart_data(page, "replay-chart") if trace["name"] == name)


def test_upload_a_file_move_the_target_and_see_the_counts_change(visit, tmp_path):
    rows = [f"2026-05-01 {hour:02}:00,1100" for hour in range(24)]
    (tmp_path / "load.csv").write_text("\n".join(["time,requests", *rows]))
    page = visit()
    expect(page.get_by_text("Synthetic sample data")).to_be_visible()
    upload(page, "Metrics", tmp_path / "load.csv")
    describe_signal(page, "total", 100)
    start_replay(page)
    assert set(counts(page, "Current")) == {20}

    lines = page.locator(".st-key-replay-chart .scatterlayer .js-line")
    drawn = lines.count()
    target_slider(page).press("End")
    settle(page)
    assert lines.count() > drawn
    assert set(counts(page, "Candidate")) == {10}
    assert set(counts(page, "Current")) == {20}
    expect(headline(page)).to_contain_text("costs 50% less")
    expect(last_change(page)).to_contain_text("target from 55 to 110")

    (tmp_path / "bad.csv").write_text("time,requests\n2026-05-01 00:00,5\n2026-05-01 01:00,lots\n")
    upload(page, "Metrics", tmp_path / "bad.csv")
    expect(page.get_by_test_id("stAlert").filter(has_text="line 3")).to_contain_text("bad.csv")
    assert set(counts(page, "Candidate")) == {10}


def test_a_link_sets_the_controls_and_the_download_follows_them(visit):
    page = visit("?service=search&check.cpu.target=70&cooldown=4m&startup=2m")
    expect(page.get_by_label("target, exactly")).to_have_value("70")
    target_slider(page).press("ArrowRight")
    settle(page)
    expect(page.get_by_label("target, exactly")).to_have_value("71")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    policy = read_policy(PolicySource(file_name="", content=download.value.path().read_bytes()))
    assert (policy.checks[0].strategy.target, policy.cooldown_s) == (71, 240)
    assert policy.enabled
    assert dict(policy.target.config)["Job"] == "search"


def test_a_refused_value_is_explained_and_undone(visit):
    page = visit()
    type_into(page, "cooldown", "soon")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("is not a duration")
    cooldown = page.get_by_role("textbox", name="cooldown", exact=True)
    expect(cooldown).to_have_value("10m")
    type_into(page, "cooldown", "90s")
    expect(cooldown).to_have_value("1m30s")
    expect(cooldown).to_be_focused()
    type_into(page, "min", 99)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("min (99) is above max (80)")


def test_a_policy_that_cannot_be_written_says_why_and_offers_no_download(visit):
    page = visit("?service=search&check.surge.query_window=instant")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Set within_bounds_trigger = 1")
    expect(page.get_by_role("button", name="Download").first).to_be_disabled()


def test_checks_can_be_added_changed_and_removed(visit):
    page = visit()
    unfold(page, "Strategy, query, more checks")
    press(page, "Add a check")
    choose(page, "strategy", "fixed-value")
    type_into(page, "value", 70)
    assert counts(page, "Candidate")[-1] == 70
    press(page, "Remove")
    expect(headline(page)).to_contain_text("storefront is overloaded")


def test_dragging_across_the_chart_brings_back_detail_in_utc(browser, server):
    page = browser.new_page(timezone_id="Asia/Tokyo", viewport={"width": 1440, "height": 1000})
    page.goto(server)
    plot = page.locator(".st-key-replay-chart .js-plotly-plot")
    plot.wait_for(timeout=120_000)
    settle(page)
    first_drawn = "plot => [plot.calcdata[0][0].x, plot._fullLayout.xaxis.range[0]]"
    first_ms, axis_start = plot.evaluate(first_drawn)
    assert axis_start.startswith("2026-03-02")
    assert 0 <= first_ms / 1000 - 1_772_409_600 < 3600
    for _ in range(2):
        area = plot.locator(".nsewdrag").first.bounding_box()
        page.mouse.move(area["x"] + 500, area["y"] + 50)
        page.mouse.down()
        page.mouse.move(area["x"] + 600, area["y"] + 55, steps=5)
        page.mouse.up()
        settle(page)
    assert plot.evaluate(first_drawn)[1].startswith("2026-03-1")
    assert plot.evaluate("plot => plot.calcdata[0][2].x - plot.calcdata[0][1].x") <= 60_000
    press(page, "Show all")
    assert plot.evaluate(first_drawn)[1].startswith("2026-03-02")
    page.close()


def test_why_the_actions_and_the_calculator(visit):
    page = visit()
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("By cause: max_scale_up")
    open_tab(page, "Why?")
    expect(main).to_contain_text("it can act again in")
    press(page, "Next action")
    expect(main).to_contain_text("Scaled from")
    open_tab(page, "Actions")
    expect(main).to_contain_text("762 of 762 actions")
    open_tab(page, "Calculator")
    type_into(page, "Metric", 22)
    expect(main).to_contain_text("Scales from 10 to 8")
    assert max(chart_data(page, "response-chart")[1]["y"]) == 12


def test_the_best_fitting_world_is_offered(visit):
    page = visit("?service=search")
    open_tab(page, "Can I trust this?")
    assert [trace["name"] for trace in chart_data(page, "recorded-chart")][1] == "Recorded"
    press(page, "Use these")
    expect(page.get_by_text("No other start-up time and lag fit better")).to_be_visible()
    expect(last_change(page)).to_contain_text("startup from")


def test_cpu_without_a_count_gets_asked_for_one(visit):
    page = visit()
    upload(page, "Metrics", public_data("traces/cpu_utilization_asg_misconfiguration.csv"))
    describe_signal(page, "per-instance", 80)
    expect(page.get_by_text("needs the count that was running")).to_be_visible()
    expect(page.get_by_text("nomad_nomad_job_summary_running")).to_be_visible()
    expect(page.get_by_role("button", name="Use these metrics")).to_be_disabled()
    page.get_by_text("No, the count never changed").click()
    type_into(page, "Instances that ran", 20)
    start_replay(page)
    expect(page.get_by_text("taken to have run on 20 instances")).to_be_visible()


def test_a_slider_moved_quickly_does_not_jump_back(visit):
    page = visit()
    for pause_ms in (20, 40, 60, 80, 100, 130, 160, 200, 250, 300) * 2:
        target_slider(page).press("ArrowRight")
        page.wait_for_timeout(pause_ms)
    settle(page)
    expect(page.get_by_label("target, exactly")).to_have_value("75")
    expect(last_change(page)).to_contain_text("to 75")
