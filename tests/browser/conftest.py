"""A real browser on the real server. A test fails on any uncaught exception or content-policy violation."""

import os
import shutil
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import Server, write_csv

PATIENCE_MS = int(os.environ.get("TUTELAGE_TEST_PATIENCE_MS", "90000"))
TOPICS = ["invoice charged twice", "app crashes on start", "cannot reset my password"]
THREE_QUESTIONS = ["topic=choice:billing,bug,account", "tags=multi:urgent,legal,vip", "score=rating:0..5"]
AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")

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


def invented_texts(count):
    return [f"{TOPICS[number % 3]}, case {number}" for number in range(count)]


class Tab:
    """One tab of the labelling page, as a person uses it."""

    def __init__(self, page):
        self.page = page
        self.card = page.locator("#card")
        self.text = page.locator("#text")
        self.state = page.locator("#saved")
        self.notices = page.locator("#notices")
        self.message = page.locator("#message")
        self.view = page.locator("#view")
        self.results = page.locator(".results li")
        self.chosen = page.locator(".option.chosen")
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

    def press_quickly(self, *keys):
        """The keys carry times 50 ms apart, so they come in quick succession on a busy machine too."""
        session, start = self.page.context.new_cdp_session(self.page), time.time()
        for at, key in enumerate(keys):
            event = {"key": key, "timestamp": start + at * 0.05}
            session.send("Input.dispatchKeyEvent", event | {"type": "keyDown", "text": key.replace("Enter", "\r")})
            session.send("Input.dispatchKeyEvent", event | {"type": "keyUp"})
        session.detach()

    def go(self, view):
        self.page.get_by_role("link", name=view, exact=True).click()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def reopen(self, text_id):
        self.page.locator(f"#recent [data-text-id='{text_id}']").click()
        self.expect_text(text_id)

    def posts_to(self, route):
        """A list that gains the body of every later request to that route."""
        bodies = []
        self.page.on("request", lambda sent: sent.url.endswith(f"/api/{route}") and bodies.append(sent.post_data_json))
        return bodies

    def check_accessibility(self):
        """No serious finding of axe-core in either theme, and no element made from a user's markup."""
        self.page.evaluate(AXE)
        for theme in ("dark", "light"):
            self.page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
            findings = self.page.evaluate("axe.run({preload: false})")["violations"]
            serious = [finding for finding in findings if finding["impact"] in ("serious", "critical")]
            assert [(finding["id"], finding["nodes"][0]["html"][:150]) for finding in serious] == []
        assert self.page.locator("img[src=x]").count() == 0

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
    """Opens a link in a new tab. The tabs of one `profile` share their storage."""
    contexts, faults = {}, []

    def note_console(message):
        # The browser logs every failed request, and some tests make requests fail.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def open_tab(link, profile="owner"):
        if profile not in contexts:
            contexts[profile] = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
            contexts[profile].set_default_timeout(PATIENCE_MS)
            contexts[profile].on("console", note_console)
            contexts[profile].on("weberror", lambda error: faults.append(error.error.stack))
        page = contexts[profile].new_page()
        page.goto(link)
        return Tab(page)

    yield open_tab
    for context in contexts.values():
        context.close()
    assert not faults


@pytest.fixture
def texts_file(tmp_path):
    """Writes a CSV file of the given texts, or of that many invented ones."""

    def texts_file(texts=40, name="tickets", **columns):
        texts = invented_texts(texts) if isinstance(texts, int) else texts
        return write_csv(tmp_path / f"{name}.csv", ["text", *columns], [[text, *columns.values()] for text in texts])

    return texts_file


@pytest.fixture(scope="session")
def shared_servers(tmp_path_factory):
    """Gives the running server for some arguments, since starting one takes longer than most tests."""
    servers = {}

    def shared_server(*arguments):
        if arguments not in servers:
            folder = tmp_path_factory.mktemp("shared")
            file = write_csv(
                folder / "tickets.csv", ["text", "channel"], [[text, "web"] for text in invented_texts(60)]
            )
            servers[arguments] = Server(file, arguments, folder / "server.log")
            servers[arguments].start()
        server = servers[arguments]
        while server.api.post("/api/undo", json={}).raise_for_status().json()["text"]:
            pass
        return server

    yield shared_server
    for server in servers.values():
        server.kill()
        server.api.close()


@pytest.fixture
def one_question(shared_servers):
    """A server with 60 unanswered texts and three labels. A test may answer them, but must change nothing else."""
    return shared_servers("--labels", "billing,bug,account")


@pytest.fixture
def three_questions(shared_servers):
    """Like `one_question`, with a choice `topic`, a multi-label question `tags` and a rating `score`."""
    return shared_servers(*(part for spec in THREE_QUESTIONS for part in ("--question", spec)))


@pytest.fixture
def stored():
    """Reads what a server holds: text id to its answers, in the order in which they were last changed."""

    def stored(server, key="answers"):
        texts = server.api.get("/api/recent", params={"count": 100}).json()["texts"]
        return {text["id"]: text[key] for text in reversed(texts)}

    return stored
