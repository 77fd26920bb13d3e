"""Whatever shows as chosen is stored or visibly pending, however the text is left."""

import pytest
from playwright.sync_api import expect
from support import eventually

COMPLETE = ("1", "1", "Enter", "4")
ANSWERS = {"topic": "billing", "tags": ["urgent"], "score": 4}


@pytest.fixture
def tab(three_questions, open_tab):
    return open_tab(three_questions.link)


@pytest.fixture
def saved(tab, three_questions, stored):
    """Waits for "Saved", and gives what the server then holds."""

    def saved(key="answers"):
        tab.expect_saved()
        return stored(three_questions, key)

    return saved


def number_field(tab):
    return tab.page.get_by_label("score: a number from 0 to 5")


def test_skipping_stores_the_ticks(tab, saved):
    text_id = tab.press("1", "1", "2")
    expect(tab.state).to_have_text("Not saved yet")
    tab.press("s")
    assert saved() == {text_id: {"topic": "billing", "tags": ["urgent", "legal"]}}
    assert saved("skipped") == {text_id: True}


def test_changes_to_a_recent_answer_are_stored_on_leaving_it(tab, saved):
    first, second = tab.press(*COMPLETE), tab.press(*COMPLETE)
    tab.reopen(first)
    tab.option("vip").click()
    expect(tab.state).to_have_text("Not saved yet")
    tab.reopen(second)
    number_field(tab).fill("4.5")
    tab.option("bug").click()
    assert saved() == {first: ANSWERS | {"tags": ["urgent", "vip"]}, second: ANSWERS | {"topic": "bug", "score": 4.5}}

    tab.reopen(first)
    number_field(tab).fill("1,5")
    tab.go("Texts")
    assert saved()[first]["score"] == 1.5


def test_a_number_that_cannot_be_stored_is_not_dropped_in_silence(tab, saved):
    text_id = tab.press(*COMPLETE)
    tab.reopen(text_id)
    number_field(tab).fill("7")
    tab.option("bug").click()
    expect(tab.page.get_by_text("Enter a number from 0 to 5.")).to_be_visible()
    expect(tab.state).to_have_text("Not saved yet")
    tab.button("Save and go back").click()
    expect(tab.message).to_have_text("“7” was not saved: score takes a number from 0 to 5.")
    assert saved() == {text_id: ANSWERS | {"topic": "bug"}}


def test_a_change_to_a_half_skipped_text_is_stored_at_once(tab, saved):
    text_id = tab.press("1", "s")
    tab.reopen(text_id)
    tab.option("bug").click()
    assert (saved(), saved("skipped")) == ({text_id: {"topic": "bug"}}, {text_id: True})


def test_undo_takes_back_one_answer_and_the_others_outlast_a_reload(tab, saved):
    text_id = tab.press(*COMPLETE)
    tab.press("u")
    assert saved() == {text_id: {"topic": "billing", "tags": ["urgent"]}}
    tab.page.reload()
    tab.expect_text(text_id)
    expect(tab.chosen.locator(".name")).to_have_text(["billing", "urgent"])
    tab.press("2")
    assert saved() == {text_id: ANSWERS | {"score": 2}}


def test_a_reload_keeps_ticks_that_were_not_confirmed(tab, three_questions, stored):
    text_id = tab.press("2", "3")
    tab.page.reload()
    tab.expect_text(text_id)
    expect(tab.chosen.locator(".name")).to_have_text(["bug", "vip"])
    eventually(lambda: stored(three_questions) == {text_id: {"topic": "bug", "tags": ["vip"]}})


@pytest.mark.parametrize(("keys", "score"), [(".5", 0.5), (",5", 0.5), ("4.5", 4.5), (".2.5", 2.5), ("/3", 3)])
def test_a_rating_is_stored_as_it_was_typed(tab, saved, keys, score):
    text_id = tab.press("1", "1", "Enter")
    tab.press_quickly(*keys, "Enter")
    assert saved() == {text_id: ANSWERS | {"score": score}}


def test_undo_removes_a_tick_before_it_touches_the_previous_text(tab, saved):
    first = tab.press(*COMPLETE)
    second = tab.press("ArrowDown", "2", "3", "u")
    expect(tab.chosen.locator(".name")).to_have_text(["legal"])
    tab.press("u")
    tab.expect_text(second)
    expect(tab.chosen).to_have_count(0)
    assert saved() == {first: ANSWERS}


def test_a_double_press_acts_once(tab, saved):
    text_id = tab.press("1", "ArrowDown", "4")
    tab.option("vip").dblclick()
    tab.press_quickly("Enter", "Enter")
    second = tab.text_id()
    tab.button("Skip").dblclick()
    assert saved() == {text_id: ANSWERS | {"tags": ["vip"]}, second: {}}
    tab.button("Undo").dblclick()
    assert list(saved()) == [text_id]


def test_a_text_answered_in_another_tab_is_not_asked_again(one_question, open_tab, stored):
    old, new = open_tab(one_question.link), open_tab(one_question.url)
    while old.text_id() != new.text_id():  # The learner made new proposals in between.
        old.page.reload()
        new.page.reload()
    text_id = new.press("1")
    expect(old.message).to_contain_text("answered in another tab")
    other = old.press("2")
    eventually(lambda: stored(one_question) == {text_id: {"label": "billing"}, other: {"label": "bug"}})


def test_a_stale_page_learns_of_an_answer_and_never_overwrites_it(one_question, open_tab, stored):
    tab = open_tab(one_question.link)
    one_question.answer(noticed := tab.text_id(), label="account").raise_for_status()
    expect(tab.message).to_contain_text("answered elsewhere")

    unnoticed = tab.text_id()
    release = tab.hold("**/api/next?*")
    one_question.answer(unnoticed, label="account").raise_for_status()
    assert tab.press("1") == unnoticed
    expect(tab.state).to_have_text("1 refused")
    release()
    assert stored(one_question) == {noticed: {"label": "account"}, unnoticed: {"label": "account"}}
