"""Several people in one project."""

from playwright.sync_api import expect
from support import eventually

LABELS = ("--labels", "billing,bug,account")
MARKUP = "<img src=x onerror=alert(1)>"


def test_inviting_disagreeing_and_settling(serve, texts_file, open_tab):
    server = serve(texts_file(1), *LABELS)
    tab = open_tab(server.link)
    page = tab.page
    tab.text_id()
    tab.go("Team")
    page.get_by_label("People per text").fill("2")
    tab.button("Set the overlap").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    tab.button("Make a link").click()
    guest = open_tab(page.locator("#view code").text_content(), "guest")
    expect(guest.page.locator("#tabs a")).to_have_text(["Label", "Texts"])

    # The only text reaches the guest, since an owner who is not labelling holds none.
    guest.press("f", "c")
    guest.page.keyboard.type("Is this spam?\n2")
    expect(page.get_by_role("row", name=MARKUP).get_by_role("cell").nth(1)).to_have_text("1")

    tab.go("Label")
    expect(page.locator("#why")).to_contain_text("Someone else")
    expect(page.locator("#remarks")).to_contain_text(f"{MARKUP}: Flagged. Is this spam?")
    tab.check_accessibility()
    tab.button(f"Clear the flag and note of {MARKUP}").click()
    tab.press("1")
    tab.expect_saved()
    assert server.api.post("/api/search", json={"state": "flagged"}).json()["total"] == 0

    tab.go("Team")
    expect(tab.view).to_contain_text("1 disagreement to settle")
    tab.check_accessibility()
    posts = tab.posts_to("answers")
    tab.button(f"bug ({MARKUP})").dblclick()
    expect(tab.view).to_contain_text("Nothing to settle")
    assert server.api.get("/api/texts/1").json()["text"]["answers"] == {"label": "bug"}
    tab.button("Undo", tab.view).click()
    expect(tab.view).to_contain_text("1 disagreement to settle")
    expect(tab.results).to_have_count(1)
    assert len(posts) == 1


def test_a_link_is_taken_away_only_after_asking_and_then_locks_the_page(serve, texts_file, open_tab):
    server = serve(texts_file(), *LABELS)
    tab = open_tab(server.link)
    tab.go("Team")
    questions, agree = [], [False, True, False, True]

    def reply(dialog):
        questions.append(dialog.message)
        (dialog.accept if agree[len(questions) - 1] else dialog.dismiss)()

    def invite():
        tab.page.get_by_label("Name", exact=True).fill("guest")
        tab.button("Make a link").click()

    def new_link():
        expect(tab.page.get_by_label("Name", exact=True)).to_be_empty()
        expect(tab.button("Revoke guest")).to_be_visible()
        return tab.page.locator("#view code").text_content()

    tab.page.on("dialog", reply)
    invite()
    guest = open_tab(new_link(), "guest")
    lock = guest.page.get_by_role("heading", name="This link no longer works")
    invite()
    guest.press("1")
    guest.expect_saved()
    invite()
    expect(lock).to_be_visible()
    guest.page.goto(new_link())

    tab.button("Revoke guest").click()
    guest.text_id()
    release = guest.hold("**/api/answers")
    guest.press("2")
    tab.button("Revoke guest").click()
    expect(tab.view).to_contain_text("revoked")
    release()
    expect(lock).to_be_visible()
    expect(guest.state).to_have_text("1 refused")
    expect(guest.card).to_be_hidden()
    assert ["Replace it?" in words for words in questions] == [True, True, False, False]

    invite()
    again = open_tab(new_link(), "guest")
    again.press("3")
    eventually(lambda: server.status()["questions"]["label"]["counts"]["account"])
    assert server.status()["questions"]["label"]["counts"] == {"billing": 1, "bug": 0, "account": 1}
