"""Setting up a project, and editing its questions and labels."""

from playwright.sync_api import expect
from support import write_csv

LABELS = ("--labels", "billing,bug,account")
MARKUP = "<img src=x onerror=alert(1)>"


def open_label(panel, label):
    panel.locator("summary", has_text=label).click()
    return panel.locator("details[open]")


def test_setting_up(serve, tmp_path, open_tab):
    rows = [[f"liked the pool {at}", f"hated the food {at}"] for at in range(9)]
    server = serve(write_csv(tmp_path / "survey.csv", ["liked", MARKUP], rows))
    tab = open_tab(server.link)
    page = tab.page
    page.get_by_label("liked").uncheck()
    page.get_by_label(MARKUP).check()
    page.get_by_label("Labels").fill("food")
    tab.button("Start labelling").click()
    expect(page.locator("#view .outcome")).to_contain_text("needs 2 to")
    expect(tab.view).not_to_contain_text("--")
    page.get_by_label("Labels").fill("food\N{FULLWIDTH COMMA}staff")
    tab.button("Add another question").click()
    page.get_by_label("Question’s name").last.fill("anger")
    page.get_by_label("The answer is").last.select_option("rating")
    tab.check_accessibility()
    tab.button("Start labelling").click()
    expect(tab.text).to_contain_text("hated the food")
    tab.press("2", "4")
    tab.expect_saved()
    assert server.api.get("/api/recent").json()["texts"][0]["answers"] == {"label": "staff", "anger": 4}


def test_a_question_named_like_a_column_is_asked_about(serve, texts_file, open_tab):
    server = serve(texts_file(5, rating="4"))
    tab = open_tab(server.link)
    tab.page.get_by_label("Question’s name").fill("rating")
    tab.page.get_by_label("The answer is").select_option("rating")
    tab.button("Start labelling").click()
    offer = tab.page.get_by_label("Take the values in the column “rating” as answers")
    expect(offer).not_to_be_checked()
    assert server.status()["questions"] == {}
    offer.check()
    tab.button("Start labelling").click()
    expect(tab.page.locator("#screen")).to_contain_text("5 texts answered")


def test_editing_labels_guidelines_and_conditions(serve, texts_file, open_tab, stored):
    server = serve(texts_file(), *LABELS, "--question", "stars=rating:1..5")
    tab = open_tab(server.link)
    page, first = tab.page, tab.press("3", "5")
    page.on("dialog", lambda dialog: dialog.accept())
    tab.go("Questions")
    panel, stars = (page.get_by_role("region", name=name, exact=True) for name in ("label", "stars"))

    panel.get_by_label("New label").fill("spam")
    tab.button("Add", panel).click()
    (row := open_label(panel, "spam")).get_by_label("Name").fill(MARKUP)
    row.get_by_label("Description").fill("Nobody asked for it")
    tab.check_accessibility()
    tab.button("Save", row).click()
    expect(panel.locator("summary", has_text=MARKUP)).to_be_visible()
    (row := open_label(panel, "account")).get_by_label("Merge into").select_option("bug")
    tab.button("Merge", row).click()
    expect(panel).to_contain_text("Merged account")
    tab.button("Retire", open_label(panel, "billing")).click()
    expect(panel).to_contain_text("Bring back billing")
    stars.get_by_label("Ask this").select_option("label")
    stars.get_by_label("bug").check()
    tab.button("Save the condition", stars).click()
    expect(stars).to_contain_text("Saved.")
    stars.get_by_label("Guidelines").fill("Five is furious")
    tab.button("Save the guidelines", stars).click()
    expect(stars.get_by_text("Saved.")).to_have_count(2)
    tab.go("Label")
    tab.press("g")
    expect(page.locator("#guides")).to_contain_text("Nobody asked for itstarsFive is furious")
    tab.check_accessibility()
    page.keyboard.press("Escape")
    second, third = tab.press("2"), tab.press("1", "2")
    tab.expect_saved()
    assert stored(server) == {
        first: {"label": "bug", "stars": 5},
        second: {"label": MARKUP},
        third: {"label": "bug", "stars": 2},
    }


def test_one_edit_neither_wipes_nor_outdates_another(serve, texts_file, open_tab):
    server = serve(texts_file(), *LABELS, "--question", "stars=rating:1..5")
    condition = {"question": "stars", "other": "label", "labels": ["billing", "bug"]}
    server.api.post("/api/only-if", json=condition).raise_for_status()
    tab = open_tab(server.link)
    page, first = tab.page, tab.press("1", "3")
    tab.go("Questions")
    panel, stars = (page.get_by_role("region", name=name, exact=True) for name in ("label", "stars"))
    stars.get_by_label("Guidelines").fill("Five is furious")
    expect(tab.state).to_have_text("Not saved yet")
    page.get_by_text("Add a question").click()
    page.get_by_label("Question’s name").fill("mood")
    page.get_by_label("Labels", exact=True).fill("calm, cross")
    tab.button("Add the question").dblclick()
    expect(mood := page.get_by_role("region", name="mood")).to_be_visible()

    open_label(panel, "bug").get_by_label("Name").fill("defect")
    page.keyboard.press("Enter")
    expect(stars.get_by_label("defect")).to_be_checked()
    tab.button("Retire", open_label(panel, "billing")).click()
    expect(stars.get_by_label("billing (retired)")).to_be_checked()
    tab.button("Save the condition", stars).click()
    expect(stars).to_contain_text("Saved.")
    assert sorted(server.status()["questions"]["stars"]["only_if"]["labels"]) == ["billing", "defect"]

    stars.get_by_text("Rename or remove").click()
    stars.get_by_label("Rename it to").fill("anger")
    tab.button("Rename", stars).click()
    expect(page.get_by_role("region", name="anger").get_by_label("Guidelines")).to_have_value("Five is furious")
    tab.go("Label")
    expect(page.locator("#counts")).to_contain_text("billing (retired)1")
    expect(page.locator("#overall")).to_have_text("0 of 40 texts answered40 left, 1 of them begun")

    tab.go("Questions")
    mood.get_by_text("Rename or remove").click()
    tab.button("Remove the question", mood).click()  # With no handler, the browser's question is declined.
    assert "mood" in server.status()["questions"]
    page.once("dialog", lambda dialog: dialog.accept())
    tab.button("Remove the question", mood).click()
    expect(mood).to_have_count(0)
    assert server.api.get(f"/api/texts/{first}").json()["text"]["answers"] == {"label": "billing", "anger": 3}
