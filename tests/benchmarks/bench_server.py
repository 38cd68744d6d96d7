"""The dashboard as a whole: start-up, every page, ten tabs at once, and a long session."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import traffic
from tests.benchmarks.bench_slider import open_replay_of, upload_metrics
from tests.benchmarks.harness import benchmark
from tests.benchmarks.redraw import FLOOR_APP, floor_ms, redraw_ms
from tests.browser import driver, replay_page
from tests.browser.steps import go_to, press, type_into

PAGES = ("", "tune", "cluster", "sla", "tiers", "impact", "data", "export", "workspace")
UPLOADS, MOVES_AN_UPLOAD = 30, 20


def floor_server():
    port = driver.free_port()
    command = [sys.executable, "-m", "streamlit", "run", FLOOR_APP, f"--server.port={port}"]
    return driver.running(command, port, cwd=Path(__file__).parents[2])


def seconds_to_open(browser, url):
    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    start = time.perf_counter()
    page.goto(driver.with_token(url))
    page.locator(".js-plotly-plot .trace").first.wait_for(
        state="attached", timeout=driver.TIMEOUT_MS
    )
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def seconds_to_first_chart(browser, server):
    start = time.perf_counter()
    with server as (url, _):
        return time.perf_counter() - start + seconds_to_open(browser, url)


@benchmark("start-up", "× the floor's time, from the command to the first chart")
def start_up(seed):
    with driver.chromium() as browser, tempfile.TemporaryDirectory() as folder:
        floor = min(seconds_to_first_chart(browser, floor_server()) for _ in range(3))
        env = {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        return {
            start: seconds_to_first_chart(browser, driver.serving(folder, env=env)) / floor
            for start in ("cold", "warm")
        }


@benchmark("pages", "× the floor's time, to the first chart")
def pages(seed):
    with driver.chromium() as browser:
        with floor_server() as (url, _):
            floor = min(seconds_to_open(browser, url) for _ in range(3))
        with driver.dashboard(*driver.SHARED) as url:
            return {
                page or "replay": min(seconds_to_open(browser, f"{url}/{page}") for _ in range(2))
                / floor
                for page in PAGES
                if page not in ("tune", "export", "workspace")  # These open without a chart.
            }


@benchmark("ten-tabs", "× the floor's time, for a slider")
def ten_tabs(seed):
    with driver.chromium() as browser, driver.dashboard(*driver.SHARED) as url:
        floor = floor_ms(browser)
        moving, tuning, *_ = [driver.open_page(browser, f"{url}/{page}") for page in (*PAGES, "")]
        slider = replay_page.target_slider(moving)
        idle = redraw_ms(moving, slider, "replay-chart")
        tuning.get_by_test_id("stSidebar").get_by_text("Search", exact=True).click()
        type_into(tuning, "Candidates", 1_000_000)
        tuning.get_by_role("button", name="Find the best policy").click()
        busy = redraw_ms(moving, slider, "replay-chart")
        assert tuning.get_by_role("button", name="Stop").first.is_visible(), "the search ended"
        return {"all idle": idle / floor, "one tuning": busy / floor}


def resident_mib(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) / 1024


@benchmark("long-session", "MiB of the server")
def long_session(seed):
    """An hour's work: a new month of 10-second samples every two minutes, and moves between."""
    figures = {}
    with driver.chromium() as browser, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with driver.serving(folder / "data") as (url, process):
            page = open_replay_of(browser, url, traffic.demand(seed, 10), folder)
            for turn in range(1, UPLOADS + 1):
                upload_metrics(page, traffic.demand(seed + turn, 10), folder)
                press(page, "Use it")
                go_to(page, "Data")
                press(page, "Remove series")
                go_to(page, "Replay")
                for _ in range(MOVES_AN_UPLOAD):
                    replay_page.target_slider(page).press("ArrowLeft" if turn % 2 else "ArrowRight")
                    page.wait_for_timeout(150)
                driver.settle(page)
                if turn % 10 == 0:
                    figures[f"{turn} uploads"] = resident_mib(process)
    return figures
