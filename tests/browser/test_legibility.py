"""Text in or on the primary colour can be read, and the report's charts fit a phone."""

import pytest

from tests.browser.steps import open_tab
from tests.reports import report_of, tuned_sample

LEAST_CONTRAST = 4.5
CONTRAST = """element => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const paint = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(part =>
            part <= 10 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const layers = [];
    for (let layer = element; layer; layer = layer.parentElement) layers.unshift(layer);
    const behind = layers.map(layer => paint(getComputedStyle(layer).backgroundColor)).at(-1);
    const text = paint(getComputedStyle(element).color);
    return Math.max(text / behind, behind / text);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_primary_colour_has_contrast_behind_text_and_as_text(visit, scheme):
    page = visit("tune", scheme=scheme)
    page.add_style_tag(content="* { transition: none !important; }")
    button = page.get_by_test_id("stBaseButton-primary").first
    label = button.locator("p")
    contrasts = {"at rest": label.evaluate(CONTRAST)}
    button.hover()
    contrasts["under the pointer"] = label.evaluate(CONTRAST)
    page.mouse.down()
    contrasts["pressed"] = label.evaluate(CONTRAST)

    page = visit("data", scheme=scheme)
    open_tab(page, "Policy")
    contrasts["as text"] = page.get_by_role("tab", selected=True).locator("p").evaluate(CONTRAST)

    tag = visit("cluster", scheme=scheme).locator("[data-tag] span").first
    contrasts["in a tag"] = tag.evaluate(CONTRAST)
    assert min(contrasts.values()) >= LEAST_CONTRAST, contrasts


def test_the_reports_charts_are_whole_on_a_phone_and_full_size_on_paper(browser, tmp_path):
    (path := tmp_path / "report.html").write_text(report_of(tuned_sample()), "utf-8")
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.goto(path.as_uri())
    widths = "all => [...new Set(all.map(chart => chart.querySelector('svg').clientWidth))]"
    assert page.locator(".chart").evaluate_all(widths) == [328]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".chart").evaluate_all(widths) == [840]
    page.close()
