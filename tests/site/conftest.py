"""Chromium, and the site that it reads: build/site, or the folder in $MARGINBOOK_SITE."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from marginbook.paths import ROOT

SITE = Path(os.environ.get("MARGINBOOK_SITE") or ROOT / "build" / "site").resolve()
BROWSERS = "chromium", "chromium-browser", "google-chrome"
FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
#: The width in pixels of each view. That of paper is A4's, less the margins.
WIDTHS = {"narrow": 390, "wide": 1280, "paper": 672}


class Reader:
    """A tab that notes script errors and requests off its site, and sends none of those.

    The site is a folder, or the address at which one is served.
    """

    def __init__(self, context, site):
        self.site = site.as_uri() if isinstance(site, Path) else site
        self.page, self.complaints = context.new_page(), []
        context.route(re.compile(f"^(?!{re.escape(self.site)}/)"), lambda route: route.abort())
        self.page.on("request", self._note_request)
        self.page.on("requestfailed", self._note_failure)
        self.page.on("pageerror", lambda error: self._note(f"script error: {error}"))
        self.page.on("console", self._note_message)

    def _note(self, complaint):
        self.complaints.append(complaint)

    def _note_request(self, request):
        if not request.url.startswith((f"{self.site}/", "data:")):
            self._note(f"request off the site: {request.url}")

    def _note_failure(self, request):
        if request.failure != "net::ERR_ABORTED":  # which only says that we have left its page
            self._note(f"not loaded: {request.url}")

    def _note_message(self, message):
        if message.type == "error":
            self._note(f"console error: {message.text}")

    def view(self, name):
        self.page.set_viewport_size({"width": WIDTHS[name], "height": 800})
        self.page.emulate_media(media="print" if name == "paper" else "screen")

    def open(self, name, view="narrow"):
        self.view(view)
        self.complaints.clear()
        self.page.goto(f"{self.site}/{name}")
        return self.page

    def faults(self, views=tuple(WIDTHS)):
        """All that is wrong with the open page, in each of these views."""
        found = []
        for name in views:
            self.view(name)
            faults = self.page.evaluate(FAULTS, {"onPaper": name == "paper"})
            found += [f"{name}: {fault}" for fault in faults]
        return self.complaints + found


def pytest_generate_tests(metafunc):
    if "page_name" in metafunc.fixturenames:
        pages = sorted(path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html"))
        metafunc.parametrize("page_name", [name for name in pages if name != "index.html"])


@pytest.fixture(scope="session")
def site():
    if not (SITE / "index.html").is_file():
        pytest.fail(f"There is no site in {SITE}: run `make site`.", pytrace=False)
    return SITE


@pytest.fixture(scope="session")
def browser():
    names = [named] if (named := os.environ.get("MARGINBOOK_CHROMIUM")) else BROWSERS
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.fail("Install Chromium, or give its path in MARGINBOOK_CHROMIUM.", pytrace=False)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu"],
            ignore_default_args=["--hide-scrollbars"],
        )


@pytest.fixture(scope="session")
def new_reader(browser):
    """Makes a `Reader` of a site. Keywords are those of playwright's ``new_context``."""
    with ExitStack() as stack:
        yield lambda site, **given: Reader(stack.enter_context(browser.new_context(**given)), site)


@pytest.fixture(scope="session")
def reader(new_reader, site):
    return new_reader(site)
