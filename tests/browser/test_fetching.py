"""The Data page's fetch tabs: each fetch is one change, and says where its data came from."""

import httpx
from playwright.sync_api import expect

from tests import servers
from tests.browser import driver
from tests.browser.steps import open_tab, press


def mimir(request):
    if "X-Scope-OrgID" not in request.headers:
        return 401, b"no org id", {}
    values = [[servers.SERIES_START + 60 * minute, str(minute % 7)] for minute in range(100)]
    result = [{"metric": {"__name__": "up"}, "values": values}]
    return 200, {"data": {"result": result}, "warnings": ["store 3 did not answer"]}, {}


def test_a_tenants_metrics_are_one_change_with_the_servers_warning(visit):
    with (
        servers.scripted(mimir) as (address, requests),
        driver.dashboard(env={"PROMETHEUS_URL": f"{address}?extra_label=env=prod"}) as url,
    ):
        page = visit("data", on=url)
        open_tab(page, "Fetch from Prometheus")
        page.get_by_role("textbox", name="Query").fill("up")
        press(page, "Fetch")
        expect(page.get_by_text("wants a tenant")).not_to_contain_text("--")
        page.get_by_role("textbox", name="Tenant").fill("team-a")
        press(page, "Fetch")
        expect(page.get_by_text("tenant team-a, with extra_label")).to_be_visible()
        expect(page.get_by_text("store 3 did not answer").first).to_be_visible()
        press(page, "Undo")
        expect(page.get_by_text("Only synthetic sample data is loaded")).to_be_visible()
    assert requests[-1].headers["X-Scope-OrgID"] == "team-a"
    assert httpx.URL(requests[-1].path).params["extra_label"] == "env=prod"


def test_a_cluster_and_a_policy_are_a_change_each(visit):
    with servers.busy_nomad() as agent, driver.dashboard(env=agent.environment) as url:
        page = visit("data", on=url)
        open_tab(page, "Fetch from Nomad")
        press(page, "Fetch")
        expect(page.get_by_text("Fetch Nomad’s cluster")).to_be_visible()
        press(page, "Use this policy")
        expect(page.get_by_text("Load default.web.app.json")).to_be_visible()
        press(page, "Undo")
        expect(page.get_by_role("button", name="Use this policy")).to_be_enabled()
        press(page, "Undo")
        expect(page.get_by_text("Only synthetic sample data is loaded")).to_be_visible()
