"""Downloading and reading the findings, and what the page says of added texts."""

import re

from playwright.sync_api import expect
from support import ROWS, TOPICS, write_csv

from tutelage import Project
from tutelage.project import additions


def test_the_findings_download_and_fit_a_phone(serve, open_tab, tmp_path):
    rows = [[text, label, "ab"[at % 2], f"0{1 + at % 3}/04/2025"] for at, (text, label, _) in enumerate(ROWS[:60])]
    tab = open_tab(
        serve(write_csv(tmp_path / "t.csv", ["text", "label", "shop", "day"], [*rows, ["open", "", "a", ""]])).link
    )
    page = tab.page
    tab.press("e")
    page.get_by_label("shop").check()
    expect(page.get_by_label("Over time")).to_have_value("day")
    tab.button("Get the findings").click()
    page.get_by_label("03/04 means").select_option("month")
    tab.check_accessibility()
    with page.expect_download() as download:
        tab.button("Get the findings").dblclick()
    assert download.value.suggested_filename == "t-findings.html"
    download.value.save_as(path := tmp_path / "findings.html")

    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(path.as_uri())
    for words in ("61 texts from 4 January 2025 to 4 March 2025", "By shop", "Texts per month", "Typical texts"):
        expect(page.locator("main")).to_contain_text(words)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    tab.check_accessibility()


def test_the_page_says_what_is_new_in_added_texts_and_asks_their_checks(serve, open_tab, tmp_path):
    with Project.create(
        tmp_path / "p", [{"text": row[0]} for row in ROWS[:200]], labels=TOPICS, encoder="none"
    ) as project:
        for text_id in project.audit_texts(30):
            project.answer(text_id, {"label": ROWS[text_id - 1][1]}, reason="audit")
        server = serve(project.path)
        tab = open_tab(server.link)
        notice = tab.page.locator("#added")
        tab.text_id()
        assert server.api.get("/api/added").json() == {"added": None}
        strange = [
            [f"<img src=x> Paket {number} wurde beschädigt zugestellt, Rückgabe gewünscht"] for number in range(25)
        ]
        project.add(write_csv(tmp_path / "march.csv", ["text"], [*strange, *(row[:1] for row in ROWS[195:260])]))
        expect(notice).to_contain_text("90 rows added from march.csv, with 85 new texts")
        expect(notice).to_contain_text(re.compile(r"3\d% of the new texts are unlike.*beschädigt"))
        needed = additions.checks_needed(project.store)
        expect(notice).to_contain_text(f"after {needed} more random checks")
        dealt = server.next(needed)
        assert all(text["reason"] == "audit" and text["id"] > 200 for text in dealt)
        for text in dealt:
            server.answer(text["id"], label="other")
        expect(notice).not_to_contain_text("random check")

        notice.locator("summary").click()
        tab.check_accessibility()
        tab.button("Answer it", notice.locator("li", has_text="Paket").first).click()
        expect(tab.text).to_contain_text("Paket")
        tab.button("Dismiss", notice).click()
        tab.page.reload()
        tab.text_id()
        expect(notice).to_be_empty()
        project.add(write_csv(tmp_path / "april.csv", ["text"], [row[:1] for row in ROWS[260:]]))
        expect(notice).to_contain_text("much like the earlier texts")
