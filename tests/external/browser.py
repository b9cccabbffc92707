"""Headless Chromium, for the tests of the review site."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import need


@pytest.fixture
def browser():
    need("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any error in it or any request to another host."""
    errors = []

    def visit(address, **options):
        page = browser.new_context(**options).new_page()
        page.on(
            "request",
            lambda request: (
                request.url.startswith(address[: 16 if address[0] == "h" else 5]) or errors.append(request.url)
            ),
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or errors.append(message.text))
        page.goto(address)
        return page

    yield visit
    assert not errors


def view(page):
    """The map's zoom and centre, once it is drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return float(page.get_attribute("canvas", "data-zoom")), page.get_attribute("canvas", "data-centre")


def picture(page):
    view(page)
    return page.evaluate("document.querySelector('canvas').toDataURL()")
