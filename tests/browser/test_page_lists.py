"""Searching, listing, and labelling many texts at once."""

from playwright.sync_api import expect
from support import eventually

LABELS = ("--labels", "billing,bug,account")
MARKUP = "<img src=x onerror=alert(1)>"


def tick(tab, *text_ids):
    for text_id in text_ids:
        tab.page.locator(f".results [data-text-id='{text_id}'] input").check()


def test_search_label_many_and_undo(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    page, results = tab.page, tab.results
    tab.go("Texts")
    page.get_by_label("Search", exact=True).fill("crashes s")
    page.get_by_label("Column").select_option("channel")
    page.get_by_label("Has the value").fill("web")
    page.keyboard.press("Enter")
    expect(results).to_have_count(20)
    page.get_by_label("Select all").check()
    tab.check_accessibility()
    tab.button("bug", tab.view).click()
    expect(results.locator(".chip")).to_have_count(20)
    assert list(stored(one_question).values()) == [{"label": "bug"}] * 20
    tab.button("Undo", tab.view).click()
    expect(results.locator(".chip")).to_have_count(0)
    tab.button("Open", results.first).click()
    tab.expect_text(2)
    tab.press("m")
    expect(results).to_have_count(50)
    expect(results.first).to_contain_text("app crashes")


def test_search_by_meaning(serve, texts_file, open_tab, tiny_encoder):
    server = serve(texts_file(), *LABELS, "--encoder", tiny_encoder)
    wanted = "cannot reset my password, case"
    eventually(lambda: server.status()["encoder"]["state"] == "ready", seconds=180)
    eventually(lambda: server.api.post("/api/search", json={"meaning": wanted}).json().get("total") == 40)
    tab = open_tab(server.link)
    tab.go("Texts")
    expect(tab.results.first).to_contain_text("invoice")
    tab.page.get_by_label("Search", exact=True).fill(wanted)
    tab.page.get_by_label("By", exact=True).select_option("meaning")
    expect(tab.results.first).to_contain_text("password")


def test_flag_note_and_skip_have_their_lists(serve, texts_file, open_tab):
    tab = open_tab(serve(texts_file(), *LABELS).link)
    flagged, skipped, noted = tab.press("f", "1"), tab.press("s"), tab.press("c")
    tab.page.keyboard.type(f"1 {MARKUP}\n")
    tab.expect_saved()
    tab.expect_text(noted)
    tab.check_accessibility()
    tab.go("Texts")
    for state, text_id in [("flagged", flagged), ("skipped", skipped), ("noted", noted)]:
        tab.page.get_by_label("Show", exact=True).select_option(state)
        expect(tab.page.locator(f".results li:only-child[data-text-id='{text_id}']")).to_be_visible()
    expect(tab.page.locator(".remark")).to_have_text(f"1 {MARKUP}")


def test_labels_are_added_removed_or_replaced(three_questions, open_tab, stored):
    tab = open_tab(three_questions.link)
    tab.go("Texts")
    tags = tab.page.locator("form", has=tab.page.get_by_label("Answer to tags"))
    for mode, label, words, expected in [
        (None, "urgent", "Added urgent to 2 texts.", ["urgent"]),
        (None, "legal", "Added legal to 2 texts.", ["urgent", "legal"]),
        ("remove", "urgent", "Removed urgent from 2 texts.", ["legal"]),
        ("replace", "vip", "Saved 2 texts as vip.", ["vip"]),
    ]:
        tick(tab, 1)
        tags.get_by_label("Answer to tags").select_option(label)
        tick(tab, 2)
        if mode:
            tags.get_by_label("What to do").select_option(mode)
        tab.button("Apply", tags).click()
        expect(tab.view).to_contain_text(words)
        assert stored(three_questions) == {1: {"tags": expected}, 2: {"tags": expected}}


def test_a_double_click_labels_once_and_undo_works(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    tab.go("Texts")
    tick(tab, 1, 2)
    posts, release = tab.posts_to("answers/many"), tab.hold("**/api/answers/many")
    tab.button("bug", tab.view).dblclick()
    tab.button("billing", tab.view).click()
    release()
    tab.button("Undo", tab.view).click()
    expect(tab.view).to_contain_text("Undone.")
    assert (len(posts), stored(one_question)) == (1, {})


def test_undoing_many_from_the_label_view_says_how_many_and_can_be_redone(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    tab.go("Texts")
    tick(tab, 1, 2, 3)
    tab.button("bug", tab.view).click()
    expect(tab.view).to_contain_text("Saved 3 texts")
    tab.go("Label")
    tab.press("u")
    expect(tab.message).to_contain_text("Undone: the answers that you gave to 3 texts at once.")
    assert stored(one_question) == {}
    tab.button("Redo").click()
    expect(tab.page.locator("#overall")).to_contain_text("3 of 60")
    assert list(stored(one_question).values()) == [{"label": "bug"}] * 3


def test_ticks_outlast_a_page_and_an_emptied_last_page_gives_way(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    tab.go("Texts")
    tab.page.get_by_label("Show", exact=True).select_option("open")
    tick(tab, 1, 2)
    tab.button("Further").click()
    expect(tab.results).to_have_count(10)
    tab.page.get_by_label("Select all").check()
    expect(tab.view).to_contain_text("12 selected, 2 of them not on this page")
    tab.button("bug", tab.view).click()
    expect(tab.results).to_have_count(48)
    assert sorted(stored(one_question)) == [1, 2, *range(51, 61)]


def test_lists_show_rows_filter_by_number_and_say_what_was_left_out(serve, texts_file, open_tab):
    file = texts_file(["twice", "twice", "once"], stars="2.0")
    server = serve(file, *LABELS, "--question", "fixed=choice:yes,no")
    server.api.post("/api/only-if", json={"question": "fixed", "other": "label", "labels": ["bug"]}).raise_for_status()
    server.answer(1, label="bug"), server.answer(2, label="billing")
    tab = open_tab(server.link)
    tab.go("Texts")
    expect(tab.results.locator(".cells")).to_have_text(["copies2stars2.0", "stars2.0"])
    tab.page.get_by_label("Column").select_option("stars")
    for value, count in (("3", 0), ("2", 2)):
        tab.page.get_by_label("Has the value").fill(value)
        tab.button("Search").click()
        expect(tab.results).to_have_count(count)
    tick(tab, 1, 2)
    tab.button("yes", tab.view).click()
    expect(tab.view).to_contain_text("Saved 1 text as yes. Left out 1 text to which the question does not apply.")
