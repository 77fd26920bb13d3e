"""Judging the model, reviewing answers, hunting, and taking the results away."""

import pytest
from playwright.sync_api import expect
from support import ROWS, TOPICS, eventually, read_csv, write_csv

from tutelage import Project


@pytest.fixture
def audited(tmp_path):
    """A project with 200 answers, one of them a slip, and that one's id."""
    file = write_csv(
        tmp_path / "in.csv", ["text", "size"], [[text, "long" if size > 1 else "short"] for text, _, size in ROWS]
    )
    with Project.create(tmp_path / "p.tutelage", file, labels=TOPICS, encoder="none") as project:
        for text_id in project.audit_texts(200):
            project.answer(text_id, {"label": ROWS[text_id - 1][1]}, reason="audit")
        project.answer(slip := project.search("charged", label="billing")[0], {"label": "feature"})
        return project.path, slip


def test_quality_review_hunt_and_downloads(serve, audited, open_tab):
    project, slip = audited
    server = serve(project)
    eventually(lambda: server.status()["assessed"], seconds=180)
    baseline = server.status()["questions"]["label"]["baseline"]["message"]
    tab = open_tab(server.link)
    page = tab.page
    expect(page.locator("#standing")).to_contain_text("% accuracy")
    expect(page.locator("#standing")).to_contain_text(baseline)
    share = int(100 * server.status()["questions"]["label"]["exported"]["estimate"])
    expect(page.locator("#standing p").first).to_contain_text(f"{share}% of the exported rows would be right")
    tab.go("Quality")
    expect(tab.view).to_contain_text(baseline)
    expect(page.locator(".figure")).to_have_text(f"{share}% of the exported rows would be right")
    page.get_by_label("Split by").select_option("size")
    expect(page.get_by_role("rowheader", name="long")).to_be_visible()
    for precision, words in (
        ("99.9", server.api.get("/api/threshold?precision=0.999").json()["message"]),
        ("55", "That covers"),
    ):
        page.get_by_label("Precision wanted").first.fill(precision)
        tab.button("Find the threshold").click()
        expect(tab.view).to_contain_text(words)
    tab.check_accessibility()
    with page.expect_download() as report:
        tab.button("Download the report").click()
    assert "Shares by size" in report.value.path().read_text()
    tab.button("Answer 25 audit questions now").click()
    expect(page.locator("#why")).to_contain_text("to measure the model")
    tab.button("Back to the usual questions").click()
    expect(page.locator("#mode")).to_be_empty()

    tab.go("Review")
    tab.button("Change to billing", page.locator(f".results li[data-text-id='{slip}']")).click()
    expect(tab.view).to_contain_text("Saved as billing")
    tab.check_accessibility()
    tab.go("Quality")
    expect(page.locator(".caveat")).to_contain_text(["Review has changed 1 audit answer"])

    tab.go("Questions")
    page.locator("summary", has_text="bug").click()
    tab.button("Hunt for more of these", page.locator("details[open]")).click()
    expect(page.locator("#mode")).to_contain_text("Hunting for bug")
    # The text on screen may be from before the model had turned to the hunt.
    eventually(lambda: server.next()[0]["reason"] == "hunt")
    page.reload()
    expect(page.locator("#why")).to_contain_text("hunting")
    assert ROWS[tab.text_id() - 1][1] == "bug"

    tab.press("e")
    page.get_by_label("Format").select_option("csv")
    page.get_by_label("With", exact=True).select_option("fast")
    page.get_by_label("for a paper").check()
    tab.check_accessibility()
    with page.expect_download() as export:
        tab.button("Download").click()
    rows = read_csv(export.value.path())
    assert (export.value.suggested_filename, rows[slip - 1]["label"]) == ("p-labelled.csv", "billing")
    assert all(row["label_predicted"] and row["label_audit"] for row in rows)


def test_a_refused_precision_does_not_block_the_next_download(one_question, open_tab):
    tab = open_tab(one_question.link)
    page, dialog = tab.page, tab.page.get_by_role("dialog")
    posts = tab.posts_to("export")
    tab.press("1", "e")
    page.get_by_label("With", exact=True).select_option("none")
    with page.expect_download():
        tab.button("Download").dblclick()
    expect(dialog).to_contain_text("Downloaded.")
    page.get_by_label("With", exact=True).select_option("sure")
    page.get_by_label("Precision wanted").fill("100")
    tab.button("Download").click()
    expect(dialog).not_to_contain_text("Downloaded.")
    page.get_by_label("With", exact=True).select_option("none")
    with page.expect_download():
        tab.button("Download").click()
    assert len(posts) == 2


def test_the_report_takes_each_questions_precision(three_questions, open_tab):
    status = three_questions.status()
    figure = {"estimate": 0.5, "low": 0.4, "high": 0.6}
    status["questions"]["score"] |= {"audit": {"answers": 30, "message": None}, "rmse": figure, "curve": []}
    tab = open_tab("about:blank")
    tab.page.route("**/api/status", lambda route: route.fulfill(json=status))
    tab.page.goto(three_questions.link)
    tab.go("Quality")
    tab.page.locator("section", has_text="score").get_by_label("Precision wanted").fill("80")
    with tab.page.expect_response("**/api/report") as reply:
        tab.button("Download the report").click()
    assert reply.value.request.post_data_json["precision"] == {"topic": 0.95, "tags": 0.95, "score": 0.8}
    assert reply.value.ok


def test_review_counts_down_reaches_every_entry_and_keeps_its_place(serve, tmp_path, open_tab):
    file = write_csv(tmp_path / "in.csv", ["text"], [row[:1] for row in ROWS])
    with Project.create(tmp_path / "p.tutelage", file, labels=TOPICS, encoder="none") as project:
        for text_id, (_, topic, _) in enumerate(ROWS, 1):
            project.answer(text_id, {"label": TOPICS[TOPICS.index(topic) - (text_id % 6 == 0)]})
    server = serve(project.path)
    eventually(lambda: server.status()["assessed"], seconds=180)
    total = server.api.get("/api/review").json()["total"]
    tab = open_tab(server.link)
    tab.go("Review")
    expect(tab.results).to_have_count(25)
    tab.button("Show more").click()
    expect(tab.results).to_have_count(min(total, 50))

    posts, entry = tab.posts_to("answers"), tab.results.nth(26)
    text_id = int(entry.get_attribute("data-text-id"))
    before = server.api.get(f"/api/texts/{text_id}").json()["text"]["answers"]
    entry.get_by_role("button", name="Change to").dblclick()
    expect(tab.view).to_contain_text(f"{total - 1} answers in doubt")
    tab.button("Undo", entry).click()
    expect(tab.view).to_contain_text(f"{total} answers in doubt")
    assert (len(posts), server.api.get(f"/api/texts/{text_id}").json()["text"]["answers"]) == (1, before)

    tab.button("Something else", entry).click()
    tab.expect_text(text_id)
    tab.press("5")
    expect(entry).to_contain_text("Saved as other.")
    expect(entry).to_be_in_viewport()
    tab.expect_saved()
    assert server.api.get(f"/api/texts/{text_id}").json()["text"]["answers"] == {"label": "other"}
