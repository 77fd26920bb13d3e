"""No answer is lost, and the page never claims more than the server has acknowledged."""

from playwright.sync_api import expect

LABELS = ("--labels", "billing,bug,account")


def test_labelling_goes_on_while_saves_hang(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    release = tab.hold("**/api/answers")
    answered = [tab.press("1") for _ in range(10)]
    on_screen = tab.text_id()
    expect(tab.state).to_have_text("Saving")
    assert stored(one_question) == {}

    release()
    tab.expect_saved()
    expect(tab.page.locator("#overall")).to_contain_text("10 of 60")
    tab.expect_text(on_screen)
    assert list(stored(one_question)) == answered


def test_a_stale_queue_does_not_bring_answered_texts_back(serve, texts_file, open_tab):
    server = serve(texts_file(6), *LABELS)
    everything = server.api.get("/api/next", params={"count": 6}).json()
    tab = open_tab(server.link)
    tab.text_id()
    held = []
    tab.page.route("**/api/next?*", lambda route: held.append(route))
    with tab.page.expect_request("**/api/next?*"):
        asked = [tab.press("1")]
    tab.expect_saved()
    asked += [tab.press("2"), tab.press("3")]
    tab.expect_saved()

    # The reply to a request from before those two saves. The next request shows that the page has taken it in.
    with tab.page.expect_request("**/api/next?*"):
        held[0].fulfill(json={"texts": [text for text in everything["texts"] if text["id"] != asked[0]]})
    asked += [tab.press("1") for _ in range(3)]
    assert len(set(asked)) == 6
    expect(tab.page.get_by_role("heading", name="Nothing left to label")).to_be_visible()


def test_answers_from_two_tabs_outlive_a_crash_and_the_tabs(serve, texts_file, open_tab, stored):
    server = serve(texts_file(), *LABELS)
    one = open_tab(server.link)
    one.text_id()
    two = open_tab(server.url)
    two.text_id()
    server.kill()

    given = {one.press("1"): "billing"}
    expect(two.state).not_to_have_text("No changes")
    given[two.press("2")] = "bug"
    given[two.press("3")] = "account"
    expect(one.state).to_have_text("3 not saved")
    expect(one.notices).to_contain_text("The server cannot be reached")
    with one.page.expect_event("dialog") as warning:
        one.page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    with one.page.expect_event("close"):
        warning.value.accept()
    two.page.close()

    server.start()
    open_tab(server.url).expect_saved()
    assert stored(server) == {text_id: {"label": label} for text_id, label in given.items()}


def test_a_lost_reply_is_retried_without_acting_twice(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    changed = tab.press("1", "r", "Enter", "2")
    tab.expect_saved()

    def lose_reply(route):
        route.fetch()
        route.fulfill(status=503, json={"error": "The disk is full."})

    tab.page.route("**/api/undo", lose_reply)
    tab.press("u")
    expect(tab.state).to_have_text("1 not saved")
    expect(tab.notices).to_contain_text("The disk is full.")
    with tab.page.expect_response("**/api/undo"):
        tab.page.get_by_role("button", name="Retry now").click()
    tab.page.unroute_all(behavior="wait")
    tab.expect_saved()
    expect(tab.notices).to_be_empty()
    assert stored(one_question) == {changed: {"label": "billing"}}


def test_a_refused_answer_is_shown_and_does_not_block_the_rest(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    kept = tab.press("1")
    tab.expect_saved()
    tab.page.route(
        "**/api/answers", lambda route: route.continue_(post_data=route.request.post_data.replace('"bug"', '"gone"'))
    )
    release = tab.hold("**/api/skip")
    skipped = tab.press("s")
    # A change that will be refused, and its undo, which must not take back the answer underneath instead.
    tab.press("r", "ArrowDown", "Enter", "2", "u", "Escape")
    later = tab.press("3")
    release()

    expect(tab.state).to_have_text("1 refused")
    expect(tab.notices).to_contain_text("gone")
    assert stored(one_question) == {kept: {"label": "billing"}, skipped: {}, later: {"label": "account"}}
    tab.page.get_by_role("button", name="Dismiss").click()
    expect(tab.notices).to_be_empty()


def test_the_token_leaves_the_address_bar_and_revives_old_tabs(one_question, open_tab, stored):
    tab = open_tab(one_question.url)
    expect(tab.page.get_by_role("heading", name="Open the link from the terminal")).to_be_visible()
    tab.page.goto(one_question.link)
    tab.text_id()
    assert "token" not in tab.page.url

    tab.page.goto(one_question.link + "-expired")
    expect(tab.notices).to_contain_text("Open the link printed in the terminal")
    answered = tab.press("2")
    expect(tab.state).to_have_text("1 not saved")
    open_tab(one_question.link)
    expect(tab.notices).to_be_empty()
    expect(tab.page.locator("#overall")).to_contain_text("1 of 60")
    assert stored(one_question) == {answered: {"label": "bug"}}


def test_answers_are_never_sent_to_another_project_on_the_same_port(serve, texts_file, open_tab, stored):
    server = serve(texts_file(), *LABELS)
    tab = open_tab(server.link)
    tab.text_id()
    server.kill()
    answered = tab.press("1")
    expect(tab.state).to_have_text("1 not saved")

    aside = server.project.rename(server.project.with_name("aside"))
    server.start()
    expect(tab.notices).to_contain_text("another project")
    assert stored(server) == {}

    server.kill()
    server.project.rename(server.project.with_name("other"))
    aside.rename(server.project)
    server.start()
    tab.expect_saved()
    assert stored(server) == {answered: {"label": "billing"}}
