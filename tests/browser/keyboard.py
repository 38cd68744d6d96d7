"""Use a page with no pointer."""

from tests.browser.driver import settle

_MOST_STOPS = 150


def tab_to(control):
    """Press Tab until the focus is on this control, or in it."""
    control.wait_for(state="attached")
    for _ in range(_MOST_STOPS):
        if control.evaluate("own => own.contains(document.activeElement)"):
            return
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")


def keys(control, *presses):
    tab_to(control)
    for key in presses:
        control.page.keyboard.press(key)
    settle(control.page)


def button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).first
