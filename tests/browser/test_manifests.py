"""From a manifest and a Prometheus export to a tuned manifest."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from core.formats.policies import read_policy
from core.scaling.policy import PolicySource
from tests.benchmarks import traffic
from tests.browser.driver import chart_data
from tests.browser.replay_page import describe_signal, start_replay
from tests.browser.steps import downloaded, go_to, headline, last_change, press, upload
from tests.browser.test_tune_page import set_candidates, start, wait_for_result

BOX = "Policy, job file or manifest"
HPA = """\
# Owned by the shop team.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2   # one in each zone
  maxReplicas: 200
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 30}
"""
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  template:
    spec:
      containers:
      - {name: app, resources: {requests: {cpu: 250m}}}
"""


def export_of_cores():
    load = traffic.demand(0, 60, days=9)
    cores = np.round(load.values / 400, 3)
    values = [[time, str(value)] for time, value in zip(load.times.tolist(), cores, strict=True)]
    result = [{"metric": {"__name__": "web:cpu_usage_seconds:rate2m"}, "values": values}]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def peak_demand(page):
    demand = next(t for t in chart_data(page, "replay-chart") if t["name"] == "Demand")
    return max(demand["y"])


def test_a_manifest_and_an_export_become_a_tuned_manifest(visit):
    page = visit(height=1400)
    upload(page, BOX, ("hpa.yaml", HPA))
    upload(page, "Metrics", ("cpu.json", export_of_cores()))
    describe_signal(page, "total", 100)
    expect(page.get_by_text("Capacity of one pod, in % of request")).to_be_visible()
    expect(page.get_by_text("The conversion needs one pod's cpu request")).to_be_visible()
    page.get_by_role("textbox", name="One pod's CPU request").fill("500m")
    press(page, "Read hpa.yaml with these")
    expect(page.get_by_text("From cores to percent of a request of 500m").first).to_be_visible()
    start_replay(page)
    guessed = peak_demand(page)

    upload(page, BOX, ("deployment.yaml", DEPLOYMENT))
    expect(last_change(page)).to_contain_text("added the file “deployment.yaml”")
    page.get_by_text("Requests, partitions and the cluster's flags").click()
    page.get_by_role("textbox", name="One pod's CPU request").fill("")
    press(page, "Read hpa.yaml with these")
    assert peak_demand(page) == pytest.approx(2 * guessed), "the workload's request is half of that"
    assert "Starting" in [trace["name"] for trace in chart_data(page, "replay-chart")]

    go_to(page, "Tune")
    set_candidates(page, 1000)
    start(page)
    wait_for_result(page)
    press(page, "Open in Replay")
    expect(headline(page)).to_contain_text("The candidate costs")
    go_to(page, "Export")
    expect(page.get_by_text("kubectl apply -f hpa.yaml")).to_be_visible()
    shipped = downloaded(page, "export-file")
    assert shipped.startswith(HPA[: HPA.index("  minReplicas")].encode())
    assert b"   # one in each zone\n" in shipped
    assert read_policy(PolicySource(file_name="hpa.yaml", content=shipped)).checks[0].target > 30
    assert b"averageUtilization" in downloaded(page, "export-patch")
