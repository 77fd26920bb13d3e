"""Markup in all that users name or write, and changes that do not come out as they were meant."""

import json

from playwright.sync_api import expect
from support import ROWS, write_csv

from tutelage import Project


def markup(word):
    """It would break out of an attribute, a cell, a title or a script, and leave an element behind."""
    return f"{word}\"'></title></script></td><x-hurt>&amp"


TEXT, LABEL, QUESTION, PERSON, NOTE, COLUMN, CELL, GUIDE = map(
    markup, ("text", "bug", "topic", "person", "note", "column", "cell", "guide")
)
LABELS = [LABEL, "other"]
TABLE = [[f"{TEXT} {text}", LABELS[topic != "bug"], CELL * (at % 2)] for at, (text, topic, _) in enumerate(ROWS[:100])]


def expect_as_text(page, *values, within="body"):
    for value in values:
        expect(page.locator(within)).to_contain_text(value)
    assert page.locator("x-hurt").count() == 0


def test_markup_stays_text_in_every_view_and_the_projects_report(serve, tmp_path, open_tab):
    file = write_csv(tmp_path / "<x-hurt>.csv", ["text", COLUMN], [row[::2] for row in TABLE])
    with Project.create(tmp_path / "<x-hurt>", file, encoder="none") as project:
        server = serve(project.path)
        tab = open_tab(server.link)
        page = tab.page
        expect_as_text(page, "<x-hurt>.csv", TEXT, COLUMN, CELL, within="#view")
        question = {"name": QUESTION, "kind": "choice", "labels": LABELS}
        server.api.post("/api/setup", json={"text": ["text"], "questions": [question]}).raise_for_status()
        project.edit.describe_label(LABEL, GUIDE)
        project.edit.set_guidelines(GUIDE)
        for text_id in project.audit_texts(90):
            project.answer(text_id, {QUESTION: TABLE[text_id - 1][1]}, reason="audit")
        project.team.invite(PERSON)
        with Project(project.path, annotator=PERSON) as guest:
            guest.mark(1, flagged=True, note=NOTE)
            for text_id in project.search(label="other")[:10]:
                guest.answer(text_id, {QUESTION: LABEL})
        project.report(tmp_path / "report.html", by=[COLUMN])
    page.goto("about:blank")
    page.goto(server.link)
    expect_as_text(page, TEXT, LABEL, QUESTION)
    tab.press("g")
    expect_as_text(page, GUIDE, within="#guides")
    page.keyboard.press("Escape")
    shown = {
        "Texts": (TEXT, LABEL, PERSON, NOTE, COLUMN),
        "Questions": (QUESTION, LABEL, GUIDE),
        "Review": (TEXT, LABEL),
        "Team": (PERSON, TEXT, LABEL),
        "Groups": (LABEL,),
        "Quality": (LABEL, COLUMN),
    }
    assert set(page.locator("#tabs a").all_text_contents()) == {"Label", *shown}
    for view, values in shown.items():
        tab.go(view)
        expect(page.locator("#view-title")).to_have_text(view)
        expect_as_text(page, *values, within="#view")
    page.get_by_label("Split by").select_option(COLUMN)
    expect_as_text(page, CELL, within="#view")
    expect_as_text(open_tab((tmp_path / "report.html").as_uri()).page, QUESTION, LABEL, COLUMN, CELL)


def test_markup_stays_text_in_the_reports_of_commands(run, tmp_path, open_tab):
    write_csv(tmp_path / "<x-hurt>.csv", ["text", QUESTION, COLUMN], TABLE[:70])
    write_csv(tmp_path / "test.csv", ["text", QUESTION, COLUMN], TABLE[70:])
    data = f"<x-hurt>.csv --target {QUESTION} --model nblr"
    run(f"train {data} -o model")
    run("evaluate model test.csv --report errors.html")
    run(f"simulate {data} --strategy random --budget 50 --runs 1 --workers 1 -o simulated")
    run(f"tune {data} --trials 2 --method random --workers 1 -o tuned")
    for report, values in [
        ("errors.html", (TEXT, LABEL, QUESTION, COLUMN)),
        ("simulated/report.html", ("<x-hurt>",)),
        ("tuned/report.html", (QUESTION,)),
    ]:
        expect_as_text(open_tab((tmp_path / report).as_uri()).page, *values)


def test_what_others_overrule_is_not_called_saved(serve, texts_file, open_tab):
    server = serve(texts_file(3), "--labels", "billing,bug")
    server.api.post("/api/team/overlap", json={"annotators": 3}).raise_for_status()
    token = server.api.post("/api/team/invite", json={"name": "guest"}).json()["token"]
    tab = open_tab(f"{server.url}/#token={token}")
    page, first = tab.page, tab.press("2")
    tab.expect_saved()
    for name in ("second", "third"):
        with Project(server.project, annotator=name) as other:
            other.answer(first, {"label": "billing"})
    page.keyboard.press("Control+z")
    expect(tab.card).to_contain_text("Undone: bug")
    tab.expect_saved()
    with Project(server.project) as project:
        assert {entry.annotator for entry in project.store.log.opinions(first)} == {"second", "third"}

    tab.go("Texts")
    page.get_by_label("Select all").check()
    tab.view.get_by_role("button", name="bug", exact=True).click()
    expect(tab.view).to_contain_text("other people’s answers overrule it on 1 of 3 texts")
    expect(tab.view).not_to_contain_text("Saved")
    assert server.status()["questions"]["label"]["counts"] == {"billing": 1, "bug": 2}

    full = {"status": 503, "body": json.dumps({"error": "Check that the disk has room."})}
    page.route("**/api/answers", lambda route: route.fulfill(**full))
    failed = server.status() | {"you": {"name": "guest", "role": "annotator", "invited": True}}
    failed["model"] |= {"state": "failed", "message": "It ran out of luck."}
    page.route("**/api/status", lambda route: route.fulfill(json=failed))
    tab.view.get_by_role("button", name="Open", exact=True).first.click()
    tab.press("1")
    for words in ("1 change not saved yet", "the disk has room", "The model failed", "It ran out of luck."):
        expect(tab.notices).to_contain_text(words)
    expect(tab.state).not_to_have_text("Saved")
