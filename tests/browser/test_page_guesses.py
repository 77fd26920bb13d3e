"""Guesses in the page: shown or hidden beside a text, and judged under Quality."""

from playwright.sync_api import expect
from support import ROWS, TOPICS, write_csv

from tutelage import Project

MARKUP = "<img src=x>"


def test_guesses_are_judged_and_hidden_on_audits_like_any_chosen_column(serve, open_tab, tmp_path):
    table = [[text, "other" if topic == "bug" else topic, "web", "hint"] for text, topic, _ in ROWS[:120]]
    file = write_csv(tmp_path / "in.csv", ["text", MARKUP, "channel", "team"], table)
    with Project.create(tmp_path / "p.tutelage", file, labels=TOPICS, guess=MARKUP, encoder="none") as project:
        topics, texts = {text: topic for text, topic, _ in ROWS}, project.texts()
        audited = [texts[text_id] for text_id in project.audit_texts(40)]
        for text_id in project.audit_texts(40):
            project.answer(text_id, {"label": topics[texts[text_id]]}, reason="audit")
    bugs = [text for text in audited if topics[text] == "bug"]
    tab = open_tab(serve(project.path).link)
    page, columns = tab.page, tab.page.locator("#columns dt")
    expect(columns).to_have_text([MARKUP, "channel", "team"])
    tab.go("Quality")
    panel = page.locator(".guesses")
    expect(panel).to_contain_text(f"Guesses from “{MARKUP}”")
    expect(panel).to_contain_text(f"{int(100.5 - 2.5 * len(bugs))}% accuracy")
    panel.get_by_text("'other' where people say 'bug'").click()
    expect(panel.get_by_text(bugs[0])).to_be_visible()
    expect(page.get_by_role("checkbox", name=MARKUP)).to_be_disabled()
    page.get_by_role("checkbox", name="team").check()
    tab.button("Save").click()
    expect(tab.view).to_contain_text("Saved.")
    tab.check_accessibility()
    tab.button("Answer 25 audit questions now").click()
    expect(page.locator("#why")).to_contain_text("to measure the model")
    expect(columns).to_have_text(["channel"])
