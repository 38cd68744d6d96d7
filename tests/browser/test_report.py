import base64
import re
import subprocess
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from tests.browser import driver
from tests.browser.steps import downloaded, type_into, upload
from tests.browser.test_history import link_from
from tests.core.impact import cases
from tests.reports import report_of, text_of, tuned_sample
from tests.support import require_tool
from tests.workspaces import SECRET, changed, job_with_secret, members_of

MARGIN_PT = 14 / 25.4 * 72
NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<a href='x'><b>bold</b></a>",
    "**bold** [link](x) {{7*7}}",
    "=SUM(A1:A9)&amp;",
]


@pytest.fixture
def show(browser, tmp_path):
    """Open a report with every request blocked. Any request, error or dialog fails the test."""
    context, faults, path = browser.new_context(offline=True), [], tmp_path / "report.html"
    page = context.new_page()
    context.route(lambda url: url != path.as_uri(), lambda route: route.abort())
    page.on("request", lambda own: own.url == path.as_uri() or faults.append(own.url))
    page.on("console", lambda own: own.type != "error" or faults.append(own.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda own: faults.append(own))

    def opened(workspace):
        path.write_text(report_of(workspace), "utf-8")
        page.goto(path.as_uri())
        for chart in page.locator(".chart").all():
            expect(chart.locator(".scatterlayer .js-line").first).to_be_attached()
        assert faults == []
        return page

    yield opened
    context.close()


def test_the_report_draws_offline_and_its_policy_allows_nothing_more(show):
    page = show(tuned_sample())
    assert page.locator(".chart").count() >= 3
    sections = page.locator("section").evaluate_all("all => all.map(own => own.id)")
    assert sections == [
        "decision",
        "changes",
        "charts",
        "evidence",
        "impact",
        "edit",
        "assumptions",
    ]
    refused = page.evaluate(
        """() => new Promise(resolve => {
            addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
            fetch("data:,").catch(() => {});
        })"""
    )
    assert refused == "connect-src"


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_in_print_the_decision_is_one_page_and_no_chart_is_cut(show, paper, tmp_path):
    page = show(tuned_sample())
    page.pdf(path=tmp_path / "report.pdf", format=paper)
    command = [require_tool("pdftotext"), "-bbox", tmp_path / "report.pdf", "-"]
    sheets = subprocess.check_output(command, text=True).split("<page ")[1:]
    texts = [text_of("<" + sheet) for sheet in sheets]
    assert "What it risks" in texts[0]
    assert "Demand Today Proposed" in texts[0]
    assert texts[1].startswith("Appendix")
    # A legend is a chart's first line and the time axis its last, so they must share a sheet.
    legends = [len(re.findall(r"Demand Today|Demand Current|Current asks", text)) for text in texts]
    assert legends == [text.count("Time (UTC)") for text in texts]
    assert sum(legends) == page.locator(".chart").count()

    width_px = (float(re.match(r'width="([\d.]+)', sheets[0])[1]) - 2 * MARGIN_PT) * 96 / 72
    page.set_viewport_size({"width": int(width_px), "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == int(width_px)


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(show, name):
    job = cases.POLICY.replace("NAME", name).replace('"load"', f'"{name}"')
    source = PolicySource(file_name=name, content=job.encode())
    service, policy = cases.service(), read_policy(source)
    (signal,) = service.workload.signals
    signal = signal.replace(series=signal.series.replace(name=name, unit=name))
    service = service.replace(source=source, current=policy, candidate=policy, job="web")
    held = cases.workspace(
        service.replace(workload=service.workload.replace(signals=(signal,))),
        allocations=cases.ALLOCATIONS.replace("shop", name),
        tiers=cases.tiers(cases.TIERS.replace("shop", name)),
    )
    page = show(changed(held, {"min": "2", f"check.{name}.query": name}))
    assert name in page.title()
    for place in ("header", "h1", ".settings", "#impact", "pre", "code", "#assumptions"):
        expect(page.locator(place).first).to_contain_text(name)
    expect(page.locator("#charts .ytitle").first).to_contain_text(name[:13])
    assert page.locator("a, img").count() == 0


def test_a_secret_in_env_reaches_no_url_report_or_workspace(visit):
    page, urls = visit("export"), []
    page.on("request", lambda own: urls.append(own.url))
    page.on("framenavigated", lambda own: urls.append(own.url))
    upload(page, "Policy, job file or manifest", ("shop.nomad", job_with_secret()))
    expect(page.get_by_role("heading", name="shop.nomad")).to_be_visible()
    page.get_by_role("link", name="Replay").click()
    driver.settle(page)
    type_into(page, "target, exactly", 70)
    urls.append(link_from(page))

    page.get_by_role("link", name="Export").click()
    assert SECRET.encode() in downloaded(page, "export-file")
    report = downloaded(page, "export-report").decode()
    page.get_by_role("link", name="Workspace").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download workspace").click()
    members = members_of(download.value.path().read_bytes())
    encoded = re.findall(rb'"\$bytes": "(.*?)"', members["workspace.json"])
    files = b"".join(map(base64.b64decode, encoded))

    assert "+ target = 70" in text_of(report)
    assert b"scaling {" in files
    assert any("target=70" in url for url in urls)
    assert SECRET not in report + unquote(" ".join(urls))
    assert SECRET.encode() not in files + b"".join(members.values())
