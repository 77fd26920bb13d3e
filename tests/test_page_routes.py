"""What the page relies on from its routes, against a session in this process."""

from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from support import eventually, write_csv

from tutelage import Project
from tutelage.live.session import Session
from tutelage.progress import Reporter
from tutelage.web.labelling.app import create_app


class Caller:
    def __init__(self, session, token="secret"):
        self.session = session
        app = create_app(session, "secret")
        self.client = TestClient(app, "http://localhost/api/", headers={"Authorization": f"Bearer {token}"})

    def get(self, route, **query):
        return self.client.get(route, params=query).json()

    def post(self, route, status=200, **body):
        reply = self.client.post(route, json=body)
        assert reply.status_code == status, reply.text
        return reply.json()

    def invite(self, name):
        return Caller(self.session, self.post("team/invite", name=name)["token"])


@pytest.fixture
def newcomer(tmp_path):
    """The owner of a project that has no question yet."""
    rows = [[f"text {number}", number, ""] for number in range(1, 5)]
    file = write_csv(tmp_path / "in.csv", ["text", "rating", "blank"], rows)
    with (
        Project.create(tmp_path / "p", file, encoder="none") as project,
        closing(Session(project, "auto", Reporter())) as session,
    ):
        yield Caller(session)


@pytest.fixture
def owner(newcomer):
    questions = [
        {"name": name, "kind": kind, "labels": list("abc")} for name, kind in [("topic", "choice"), ("tags", "multi")]
    ]
    newcomer.post("setup", text=["text"], questions=questions)
    return newcomer


def test_a_question_named_like_a_column_takes_it_only_when_told_to(newcomer):
    question = {"name": "Rating", "kind": "rating"}
    assert newcomer.post("setup", 409, text=["text"], questions=[question])["column"] == "rating"
    assert newcomer.get("status")["questions"] == {}
    newcomer.post("setup", text=["text"], questions=[{"name": "blank", "kind": "rating"}])
    newcomer.post("questions", 409, **question)
    newcomer.post("questions", **question, use_column=True)
    assert newcomer.get("status")["questions"]["Rating"]["answered"] == 4


def test_errors_of_the_set_up_name_no_option(newcomer):
    fine = {"name": "topic", "kind": "choice", "labels": ["a", "b"]}
    for text, questions, cause in [
        ("text", [fine | {"labels": ["a"]}], "needs 2"),
        ("text", [fine | {"name": "text"}], "holds the texts"),
        ("text", [fine, fine], "already"),
        ("text", [fine | {"name": "rating", "use_column": True}], "is not a label"),
        ("text", [{"name": "rating", "kind": "rating", "high": 2, "use_column": True}], "is not a rating"),
        ("body", [fine], "no column"),
        ("blank", [fine], "is empty"),
    ]:
        error = newcomer.post("setup", 422, text=[text], questions=questions)["error"]
        assert cause in error and "--" not in error, error


def test_a_bulk_action_is_counted_undone_and_redone(owner):
    owner.post("only-if", question="tags", other="topic", labels=["a"])
    owner.post("answers/many", text_ids=[1, 2], answers={"tags": ["a"]})
    owner.post("answers", text_id=3, answers={"topic": "b"})
    counts = owner.post("answers/many", text_ids=[1, 2, 3], answers={"tags": ["b"]}, mode="add")
    assert counts == {"answered": 2, "left_out": 1}
    undone = owner.post("undo", text_id=2, request_id="back")
    assert (undone["count"], undone["text"]["id"], undone["text"]["answers"]) == (2, 2, {"tags": ["a"]})
    assert owner.post("answers", text_id=3, answers={"tags": []})["left_out"] == 1
    redone = owner.post("redo", of_request="back")
    assert (redone["text_ids"], redone["text"]["answers"]) == ([1, 2], {"tags": ["a", "b"]})
    assert owner.post("redo") == {"text": None, "count": 0, "text_ids": []}


def test_an_old_tab_does_not_overwrite_an_answer_that_it_has_not_seen(owner):
    first = {"text_id": 1, "answers": {"topic": "a"}, "was": {"topic": None}, "request_id": "first"}
    owner.post("answers", **first)
    assert owner.get("next", showing=1)["showing"]["answers"] == {"topic": "a"}
    refused = owner.post("answers", 409, text_id=1, answers={"topic": "b"}, was={"topic": None})
    assert refused["text"]["answers"] == {"topic": "a"}
    owner.post("answers", text_id=1, answers={"topic": "b"}, was={"topic": "a"})
    assert owner.post("answers", **first)["text"]["answers"] == {"topic": "b"}, "sent again after a lost reply"
    owner.post("team/overlap", annotators=2)
    owner.invite("second").post("answers", text_id=1, answers={"topic": "c"}, was={"topic": None})


def test_reasons_that_are_not_the_callers_are_refused(owner):
    annotator = owner.invite("first")
    for route, body in [("answers", {"answers": {"topic": "a"}}), ("skip", {})]:
        for reason in ("import", "condition"):
            for caller in (owner, annotator):
                caller.post(route, 422, text_id=1, reason=reason, **body)
        for reason in ("review", "settled"):
            annotator.post(route, 403, text_id=1, reason=reason, **body)
    assert owner.session.project.history() == []


def test_an_owners_bulk_answer_settles_only_what_others_have_answered(owner):
    owner.invite("first").post("answers", text_id=1, answers={"topic": "a"})
    owner.post("answers/many", text_ids=[1, 2], answers={"topic": "b"})
    assert [text["reason"] for text in owner.post("search", state="answered")["texts"]] == ["settled", "list"]


def test_texts_are_held_until_they_are_done_or_their_holder_leaves(owner):
    annotator = owner.invite("first")
    assert len(owner.get("next", count=4)["texts"]) == 4
    owner.post("answers", text_id=1, answers={"topic": "a"})
    assert annotator.get("next") == {"texts": [], "held": 4}
    assert owner.get("next", count=0) == {"texts": []}
    owner.get("status")
    assert len(annotator.get("next", count=4)["texts"]) == 4
    owner.post("team/revoke", name="first")
    assert len(owner.get("next", count=4)["texts"]) == 4


def test_a_link_that_has_ended_says_why_and_a_revoked_one_has_no_successor(owner):
    replaced, revoked = owner.invite("first"), owner.invite("first")
    assert revoked.get("status")["you"]["revocations"] == 0
    owner.post("team/revoke", name="first")
    assert owner.invite("first").get("status")["you"]["revocations"] == 1
    assert replaced.post("skip", 401, text_id=1)["replaced"] and revoked.post("skip", 401, text_id=1)["revoked"]
    assert list(Caller(owner.session, "unknown").get("status")) == ["error"]


def test_an_owner_sees_and_clears_a_teammates_flag_and_note(owner):
    annotator = owner.invite("first")
    annotator.post("mark", text_id=1, flagged=True, note="odd")
    assert owner.get("texts/1")["text"]["others_notes"] == [{"annotator": "first", "flagged": True, "note": "odd"}]
    owner.invite("second").post("mark", 403, text_id=1, annotator="first", note="")
    owner.post("mark", 422, text_id=1, annotator="first", note="forged")
    assert owner.post("mark", text_id=1, annotator="first", flagged=False, note="")["text"]["others_notes"] == []


def test_a_hunt_follows_its_label_through_edits(owner):
    owner.post("hunt", question="topic", label="b")
    owner.post("labels", action="add", question="topic", label="d")
    owner.post("labels", action="retire", question="topic", label="a")
    owner.post("labels", action="rename", question="topic", label="b", to="bug")
    owner.post("questions/rename", question="topic", to="subject")
    assert owner.get("status")["hunt"] == {"question": "subject", "label": "bug"}
    owner.post("answers", text_id=1, answers={"subject": "bug"})
    owner.post("answers", text_id=2, answers={"subject": "c"})
    eventually(lambda: "hunt" in {text["reason"] for text in owner.get("next", count=4)["texts"]})
    owner.post("labels", action="retire", question="subject", label="bug")
    assert owner.get("status")["hunt"] is None


def test_lists_of_doubts_and_disagreements_have_pages(owner, monkeypatch):
    owner.post("team/overlap", annotators=2)
    revision = owner.get("status")["revision"]
    for name, topic in [("first", "a"), ("second", "b")]:
        owner.invite(name).post("answers/many", text_ids=[1, 2, 3], answers={"topic": topic})
    assert owner.get("status")["revision"] != revision
    owner.post("answers", text_id=1, answers={"topic": "a"}, reason="settled")
    team = owner.get("team", offset=1)
    assert (team["unsettled"], [entry["text_id"] for entry in team["disagreements"]]) == (2, [3])
    monkeypatch.setattr(owner.session, "consult", lambda _: [{"text_id": text_id} for text_id in (4, 3, 2)])
    review = owner.get("review", offset=1, count=1)
    [text] = [entry["text"] for entry in review["answers"]]
    assert (review["total"], text["id"], text["copies"], text["columns"]["rating"]) == (3, 3, 1, "3")


def test_an_export_leaves_the_cascade_to_the_projects_size_as_the_command_does(owner, monkeypatch):
    asked, make = [], owner.session.downloads.make
    monkeypatch.setattr(owner.session.downloads, "make", lambda *job, **how: asked.append(how) or make(*job, **how))
    assert owner.client.post("export", json={}).text.count("\n") == 5
    assert asked[0]["cascade"] is None
