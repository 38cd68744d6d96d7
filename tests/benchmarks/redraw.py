"""Time from a key press to a redrawn chart, against the least that Streamlit can do."""

import statistics
import sys
from pathlib import Path

from tests.benchmarks.harness import sized
from tests.browser import driver

FLOOR_APP = Path(__file__).parent / "baselines" / "floor_app.py"
WARM_UPS, PRESSES = sized((3, 15), tiny=(0, 1))

WATCH = """selector => {
    const drawn = () => {
        const plot = document.querySelector(selector);
        if (!plot?._fullLayout || !plot.querySelector(".main-svg .trace, .main-svg image")) return;
        return plot.data;
    };
    const before = drawn();
    window.redraw = new Promise(resolve => {
        document.addEventListener("keydown", () => {
            const start = performance.now();
            const poll = () => {
                const now = drawn();
                if (now && now !== before) resolve(performance.now() - start);
                else if (performance.now() - start > 30000) resolve(null);
                else setTimeout(poll, 2);
            };
            poll();
        }, {once: true, capture: true});
    });
}"""


def redraw_ms(page, control, chart_key, key="ArrowLeft"):
    """The median time from a key on a control to new data in the chart.

    A slider steps on ArrowLeft, and a number field on ArrowDown.
    """
    control.focus()
    return edit_ms(page, lambda _: None, chart_key, key)


def edit_ms(page, prepare, chart_key, key="Enter"):
    """The same, where `prepare(press)` types a value before each press."""
    times = []
    for press in range(WARM_UPS + PRESSES):
        # Always to a new value, so that no result comes from a cache.
        prepare(press)
        page.evaluate(WATCH, f".st-key-{chart_key} .js-plotly-plot")
        page.keyboard.press(key)
        times.append(page.evaluate("window.redraw"))
        assert times[-1] is not None, f"press {press} did not change the chart"
        driver.settle(page)
    return statistics.median(times[WARM_UPS:])


def floor_ms(browser):
    port = driver.free_port()
    command = [sys.executable, "-m", "streamlit", "run", FLOOR_APP, f"--server.port={port}"]
    # From the project's root, so that the floor runs with the dashboard's own server settings.
    with driver.running(command, port, cwd=Path(__file__).parents[2]) as (url, _):
        page = driver.open_page(browser, url)
        floor = redraw_ms(page, page.get_by_role("slider"), "chart")
        page.context.close()
        return floor
