"""What a person waits in the page itself, which fetches ahead: from a key to the next text, laid out."""

import shutil
import time

from common import Server
from playwright.sync_api import sync_playwright

from tutelage.texts import normalise

_STOPWATCH = """() => {
  const card = document.querySelector("#card");
  let pressed = null, shown = card.dataset.textId;
  window.waits = [];
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  new MutationObserver(() => {
    if (pressed === null || card.hidden || ["", shown].includes(card.dataset.textId)) return;
    card.getBoundingClientRect();
    waits.push((performance.now() - pressed) / 1000);
    [pressed, shown] = [null, card.dataset.textId];
  }).observe(card, { attributes: true });
}"""


def answer_in_page(server: Server, truth: dict[str, str], answers: int, pause: float) -> list[float]:
    """The seconds after each key. The server's labels are the sorted ones of `truth`, nine at most."""
    keys = {label: str(number) for number, label in enumerate(sorted(set(truth.values())), 1)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page()
        page.goto(server.page)
        page.wait_for_selector("#text:not(:empty)")
        page.evaluate(_STOPWATCH)
        for answered in range(answers):
            time.sleep(pause)
            page.keyboard.press(keys[truth[normalise(page.locator("#text").text_content())]])
            while page.evaluate("waits.length") == answered:
                time.sleep(0.02)
        return page.evaluate("waits")
