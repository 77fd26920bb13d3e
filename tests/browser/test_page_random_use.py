"""Random keys, clicks, double clicks, reloads and undos, beside a plain model of what they should do.

After every action the screen must show what the model holds, and "Saved" must be true. At the end the export must equal
the model. TUTELAGE_TEST_SEEDS=50 runs more seeds.
"""

import json
import os
import random

import pytest
from playwright.sync_api import expect
from support import eventually

from tutelage import Project

ACTIONS_PER_SEED = 60
OPTIONS = {"topic": ["billing", "bug", "account"], "tags": ["urgent", "legal", "vip"], "score": [0, 1, 2, 3, 4, 5]}
NOT_APPLICABLE = "not applicable"
READ_SCREEN = """() => {
  const answers = {};
  for (const question of document.querySelectorAll(".question")) {
    const name = question.querySelector("h2").textContent;
    const chosen = [...question.querySelectorAll(".chosen")].map((option) => option.lastChild.textContent);
    const number = question.querySelector("input")?.value || chosen[0];
    if (question.querySelector(".inapplicable[aria-pressed=true]")) answers[name] = "not applicable";
    else if (name === "tags" && (chosen.length || question.matches(".answered"))) answers[name] = chosen;
    else if (number) answers[name] = name === "score" ? Number(number) : chosen[0];
  }
  return document.body.dataset.screen === "labelling" && {
    answers,
    id: Number(document.querySelector("#card").dataset.textId),
    active: document.querySelector(".question[aria-current=true] h2").textContent,
    typing: document.activeElement.matches("input"),
    typed: document.querySelector(".number").value,
    can_skip: !document.querySelector("#skip").hidden,
    recent: [...document.querySelectorAll("#recent button")].map((button) => Number(button.dataset.textId)),
    state: document.querySelector("#saved").textContent,
  };
}"""


class ClumsyUser:
    def __init__(self, tab, server, seed):
        self.tab, self.page, self.server, self.random = tab, tab.page, server, random.Random(seed)
        self.answers = {}  # By text id and question.
        self.steps = []  # A text's id and its answers before each step since the page was loaded.
        self.done = []  # For the message of a failure.
        self.look()

    def look(self):
        self.screen = eventually(lambda: self.page.evaluate(READ_SCREEN))

    def act(self):
        often = [self.click, self.press_digit, self.press_enter, self.undo]
        rarely = [
            self.type_number,
            self.not_applicable,
            self.move,
            self.skip,
            self.reopen,
            self.reload,
            self.look_around,
        ]
        action = self.random.choice(3 * often + rarely)
        self.done.append((action.__name__, self.screen["id"], self.screen["active"]))
        self.page.keyboard.press("Control")  # So that two actions are never taken for one double press.
        action()
        self.look()
        text_id, shown = self.screen["id"], self.screen["answers"]
        assert shown == self.answers.get(text_id, {}), self.done
        if self.screen["state"] in ("Saved", "No changes"):
            text = self.server.api.get(f"/api/texts/{text_id}").json()["text"]
            assert shown == text["answers"] | dict.fromkeys(text["not_applicable"], NOT_APPLICABLE), self.done

    def step(self, **changes):
        text_id = self.screen["id"]
        self.steps.append((text_id, self.answers.get(text_id, {})))
        self.answers[text_id] = self.steps[-1][1] | changes

    def choose(self, question, option):
        if question != "tags":
            return self.step(**{question: option})
        before = self.ticks()
        self.step(tags=[tag for tag in OPTIONS["tags"] if (tag in before) != (tag == option)])
        if before == [option]:
            # With the last tick gone, the question is open again unless it has been stored. The screen tells which.
            text_id = self.screen["id"]
            self.look()
            if "tags" not in self.screen["answers"]:
                del self.answers[text_id]["tags"]

    def ticks(self):
        ticks = self.screen["answers"].get("tags")
        return ticks if isinstance(ticks, list) else []

    def click(self):
        question = self.random.choice(list(OPTIONS))
        option = self.random.choice(OPTIONS[question])
        self.page.locator(".question").nth(list(OPTIONS).index(question)).locator(".option").nth(
            OPTIONS[question].index(option)
        ).click(click_count=self.random.choice([1, 1, 2]))
        self.choose(question, option)

    def press_digit(self):
        if not self.screen["typing"]:
            question = self.screen["active"]
            at = self.random.randrange(len(OPTIONS[question]))
            self.page.keyboard.press(str(at if question == "score" else at + 1))
            self.choose(question, OPTIONS[question][at])

    def press_enter(self):
        self.tab.press_quickly(*["Enter"] * self.random.choice([1, 2]))
        question = self.screen["active"]
        if question in self.screen["answers"]:
            self.step()
        elif question == "tags":
            self.step(tags=[])

    def type_number(self):
        if self.screen["typed"]:
            return
        number = self.random.choice([".5", "2.5", "4.25"])
        if self.screen["active"] != "score" or self.random.random() < 0.5:
            self.page.locator(".number").click()
        self.tab.press_quickly(*number)
        self.step(score=float(number))

    def not_applicable(self):
        self.page.keyboard.press("n")
        self.step(**{self.screen["active"]: NOT_APPLICABLE})

    def move(self):
        self.page.keyboard.press(self.random.choice(["ArrowUp", "ArrowDown", "Escape"]))

    def skip(self):
        self.page.keyboard.press("s")
        if self.screen["can_skip"]:
            self.step()

    def undo(self):
        self.page.keyboard.press(self.random.choice(["u", "Control+z"]))
        self.look()
        if self.steps:
            text_id, self.answers[text_id] = self.steps.pop()
            assert self.screen["id"] == text_id, self.done
        else:  # From before a reload a whole save is taken back, and the screen shows what is left.
            self.answers[self.screen["id"]] = self.screen["answers"]

    def reopen(self):
        self.settle()
        if self.screen["recent"]:
            self.tab.reopen(self.random.choice(self.screen["recent"][:4]))

    def settle(self):
        """The list of recent answers may still move until the server has replied."""
        expect(self.tab.state).not_to_have_text("Saving")
        self.look()

    def reload(self):
        self.page.reload()
        self.steps = []

    def look_around(self):
        self.tab.go("Texts")
        expect(self.tab.view).to_be_visible()
        self.tab.go("Label")


@pytest.mark.parametrize("seed", range(int(os.environ.get("TUTELAGE_TEST_SEEDS", "3"))))
def test_the_export_equals_what_the_screen_showed(three_questions, open_tab, tmp_path, seed):
    user = ClumsyUser(open_tab(three_questions.link), three_questions, seed)
    for _ in range(ACTIONS_PER_SEED):
        user.act()
    user.tab.go("Texts")
    expect(user.tab.view).to_be_visible()
    eventually(lambda: user.tab.state.text_content() in ("Saved", "No changes"))

    with Project(three_questions.project) as project:
        project.export(tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    for text_id, row in enumerate(rows, 1):
        shown = {name: value for name, value in user.answers.get(text_id, {}).items() if value != NOT_APPLICABLE}
        assert {name: row[name] for name in OPTIONS if row.get(name) is not None} == shown, (text_id, user.done)
    assert any(user.answers.values())
