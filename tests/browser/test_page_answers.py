"""Answering, undoing and changing answers."""

from playwright.sync_api import expect


def test_a_key_or_a_click_answers_and_advances(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    tab.text_id()
    place = tab.option("bug").bounding_box()
    with tab.page.expect_request("**/api/answers") as sent:
        first = tab.press("1")
    assert {"reason", "request_id"} <= set(sent.value.post_data_json)

    numpad = tab.press("Numpad2")
    french = tab.text_id()
    tab.page.dispatch_event("body", "keydown", {"key": '"', "code": "Digit3"})
    clicked = tab.text_id()
    tab.option("bug").click()
    held = tab.text_id()
    for _ in range(4):
        tab.page.keyboard.down("1")
    tab.page.keyboard.up("1")
    untouched = tab.press("Alt+1", "Control+2", "Meta+3", "4", "Enter", "n")

    tab.expect_saved()
    tab.expect_text(untouched)
    given = {first: "billing", numpad: "bug", french: "account", clicked: "bug", held: "billing"}
    assert stored(one_question) == {text_id: {"label": label} for text_id, label in given.items()}
    assert tab.option("bug").bounding_box() == place
    expect(tab.page.locator("#overall")).to_contain_text("5 of 60 texts answered")
    expect(tab.page.locator("#counts li")).to_have_text(["billing2", "bug2", "account1"])


def test_undo_repeats_and_works_after_a_reload(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    first, second, third, skipped = (tab.press(key) for key in "123s")
    waiting = tab.press("u")
    tab.expect_text(skipped)
    tab.press("Control+z")
    tab.expect_text(third)
    expect(tab.card).to_contain_text("Undone: account")
    assert [tab.press("1"), tab.press("2"), tab.text_id()] == [third, skipped, waiting]
    tab.expect_saved()

    tab.page.reload()
    for text_id in (skipped, third, second):
        tab.press("u")
        tab.expect_text(text_id)
    tab.expect_saved()
    assert stored(one_question) == {first: {"label": "billing"}}


def test_a_recent_answer_is_changed_by_keyboard(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    first, second = tab.press("1"), tab.press("2")
    waiting = tab.press("r", "ArrowDown", "Enter")
    tab.expect_text(first)
    expect(tab.option("billing")).to_have_attribute("aria-pressed", "true")
    tab.press("3")
    tab.expect_text(waiting)
    tab.press("r", "Enter", "Escape")
    tab.expect_text(waiting)
    tab.expect_saved()
    assert stored(one_question) == {first: {"label": "account"}, second: {"label": "bug"}}

    # Undoing the change uncovers the answer that it replaced, which a fresh page can only learn from the one_question.
    tab.page.reload()
    tab.press("u")
    expect(tab.option("billing")).to_have_attribute("aria-pressed", "true")
    assert stored(one_question)[first] == {"label": "billing"}


def test_the_recent_list_follows_answers_changes_and_undos(one_question, open_tab):
    tab = open_tab(one_question.link)
    chips = tab.page.locator("#recent .chip")
    tab.press("1", "2", "1")
    expect(chips).to_have_text(["billing", "bug", "billing"])
    tab.press("r", "ArrowDown", "Enter", "3")
    expect(chips).to_have_text(["account", "billing", "billing"])
    tab.press("u")
    expect(chips).to_have_text(["billing", "bug", "billing"])
    expect(tab.page.locator("#recent [tabindex='0']")).to_have_count(1)


def test_several_questions_are_saved_in_one_request(serve, texts_file, open_tab, stored):
    specs = ["topic=choice:billing,bug", "tags=multi:angry,vip,new", "stars=rating:1..10", "tone=rating:-1..1"]
    server = serve(texts_file(), *(part for spec in specs for part in ("--question", spec)))
    tab = open_tab(server.link)
    posts = tab.posts_to("answers")

    first = tab.press("1", "ArrowUp", "2", "1", "2", "3", "2", "Enter", "0", "7", "Enter")
    expect(tab.page.get_by_text("Enter a number from -1 to 1.")).to_be_visible()
    tab.press(*"-0.25", "Enter")
    tab.expect_saved()
    assert len(posts) == 1
    second = tab.press("n", "Enter", ".", *"2.5", "Enter", "n")
    tab.expect_saved()
    expected = {"topic": "bug", "tags": ["angry", "new"], "stars": 10, "tone": -0.25}
    assert stored(server) == {first: expected, second: {"tags": [], "stars": 2.5}}
    assert sorted(stored(server, "not_applicable")[second]) == ["tone", "topic"]

    # Undo returns to the last question, and the answers to the others stay.
    tab.press("u")
    tab.expect_text(second)
    expect(tab.active).to_have_text("tone")
    tab.press("s")
    tab.expect_saved()
    assert stored(server)[second] == {"tags": [], "stars": 2.5}
    assert stored(server, "skipped")[second]
    tab.press("u")
    tab.expect_saved()
    assert stored(server)[second] == {"tags": [], "stars": 2.5}
    assert not stored(server, "skipped")[second]


def test_stored_answers_are_filled_in(serve, texts_file, open_tab, stored):
    server = serve(texts_file(1), "--question", "topic=choice:billing,bug", "--question", "stars=rating:0..5")
    text_id = server.api.get("/api/next").json()["texts"][0]["id"]
    server.api.post("/api/answers", json={"text_id": text_id, "answers": {"topic": "bug"}}).raise_for_status()
    tab = open_tab(server.link)
    expect(tab.option("bug")).to_have_attribute("aria-pressed", "true")
    expect(tab.active).to_have_text("stars")
    tab.press("0")
    tab.expect_saved()
    assert stored(server) == {text_id: {"topic": "bug", "stars": 0}}


def test_many_labels_are_filtered_by_typing(serve, texts_file, open_tab, stored):
    things = ["card", "transfer", "top_up", "cash", "pin", "refund", "statement"]
    labels = [f"{thing}_problem_{letter}" for thing in things for letter in "abcdefghijk"]
    server = serve(texts_file(), "--labels", ",".join(labels))
    tab = open_tab(server.link)
    tenth = tab.press("0")
    typed = tab.press(*"Top up")
    expect(tab.page.get_by_role("option")).to_have_count(11)
    tab.press("ArrowDown", "ArrowDown", "Enter")

    skipped = tab.press(*"no such", "Enter")
    expect(tab.page.get_by_text("No label matches.")).to_be_visible()
    tab.press("Escape", "Escape", "s")
    undone = tab.press("1", "Control+z")
    # After a click on the text, letters still spell a label: "s" must not skip.
    tab.text.click()
    assert tab.press(*"statement", "Enter") == undone

    tab.expect_saved()
    # The model suggests nothing after three answers, so the reply is given a suggestion here.
    guess = {"suggestions": {"label": {"value": labels[0], "confidence": 0.01}}}
    texts = [text | guess for text in server.next(5)]
    tab.page.route("**/api/next?*", lambda route: route.fulfill(json={"texts": texts}))
    tab.page.reload()
    joined = tab.press(*"topup")
    expect(tab.page.get_by_role("option")).to_have_count(11)
    # A second Enter would take the model's suggestion for the next text.
    tab.press_quickly("Enter", "Enter")
    expect(tab.page.locator(".suggestion button")).to_be_visible()
    tab.expect_saved()
    given = {
        tenth: "card_problem_j",
        typed: "top_up_problem_c",
        undone: "statement_problem_a",
        joined: "top_up_problem_a",
    }
    assert stored(server) == {skipped: {}} | {text_id: {"label": label} for text_id, label in given.items()}
