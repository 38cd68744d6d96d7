import statistics
import tempfile
from pathlib import Path

from core.formats.policies.nomad.write import write_standalone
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
    upload(page, "Policy, job file or manifest", ("policy.hcl", write_standalone(policy)))
    upload_metrics(page, series, folder)
    replay_page.describe_signal(page, "total", 100)
    replay_page.start_replay(page)
    return page


def slider_ratios(seed, moment):
    figures = {}
    with driver.chromium() as browser, tempfile.TemporaryDirectory() as name:
        for size, step_s in traffic.STEPS_S.items():
            with driver.dashboard() as url:
                page = open_replay_of(browser, url, traffic.demand(seed, step_s), Path(name))
                ratios = []
                # In rounds, so that a slow spell of the machine meets both sides.
                for target in sized((100, 80, 60), tiny=(80,)):
                    type_into(page, "target, exactly", target)
                    times = redraw_times(page, replay_page.target_slider(page), "replay-chart")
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
