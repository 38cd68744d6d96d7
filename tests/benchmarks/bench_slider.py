import statistics
import tempfile
from pathlib import Path

from core.controllers.kubernetes.metric import new_metric
from core.controllers.kubernetes.policy import KubernetesPolicy, ScaleTarget
from core.formats.policies import forms_of
from tests.benchmarks import traffic
from tests.benchmarks.harness import benchmark, sized
from tests.benchmarks.redraw import floor_times, redraw_times
from tests.browser import driver, replay_page
from tests.browser.steps import type_into, upload


def upload_metrics(page, series, folder):
    traffic.write_csv(series, folder / "load.csv")
    upload(page, "Metrics", folder / "load.csv")


def open_replay_of(browser, url, series, folder, policy=None):
    page, policy = driver.open_page(browser, url), policy or traffic.plain_policy()
    form = forms_of(policy)["standalone"]
    upload(page, "Policy, job file or manifest", (f"policy.{form.language}", form.write(policy)))
    upload_metrics(page, series, folder)
    replay_page.describe_signal(page, "total", 100)
    replay_page.start_replay(page)
    return page


def slider_ratios(seed, moment, steps_s=traffic.STEPS_S, policy=None, label="target"):
    figures = {}
    with driver.chromium() as browser, tempfile.TemporaryDirectory() as name:
        for size, step_s in steps_s.items():
            with driver.dashboard() as url:
                demand = traffic.demand(seed, step_s)
                page = open_replay_of(browser, url, demand, Path(name), policy)
                ratios = []
                # In rounds, so that a slow spell of the machine meets both sides.
                for target in sized((100, 80, 60), tiny=(80,)):
                    type_into(page, f"{label}, exactly", target)
                    slider = replay_page.target_slider(page, label)
                    times = redraw_times(page, slider, "replay-chart")
                    ratios.append(getattr(times, moment) / getattr(floor_times(browser), moment))
                page.context.close()
            figures[size] = statistics.median(ratios)
    return figures


@benchmark("slider", "× the floor's time, to the chart")
def slider(seed):
    return slider_ratios(seed, "chart_ms")


@benchmark("slider-settled", "× the floor's time, until the whole page is up to date")
def slider_settled(seed):
    return slider_ratios(seed, "settled_ms")


@benchmark("slider-hpa", "× the floor's time, to the chart")
def slider_hpa(seed):
    cpu = new_metric("cpu", is_trigger=False).replace(target=70)
    hpa = KubernetesPolicy(
        name="web", target=ScaleTarget(name="web"), min=1, max=100, checks=(cpu,)
    )
    return slider_ratios(seed, "chart_ms", {"15s": 15}, hpa, "averageUtilization")
