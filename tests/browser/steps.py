"""What a user does on any page."""

from tests.browser.driver import settle


def headline(page):
    return page.get_by_test_id("stMain").locator("h2").first


def go_to(page, name):
    page.get_by_test_id("stTopNavLink").filter(has_text=name, visible=True).click()
    page.get_by_test_id("stMain").locator("p", has_text=f"{name} ·").first.wait_for()
    settle(page)


def press(place, name):
    place.get_by_role("button", name=name).filter(visible=True).first.click()
    settle(getattr(place, "page", place))


def open_tab(page, name):
    page.get_by_role("tab", name=name).first.click()
    settle(page)


def unfold(page, label):
    """Open a fold, or shut an open one."""
    page.locator("summary", has_text=label).click()
    settle(page)


def last_change(page):
    return page.locator(".st-key-history")


def field(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator("input:not([type=range])"))


def type_into(page, label, value):
    field(page, label).fill(str(value))
    field(page, label).press("Enter")
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def upload(page, label, *files):
    """Send paths, or pairs of a name and its content, to the box with this label."""
    if not page.get_by_test_id("stFileUploader").count():
        unfold(page, "Use your own")
    box = page.get_by_test_id("stFileUploader").filter(has=page.get_by_text(label, exact=True))
    box.locator("input[type=file]").set_input_files([_payload(own) for own in files])
    page.wait_for_timeout(300)
    settle(page)


def _payload(file):
    if not isinstance(file, tuple):
        return file
    name, content = file
    buffer = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "text/plain", "buffer": buffer}


def downloaded(page, key):
    """The content that the button with this key hands over."""
    settle(page)
    with page.expect_download() as download:
        page.locator(f".st-key-{key} button:visible").first.click()
    return download.value.path().read_bytes()
