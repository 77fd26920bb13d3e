"""Setting up, searching, editing, judging and working in a team. Each view is also checked with axe-core."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect
from support import ROWS, TOPICS, read_csv, write_csv

from tutelage import Project

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
LABELS = ("--labels", "billing,bug,account")
MARKUP = "<img src=x onerror=alert(1)>"


def check_access(page):
    page.evaluate(AXE)
    for theme in ("dark", "light"):
        page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        found = page.evaluate("axe.run({preload: false})")["violations"]
        serious = [
            (own["id"], own["nodes"][0]["html"][:150]) for own in found if own["impact"] in ("serious", "critical")
        ]
        assert serious == []
    assert page.locator("img[src=x]").count() == 0


def go(tab, view):
    tab.page.get_by_role("link", name=view, exact=True).click()


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_setting_up(serve, tmp_path, open_tab):
    rows = [[f"liked the pool {at}", f"hated the food {at}"] for at in range(9)]
    server = serve(write_csv(tmp_path / "survey.csv", ["liked", MARKUP], rows))
    tab = open_tab(server.link)
    page = tab.page
    page.get_by_label("liked").uncheck()
    page.get_by_label(MARKUP).check()
    page.get_by_label("Labels").fill("food")
    click(page, "Start labelling")
    expect(page.locator("#view .outcome")).to_contain_text("needs 2 to")
    page.get_by_label("Labels").fill("food, staff")
    click(page, "Add another question")
    page.get_by_label("Question’s name").last.fill("anger")
    page.get_by_label("The answer is").last.select_option("rating")
    check_access(page)
    click(page, "Start labelling")
    expect(tab.text).to_contain_text("hated the food")
    tab.press("2", "4")
    tab.expect_saved()
    assert server.api.get("/api/recent").json()["texts"][0]["answers"] == {"label": "staff", "anger": 4}


def test_search_label_many_and_undo(serve, texts_file, open_tab, stored):
    server = serve(texts_file(channel="web"), *LABELS)
    tab = open_tab(server.link)
    page, results = tab.page, tab.page.locator(".results li")
    go(tab, "Texts")
    page.get_by_label("Search", exact=True).fill("crashes s")
    page.get_by_label("Column").select_option("channel")
    page.get_by_label("Has the value").fill("web")
    page.keyboard.press("Enter")
    expect(results).to_have_count(13)
    page.get_by_label("Select all").check()
    check_access(page)
    click(page.locator("#view"), "bug")
    expect(results.locator(".chip")).to_have_count(13)
    assert list(stored(server).values()) == [{"label": "bug"}] * 13
    click(page.locator("#view"), "Undo")
    expect(results.locator(".chip")).to_have_count(0)
    click(results.first, "Open")
    tab.expect_text(2)
    tab.press("m")
    expect(results).to_have_count(39)
    expect(results.first).to_contain_text("app crashes")


def test_search_by_meaning(serve, texts_file, open_tab, tiny_encoder):
    tab = open_tab(serve(texts_file(), *LABELS, "--encoder", tiny_encoder).link)
    expect(tab.page.locator("#learning")).to_contain_text("Encoder ready")
    go(tab, "Texts")
    tab.page.get_by_label("Search", exact=True).fill("cannot reset my password, case")
    tab.page.get_by_label("By", exact=True).select_option("meaning")
    expect(tab.page.locator(".results li").first).to_contain_text("password")


def test_flag_note_and_skip_have_their_lists(serve, texts_file, open_tab):
    tab = open_tab(serve(texts_file(), *LABELS).link)
    flagged, skipped, noted = tab.press("f", "1"), tab.press("s"), tab.press("c")
    tab.page.keyboard.type(f"1 {MARKUP}\n")
    tab.expect_saved()
    tab.expect_text(noted)
    check_access(tab.page)
    go(tab, "Texts")
    for state, text_id in [("flagged", flagged), ("skipped", skipped), ("noted", noted)]:
        tab.page.get_by_label("Show").select_option(state)
        expect(tab.page.locator(f".results li:only-child[data-text-id='{text_id}']")).to_be_visible()
    expect(tab.page.locator(".remark")).to_have_text(f"1 {MARKUP}")


def test_editing_labels_guidelines_and_conditions(serve, texts_file, open_tab, stored):
    server = serve(texts_file(), *LABELS, "--question", "stars=rating:1..5")
    tab = open_tab(server.link)
    page, first = tab.page, tab.press("3", "5")
    page.on("dialog", lambda dialog: dialog.accept())
    go(tab, "Questions")
    panel, stars = (page.get_by_role("region", name=name, exact=True) for name in ("label", "stars"))

    def edit(label):
        panel.locator("summary", has_text=label).click()
        return panel.locator("details[open]")

    panel.get_by_label("New label").fill("spam")
    click(panel, "Add")
    (row := edit("spam")).get_by_label("Name").fill(MARKUP)
    row.get_by_label("Description").fill("Nobody asked for it")
    check_access(page)
    click(row, "Save")
    expect(panel).to_contain_text("Saved.")
    (row := edit("account")).get_by_label("Merge into").select_option("bug")
    click(row, "Merge")
    expect(panel).to_contain_text("Merged account")
    click(edit("billing"), "Retire")
    expect(panel).to_contain_text("Bring back billing")
    stars.get_by_label("Ask this").select_option("label")
    stars.get_by_label("bug").check()
    click(stars, "Save the condition")
    expect(stars).to_contain_text("Saved.")
    stars.get_by_label("Guidelines").fill("Five is furious")
    click(stars, "Save the guidelines")
    expect(stars.get_by_text("Saved.")).to_have_count(2)
    go(tab, "Label")
    tab.press("g")
    expect(page.locator("#guides")).to_contain_text("Nobody asked for itstarsFive is furious")
    check_access(page)
    page.keyboard.press("Escape")
    second, third = tab.press("2"), tab.press("1", "2")
    tab.expect_saved()
    assert stored(server) == {
        first: {"label": "bug", "stars": 5},
        second: {"label": MARKUP},
        third: {"label": "bug", "stars": 2},
    }


@pytest.fixture
def audited(tmp_path):
    """A project with 200 answers, one of them a slip, and that one's id."""
    file = write_csv(
        tmp_path / "in.csv", ["text", "size"], [[text, "long" if size > 1 else "short"] for text, _, size in ROWS]
    )
    with Project.create(tmp_path / "p.tutelage", file, labels=TOPICS, encoder="none") as project:
        for text_id in project.audit_texts(200):
            project.answer(text_id, {"label": ROWS[text_id - 1][1]}, reason="audit")
        project.answer(slip := project.search("charged", label="billing")[0], {"label": "feature"})
        return project.path, slip


def test_quality_review_hunt_and_downloads(serve, audited, open_tab):
    server = serve(audited[0])
    tab = open_tab(server.link)
    page = tab.page
    expect(page.locator("#standing")).to_contain_text("% accuracy")
    go(tab, "Quality")
    page.get_by_label("Split by").select_option("size")
    expect(page.get_by_role("rowheader", name="long")).to_be_visible()
    page.get_by_label("Precision wanted").first.fill("55")
    click(page, "Find the threshold")
    expect(page.locator("#view")).to_contain_text("That covers")
    check_access(page)
    with page.expect_download() as report:
        click(page, "Download the report")
    assert "Shares by size" in report.value.path().read_text()
    click(page, "Answer 25 audit questions now")
    expect(page.locator("#why")).to_contain_text("to measure the model")
    click(page, "Back to the usual questions")
    expect(page.locator("#mode")).to_be_empty()

    go(tab, "Review")
    click(page.locator(f".results li[data-text-id='{audited[1]}']"), "Change to billing")
    expect(page.locator("#view")).to_contain_text("Saved as billing")
    check_access(page)

    go(tab, "Questions")
    page.locator("summary", has_text="bug").click()
    click(page.locator("details[open]"), "Hunt for more of these")
    expect(page.locator("#why")).to_contain_text("hunting")
    assert ROWS[tab.text_id() - 1][1] == "bug"

    tab.press("e")
    page.get_by_label("Format").select_option("csv")
    page.get_by_label("With", exact=True).select_option("fast")
    check_access(page)
    with page.expect_download() as export:
        click(page, "Download")
    rows = read_csv(export.value.path())
    assert (export.value.suggested_filename, rows[audited[1] - 1]["label"]) == ("p-labelled.csv", "billing")
    assert all(row["label_predicted"] for row in rows)


def test_a_team(serve, texts_file, open_tab, browser):
    server = serve(texts_file(1), *LABELS)
    tab = open_tab(server.link)
    page = tab.page
    go(tab, "Team")
    page.get_by_label("People per text").fill("2")
    click(page, "Set the overlap")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    click(page, "Make a link")
    with browser.new_context() as elsewhere:
        guest = elsewhere.new_page()
        guest.goto(page.locator("#view code").text_content())
        expect(guest.locator("#screen")).to_contain_text("with other people")
        expect(guest.locator("#tabs a")).to_have_text(["Label", "Texts"])
        go(tab, "Label")
        tab.press("1")
        expect(guest.locator("#why")).to_contain_text("Someone else")
        guest.keyboard.press("2")
        expect(guest.locator("#saved")).to_have_text("Saved")
        go(tab, "Team")
        expect(page.locator("#view")).to_contain_text("1 disagreement to settle")
        check_access(page)
        click(page, f"bug ({MARKUP})")
        expect(page.locator("#view")).to_contain_text("Nothing to settle")
        click(page, f"Revoke {MARKUP}")
        expect(guest.locator("#notices")).to_contain_text("no valid token")
    assert server.api.get("/api/texts/1").json()["text"]["answers"] == {"label": "bug"}
