from playwright.sync_api import expect
from support import ROWS, write_csv

MARKUP = "<img src=x onerror=alert(1)></td></script>"


def test_mistakes_can_be_searched_and_markup_stays_text(run, open_tab, tmp_path):
    rename = {"bug": MARKUP}
    rows = [[text, rename.get(topic, topic), MARKUP * (at % 2)] for at, (text, topic, _) in enumerate(ROWS)]
    write_csv(tmp_path / "train.csv", ["text", "label", MARKUP], rows[:220])
    write_csv(
        tmp_path / "test.csv",
        ["text", "label", MARKUP],
        [*rows[220:], [f"refund my invoice {MARKUP} zebra", "other", ""]],
    )
    run("train train.csv --encoder none -o model")
    run("evaluate model test.csv --report report.html")
    page = open_tab((tmp_path / "report.html").as_uri()).page
    shown = page.locator(".mistakes tbody tr:visible")
    assert shown.count() > 1
    page.get_by_role("searchbox").fill("ZEBRA invoice")
    expect(shown).to_have_count(1)
    expect(shown).to_contain_text(MARKUP)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True]
