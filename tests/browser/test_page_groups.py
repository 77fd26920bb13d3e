"""From a bare file to a codebook, and on from there."""

from playwright.sync_api import expect
from support import read_csv, write_csv

MARKUP = "<img src=x onerror=alert(1)>"
TOPICS = ["invoice charged twice", "app crashes at start", "password reset fails"]
TEXTS = [f"{TOPICS[number % 3]} {MARKUP} case{number // 3}" for number in range(75)]


def find_groups(tab, count):
    tab.page.get_by_label("Number of groups").fill(str(count))
    tab.button("Find").click()
    expect(tab.page.locator(".group")).to_have_count(count)


def group_about(tab, words):
    return tab.page.locator(".group", has_text=words)


def test_from_a_bare_file_to_a_codebook(serve, tmp_path, open_tab):
    server = serve(write_csv(tmp_path / "bare.csv", ["text", "remark"], [[text, "fine thanks"] for text in TEXTS]))
    tab = open_tab(server.link)
    page, groups = tab.page, tab.page.locator(".group")
    find_groups(tab, 2)
    tab.button("More").click()
    expect(groups).to_have_count(3)
    billing, bugs = group_about(tab, "invoice"), group_about(tab, "crashes")
    expect(billing).to_contain_text("33% · 25 texts")
    tab.button("Open", billing).click()
    tab.button("Further texts", billing).click()
    expect(billing.locator(".typical li")).to_have_count(25)

    tab.button("Split", bugs).dblclick()
    expect(groups).to_have_count(4)
    tab.button("Undo", tab.view).click()
    expect(groups).to_have_count(3)
    billing.get_by_label("Group’s name").fill("billing")
    billing.get_by_label("Group’s description").fill("About money.")
    tab.button("Fewer").click()
    expect(groups).to_have_count(2)

    # Neither a reload nor a look at another column loses anything.
    page.reload()
    page.get_by_label("text", exact=True).uncheck()
    page.get_by_label("remark").check()
    tab.button("Group the ticked columns").click()
    expect(groups).to_contain_text(["fine thanks"])
    page.get_by_label("text", exact=True).check()
    page.get_by_label("remark").uncheck()
    tab.button("Group the ticked columns").click()
    expect(page.locator(".from-groups")).to_contain_text("billingThese groups hold 33% of the texts")
    tab.check_accessibility()

    find_groups(tab, 3)
    page.get_by_label("More labels").fill("other\tNothing else fits.")
    bugs.get_by_label("Group’s name").fill(MARKUP)
    tab.button("Start labelling").click()
    expect(tab.option(MARKUP)).to_be_visible()
    assert server.status()["answered"] == 0
    tab.go("Questions")
    with page.expect_download() as download:
        tab.button("Download the codebook").click()
    assert [(row["label"], row["description"]) for row in read_csv(download.value.path())] == [
        ("billing", "About money."),
        (MARKUP, ""),
        ("other", "Nothing else fits."),
    ]


def test_a_group_that_no_label_covers_becomes_one_and_its_answers_get_a_second_look(serve, texts_file, open_tab):
    server = serve(texts_file(TEXTS), "--labels", "invoice,crash,other")
    for text_id in range(1, 10):
        server.answer(text_id, label=["other", "invoice", "crash"][text_id % 3])
    tab = open_tab(server.link)
    page, first = tab.page, tab.page.locator(".group").first
    tab.go("Groups")
    find_groups(tab, 3)
    expect(first).to_contain_text("Not covered yet. Answers here: other 3")
    tab.check_accessibility()

    tab.button("Split", first).click()
    expect(page.locator(".group")).to_have_count(4)
    first.get_by_label("Merge into").focus()
    part = page.locator(".group").nth(1).get_attribute("data-group-id")
    first.get_by_label("Merge into").select_option(part)
    tab.button("Merge", first).click()
    expect(first).to_contain_text("25 texts")
    first.get_by_label("Group’s name").fill("login")
    tab.button("Make it a label", first).click()
    page.get_by_role("link", name="See which earlier answers").click()
    expect(tab.view).to_contain_text("3 earlier answers may be touched")
    tab.button("Change to login").first.click()
    expect(tab.view).to_contain_text("2 earlier answers may be touched")
    tab.button("Leave the rest as they are").click()
    expect(tab.view).not_to_contain_text("earlier answers")
    assert server.status()["questions"]["label"]["counts"] == {"invoice": 3, "crash": 3, "other": 2, "login": 1}

    tab.go("Texts")
    page.get_by_label("Show", exact=True).select_option(label="Predicted crash")
    expect(tab.view).to_contain_text("22 texts with no answer yet")
    expect(tab.results.filter(has_text="crashes")).to_have_count(22)
