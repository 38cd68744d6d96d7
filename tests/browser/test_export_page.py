from playwright.sync_api import expect

from tests.browser.keyboard import button, keys
from tests.browser.steps import (
    downloaded,
    press,
    upload,
)
from tests.core.formats.policy_support import JOBS, group, job


def test_a_job_with_two_groups_and_a_variable_is_asked_about_and_handed_back(visit):
    text = job(group("api", "max = var.most"), group("worker"), top='variable "most" {}').encode()
    page = visit("export")
    upload(page, "Policy, job file or manifest", ("shop.nomad", text))
    page.get_by_role("radiogroup").get_by_text("api", exact=True).click()
    press(page, "Read with these answers")
    expect(page.get_by_text("has no default")).to_be_visible()
    page.get_by_test_id("stForm").get_by_role("textbox").fill("14")
    page.get_by_role("button", name="Read with these answers").click()
    expect(page.get_by_role("heading", name="shop.nomad")).to_be_visible()
    expect(page.get_by_text("Synthetic sample")).to_have_count(0)
    assert downloaded(page, "export-file") == text
    with page.expect_download() as download:
        keys(button(page, "Standalone policy"), "Enter")
    assert "max     = 14" in download.value.path().read_text()
    keys(page.get_by_role("tablist"), "End")
    expect(page.get_by_role("tabpanel", name="Whole file")).to_contain_text('variable "most"')

    upload(
        page,
        "Policy, job file or manifest",
        ("packed.nomad", (JOBS / "invalid-pack-template.nomad").read_bytes()),
    )
    expect(page.get_by_text("Render it first")).to_be_visible()
    assert downloaded(page, "export-file") == text
