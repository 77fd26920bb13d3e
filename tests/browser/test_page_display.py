"""What the page shows."""

import shlex
import subprocess
import sys

from playwright.sync_api import expect

LABELS = ("--labels", "billing,bug,account")


def test_markup_and_awkward_names_stay_plain_text(serve, texts_file, open_tab, stored):
    text = "<img src=x onerror=alert(1)> &amp; <b>bold</b>\nشكر"
    labels = ["__proto__", "constructor", "<i>tag</i>"]
    path = texts_file([text, text], **{"<u>note</u>": "<script>alert(2)</script>"})
    specs = [f"constructor=choice:{','.join(labels)}", "__proto__=multi:toString,valueOf"]
    server = serve(path, *(part for spec in specs for part in ("--question", spec)))
    tab = open_tab(server.link)
    expect(tab.card).to_contain_text("2 copies")
    assert tab.text.text_content() == text
    expect(tab.page.locator("#columns")).to_have_text("<u>note</u><script>alert(2)</script>")
    expect(tab.page.locator(".option .name")).to_have_text([*labels, "toString", "valueOf"])
    expect(tab.page.locator("#counts .unseen")).to_have_count(5)

    text_id = tab.press("1", "2", "Enter")
    tab.expect_saved()
    assert stored(server) == {text_id: {"constructor": "__proto__", "__proto__": ["valueOf"]}}
    expect(tab.page.locator("#recent .chip")).to_have_text(["__proto__", "valueOf"])
    expect(tab.page.locator("#counts .unseen")).to_have_count(3)


def test_a_huge_text_scrolls_and_leaves_the_labels_in_reach(serve, texts_file, open_tab):
    text = "x" * 500 + " lorem ipsum dolor sit" * 9100 + " the end"
    tab = open_tab(serve(texts_file([text]), *LABELS).link)
    tab.text_id()
    assert tab.text.text_content() == text
    reader = tab.page.locator("#reader")
    for width, height in ((1280, 800), (360, 640)):
        tab.page.set_viewport_size({"width": width, "height": height})
        tab.press("Home", "PageDown")
        assert 0 < reader.evaluate("node => node.scrollTop") < height
        tab.press("End")
        assert reader.evaluate("node => node.scrollHeight - node.scrollTop - node.clientHeight") < 2
        expect(tab.option("account")).to_be_in_viewport(ratio=1)
        expect(tab.page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_finished_page_names_the_next_commands_and_notices_new_texts(serve, texts_file, open_tab):
    server = serve(texts_file(2, name="it's mine"), *LABELS)
    tab = open_tab(server.link)
    tab.press("e")
    expect(tab.page.get_by_role("dialog")).to_contain_text("tutelage export")
    tab.press("Escape", "1", "s")
    tab.expect_saved()
    expect(tab.page.locator("#screen")).to_contain_text("1 text answered, 1 skipped")
    assert [shlex.split(line) for line in tab.page.locator("#screen code").all_text_contents()] == [
        ["tutelage", "export", "it's mine.tutelage", "-o", "labelled.csv", "--predictions"],
        ["tutelage", "train", "it's mine.tutelage", "-o", "model"],
    ]

    more = texts_file(["a late arrival"], name="more")
    subprocess.run([sys.executable, "-m", "tutelage", "add", server.project, more], check=True)
    expect(tab.text).to_have_text("a late arrival")


def test_suggestions_help_and_theme(one_question, open_tab):
    for text in one_question.api.get("/api/next", params={"count": 12}).json()["texts"]:
        label = {"i": "billing", "a": "bug", "c": "account"}[text["text"][0]]
        one_question.api.post(
            "/api/answers", json={"text_id": text["id"], "answers": {"label": label}}
        ).raise_for_status()
    tab = open_tab(one_question.link)
    expect(tab.page.locator("#learning")).to_contain_text("Model has learnt from 12 texts")
    tab.page.reload()
    expect(tab.page.locator(".suggestion")).to_contain_text("%")
    expect(tab.page.locator(".option.suggested")).to_have_count(1)
    expect(tab.page.locator("#why")).not_to_be_empty()

    on_screen = tab.press("?")
    expect(tab.page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    tab.press("1", "Escape")
    tab.expect_text(on_screen)

    root = tab.page.locator("html")
    tab.page.emulate_media(color_scheme="dark")
    expect(root).to_have_attribute("data-theme", "dark")
    tab.press("t")
    tab.page.reload()
    expect(root).to_have_attribute("data-theme", "light")


def test_a_failed_encoder_is_explained_and_labelling_goes_on(serve, texts_file, open_tab):
    server = serve(texts_file(), *LABELS, "--encoder", "missing/encoder", env={"HF_HUB_OFFLINE": "1"})
    tab = open_tab(server.link)
    expect(tab.notices).to_contain_text("The encoder failed")
    expect(tab.notices).to_contain_text(server.api.get("/api/status").json()["encoder"]["message"])
    tab.press("1")
    tab.expect_saved()


def test_the_page_says_what_the_slow_model_is_doing(serve, texts_file, open_tab, tiny_encoder):
    server = serve(texts_file(), "--labels", "a,b", "--encoder", tiny_encoder)
    page = open_tab(server.link).page
    expect(page.locator("#learning")).to_contain_text("Slow model follows from 50 answers")
    status = server.status()
    page.route("**/api/status", lambda route: route.fulfill(json=status))
    for slow, words in (
        ({"state": "training", "task": "Fine-tuning", "progress": 0.4}, "Fine-tuning · 40%"),
        ({"state": "waiting", "served": {"questions": {"label": {"kept": True, "answers": 65}}}}, "from 65 answers"),
        ({"state": "failed", "message": "The disk is full."}, "The disk is full."),
    ):
        status["slow"] = slow
        expect(page.locator("#learning")).to_contain_text(words)


def test_direction_blank_lines_and_room_on_a_phone(serve, texts_file, open_tab):
    arabic = "لم تصل البطاقة الجديدة حتى الآن"
    directions = {
        f"@support {arabic}": "rtl",
        f"Subject: Card order\n{arabic}": "rtl",
        "شكرا is all that the customer wrote to us": "ltr",
        "\n" * 40 + "a long complaint " * 200: "ltr",
    }
    specs = ["topic=choice:billing,bug,account", "tags=multi:urgent,legal,vip", "score=rating:0..5"]
    server = serve(texts_file(list(directions)), *(part for spec in specs for part in ("--question", spec)))
    tab = open_tab(server.link)
    tab.page.set_viewport_size({"width": 360, "height": 640})
    for at, direction in enumerate(directions.values()):
        tab.go("Texts")
        expect(tab.results.nth(at).locator(".passage")).to_have_css("direction", direction)
        tab.button("Open", tab.results.nth(at)).click()
        tab.expect_text(at + 1)
        expect(tab.text).to_have_css("direction", direction)
    assert tab.text.text_content().startswith("a long complaint")
    line = float(tab.text.evaluate("node => parseFloat(getComputedStyle(node).lineHeight)"))
    assert tab.page.locator("#reader").bounding_box()["height"] > 8 * line
    tab.press("1", "Enter")
    expect(tab.page.locator(".scale")).to_be_in_viewport(ratio=1)
