"""Downloading the findings, and reading them."""

from playwright.sync_api import expect
from support import ROWS, write_csv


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
