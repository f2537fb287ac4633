"""Chromium, on a real `flyexpress serve --demo` with its worker and its Postgres."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.sites import served

WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 375, "height": 700}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    """Closed with this package: while Playwright's event loop runs, Django refuses database calls."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs Chromium, and there is none on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    with served(tmp_path_factory.mktemp("home"), demo=True) as running:
        yield running


def _is_broken(reply):
    needed = reply.request.resource_type in ("image", "script", "stylesheet") and "favicon" not in reply.url
    return reply.status >= (400 if needed else 500)


@pytest.fixture
def new_page(browser):
    """Opens pages, each in a browser of its own. A script's error or a missing resource fails the test."""
    contexts, errors = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(base_url=url, viewport=WIDE, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("response", lambda reply: _is_broken(reply) and errors.append(f"{reply.status} {reply.url}"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(site, new_page):
    return new_page(site.url)


@pytest.fixture(scope="package")
def curator_cookies(site, browser):
    with browser.new_context() as context:
        context.new_page().goto(site.link)
        return context.storage_state()


@pytest.fixture
def curator_page(site, new_page, curator_cookies):
    return new_page(site.url, storage_state=curator_cookies)


@pytest.fixture(scope="package")
def check_page():
    """Checks a page with axe, narrow and dark, then wide and light. It must never scroll sideways."""

    def check(page):
        for size, scheme in ((NARROW, "dark"), (WIDE, "light")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
            assert found.violations_count == 0, found.generate_report()

    return check
