"""A real browser on the real server. A test fails on any uncaught exception or content-policy violation."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 30_000
TOPICS = ["invoice charged twice", "app crashes on start", "cannot reset my password"]

expect.set_options(timeout=PATIENCE_MS)


def find_browser(playwright):
    if chosen := os.environ.get("TUTELAGE_TEST_BROWSER"):
        return shutil.which(chosen) or chosen
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if found := shutil.which(name):
            return found
    bundled = Path(playwright.chromium.executable_path)
    if not bundled.exists():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not bundled.exists():
        pytest.fail("No browser found: install Chromium, or set TUTELAGE_TEST_BROWSER to one.")
    return str(bundled)


class Tab:
    """One tab of the labelling page, as a person uses it."""

    def __init__(self, page):
        self.page = page
        self.card = page.locator("#card")
        self.text = page.locator("#text")
        self.state = page.locator("#saved")
        self.notices = page.locator("#notices")
        self.active = page.locator(".question[aria-current=true] h2")

    def text_id(self):
        expect(self.card).to_be_visible()
        return int(self.card.get_attribute("data-text-id"))

    def press(self, *keys):
        """Presses keys, and returns the id of the text that was on screen before."""
        before = self.text_id()
        for key in keys:
            self.page.keyboard.press(key)
        return before

    def option(self, name):
        return self.page.locator(".option").filter(has=self.page.get_by_text(name, exact=True))

    def expect_text(self, text_id):
        expect(self.card).to_have_attribute("data-text-id", str(text_id))

    def expect_saved(self):
        expect(self.state).to_have_text("Saved")

    def hold(self, pattern):
        """Keeps matching requests from the server, and returns a function that lets them and later ones through."""
        held = []
        holding = True

        def release():
            nonlocal holding
            holding = False
            for route in held:
                route.continue_()

        self.page.route(pattern, lambda route: held.append(route) if holding else route.continue_())
        return release


# Playwright keeps an event loop running in this thread, so it must stop before other folders' tests start.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_browser(playwright), args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@pytest.fixture
def open_tab(browser):
    """Opens a link in a new tab. All tabs of one test share their storage."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def note_console(message):
        # The browser logs every failed request, and some tests make requests fail.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    context.on("console", note_console)
    context.on("weberror", lambda error: faults.append(error.error.stack))

    def open_tab(link):
        page = context.new_page()
        page.goto(link)
        return Tab(page)

    yield open_tab
    context.close()
    assert not faults


@pytest.fixture
def texts_file(tmp_path):
    """Writes a CSV file of the given texts, or of that many invented ones."""

    def texts_file(texts=40, name="tickets", **columns):
        if isinstance(texts, int):
            texts = [f"{TOPICS[number % 3]}, case {number}" for number in range(texts)]
        path = tmp_path / f"{name}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text", *columns], *([text, *columns.values()] for text in texts)])
        return path

    return texts_file


@pytest.fixture
def stored():
    """Reads what a server holds: text id to its answers, in the order in which they were last changed."""

    def stored(server, key="answers"):
        texts = server.api.get("/api/recent", params={"count": 100}).json()["texts"]
        return {text["id"]: text[key] for text in reversed(texts)}

    return stored
