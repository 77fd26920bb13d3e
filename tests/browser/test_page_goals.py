"""Setting a goal, following it, and taking away what it certified."""

import re

from goal_support import LABELS, TRUTH, WORDS, write_corpus
from playwright.sync_api import expect
from support import eventually, read_csv


def goal_of(server):
    return server.status()["questions"]["label"]["goal"]


def answer_on_the_page(tab, count):
    for _ in range(count):
        tab.text_id()
        answered = tab.press(str(list(WORDS).index(TRUTH[tab.text.text_content()]) + 1))
        expect(tab.card).not_to_have_attribute("data-text-id", str(answered))
    tab.expect_saved()


def answer_elsewhere(server, until):
    """Much quicker than the page."""
    while not until():
        eventually(lambda: (model := server.status()["model"])["state"] == "ready" and not model["behind"])
        for text in server.next(10):
            server.answer(text["id"], label=TRUTH[text["text"]]).raise_for_status()


def test_an_accuracy_goal_from_setting_it_to_the_export(serve, open_tab, tmp_path):
    server = serve(write_corpus(tmp_path / "p.csv"), *LABELS)
    tab = open_tab(server.link)
    page, goals = tab.page, tab.page.locator("#goals")
    tab.button("Set a goal").click()
    page.get_by_label("At least, %").fill("90")
    tab.check_accessibility()
    tab.button("Set the goal").click()
    expect(goals).to_contain_text("at least 90% of the rows are right")
    expect(goals).to_contain_text("too early")
    answer_on_the_page(tab, 2)

    answer_elsewhere(server, lambda: goal_of(server)["phase"] == "checking")
    page.reload()
    expect(page.locator("#why")).to_contain_text("Asked for the goal")
    assert page.locator(".suggested").count() == 0
    answer_on_the_page(tab, 3)
    expect(goals).to_contain_text(re.compile(r"About \d+ answers left"))
    expect(goals).to_contain_text("Shown so far")

    answer_elsewhere(server, lambda: goal_of(server)["met"])
    expect(page.locator("#goals-met")).to_contain_text("Goal met")
    tab.check_accessibility()
    tab.button("Export the result").click()
    expect(page.locator("#export-lead")).to_contain_text("exactly the certified labels")
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as export:
        tab.button("Download").click()
    rows = read_csv(export.value.path())
    assert sum(row["label_predicted"] == TRUTH[row["text"]] for row in rows) >= 0.9 * len(TRUTH)


def test_a_recall_goal_shows_its_curve_and_can_be_cleared(serve, open_tab, tmp_path):
    server = serve(write_corpus(tmp_path / "p.csv"), *LABELS)
    tab = open_tab(server.link)
    page, goals = tab.page, tab.page.locator("#goals")
    tab.button("Set a goal").click()
    page.get_by_label("Show that").select_option("recall")
    page.get_by_label("Label to find").select_option("bird")
    page.get_by_label("At least, %").fill("80")
    tab.button("Set the goal").click()
    expect(goals).to_contain_text("Up to 600 may be left")
    expect(page.locator("#why")).to_contain_text("hunting")
    answer_on_the_page(tab, 3)
    expect(goals.get_by_role("img", name=re.compile(r"Found against read: \d in 3"))).to_be_visible()

    answer_elsewhere(server, lambda: goal_of(server)["met"])
    goal = goal_of(server)
    expect(page.locator("#goals-met")).to_contain_text("at least 80% of the texts with bird are found")
    expect(goals).to_contain_text(f"{goal['found']} found in {goal['read']} read. Up to {goal['may_be_left']} may")
    tab.check_accessibility()
    tab.button("Change the goal").click()
    tab.button("Clear the goal").click()
    expect(goals).to_be_empty()
    expect(page.locator("#goals-met")).to_be_empty()


def test_a_threshold_is_an_estimate_until_it_is_certified(serve, open_tab, tmp_path):
    server = serve(write_corpus(tmp_path / "p.csv"), *LABELS)
    answer_elsewhere(server, lambda: server.status()["answered"] >= 150)
    tab = open_tab(server.link)
    tab.go("Quality")
    tab.view.get_by_label("Precision wanted").fill("80")
    tab.button("Find the threshold").click()
    expect(tab.button("Certify 80%")).to_be_visible()
    expect(tab.view).to_contain_text("An estimate, not a guarantee")
    expect(tab.view).to_contain_text(re.compile(r"takes about \d+ checks"))
    tab.button("Certify 80%").click()
    expect(tab.page.locator("#goals")).to_contain_text("at least 80% of the sure predictions are right")
    tab.go("Quality")
    answer_elsewhere(server, lambda: goal_of(server)["met"])
    expect(tab.view).to_contain_text("Certified: at least 80%")


def test_an_export_can_be_cancelled(one_question, open_tab):
    tab = open_tab(one_question.link)
    tab.press("e")
    tab.page.get_by_label("With", exact=True).select_option("none")
    with tab.page.expect_request("**/api/export"):
        tab.button("Download").click()
    tab.button("Cancel the export").click()
    expect(tab.page.locator("#download")).to_contain_text("Cancelled")
    with tab.page.expect_download():
        tab.button("Download").click()
