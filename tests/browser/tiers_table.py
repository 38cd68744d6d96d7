"""Type into the Tiers page's table, which is a canvas with no elements to find."""

ROW_PX = 35


def type_cores(page, row, cores):
    """Type into the Cores cell of a row, counted from 0. Enter then commits it."""
    grid = page.get_by_test_id("stDataFrame").first
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    spot = box["x"] + 20, box["y"] + ROW_PX * (row + 1.5)
    # The grid ignores a click on a cell that the pointer has not been seen over.
    page.mouse.move(*spot)
    page.wait_for_timeout(200)
    page.mouse.click(*spot, delay=50)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.wait_for_timeout(150)
        page.keyboard.press(key)
    page.locator(".gdg-input").fill(str(cores))
