"""Audit questions, rights and holds on the real server."""

import re
from contextlib import closing

import pytest
from support import ROWS, TOPICS, eventually, write_csv

from tutelage import Project
from tutelage.live import dealer
from tutelage.live.session import Session
from tutelage.progress import Reporter
from tutelage.project.annotator import Submission
from tutelage.store.people import Person
from tutelage.web.labelling.app import create_routes

TOPIC_OF = {row[0]: row[1] for row in ROWS}
LABELS = ("--labels", ",".join(TOPICS))
FOR_ALL = {
    "next",
    "answers",
    "answers/many",
    "skip",
    "undo",
    "redo",
    "mark",
    "recent",
    "status",
    "texts/1",
    "search",
    "columns",
}


@pytest.fixture
def tickets(tmp_path):
    return write_csv(tmp_path / "tickets.csv", ["text"], [row[:1] for row in ROWS])


def test_every_fifth_question_is_an_audit_and_gives_the_accuracy(serve, tickets):
    server, asked = serve(tickets, *LABELS), []
    for _ in range(100):
        # Otherwise a busy machine serves spare texts, which have no suggestions.
        eventually(lambda: (model := server.status()["model"])["state"] == "ready" and not model["behind"])
        asked += server.next()
        server.answer(asked[-1]["id"], label=TOPIC_OF[asked[-1]["text"]]).raise_for_status()
    assert [at for at, text in enumerate(asked) if text["reason"] == "audit"] == list(range(4, 100, 5))
    assert not any(text["suggestions"] for text in asked[4::5]) and asked[-2]["suggestions"]
    question = eventually(lambda: (status := server.status())["assessed"] and status)["questions"]["label"]
    assert question["audit"]["answers"] >= 20 and question["accuracy"]["low"] < question["accuracy"]["high"]
    server.api.post("/api/audit", json={"count": 3}).raise_for_status()
    assert [text["reason"] == "audit" for text in server.next(4)] == [True, True, True, False]
    server.kill()
    with Project(server.project) as project:
        assert project.status()["questions"]["label"]["accuracy"] == question["accuracy"]


def test_rights_on_every_route(serve, tickets):
    server = serve(tickets, *LABELS)
    token = server.api.post("/api/team/invite", json={"name": "first"}).json()["token"]
    routes = [
        (method, re.sub("{.*}", "1", path))
        for path, methods in create_routes().openapi()["paths"].items()
        for method in methods
        if path != "/health"
    ]

    def refused(token, status):
        headers = {"Authorization": f"Bearer {token}"}
        return {
            path[5:]
            for method, path in routes
            if server.api.request(method, path, headers=headers, json={}).status_code == status
        }

    everything = {path[5:] for _, path in routes}
    assert everything - refused(token, 403) == FOR_ALL < refused("wrong", 401) == everything
    settling = {"text_id": 1, "answers": {"label": "bug"}, "reason": "settled"}
    assert (
        server.api.post("/api/answers", json=settling, headers={"Authorization": f"Bearer {token}"}).status_code == 403
    )
    server.api.post("/api/team/revoke", json={"name": "first"}).raise_for_status()
    assert refused(token, 401) == everything


def test_other_hosts_are_an_explicit_option(serve, tickets, monkeypatch):
    server = serve(tickets, *LABELS, "--host", "127.0.0.1")
    assert server.api.get("/api/status", headers={"Host": "desk.example"}).status_code == 403
    from fastapi.testclient import TestClient

    from tutelage.web.labelling.app import create_app

    with Project(server.project) as project, closing(Session(project, "auto", Reporter())) as session:
        client = TestClient(create_app(session, "secret", loopback=False), "http://desk.example")
        headers = {"Authorization": "Bearer secret"}
        cases = [headers, {}, headers | {"Origin": "http://other.example"}]
        assert [client.get("/api/status", headers=case).status_code for case in cases] == [200, 401, 403]


@pytest.fixture
def session(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [[f"text {at}"] for at in range(4)])
    with (
        Project.create(tmp_path / "p", file, labels=["a", "b"], encoder="none") as project,
        closing(Session(project, "auto", Reporter())) as session,
    ):
        yield session


FIRST, SECOND, THIRD = (Person(name, "annotator") for name in ("first", "second", "third"))


def ids(texts):
    return {text["id"] for text in texts}


def test_a_hold_keeps_a_text_from_others_until_it_expires(session, monkeypatch):
    held = ids(session.next(3, FIRST))
    assert ids(session.next(3, SECOND)) == {1, 2, 3, 4} - held
    assert (session.next(1, THIRD), session.held_by_others(THIRD)) == ([], 4)
    monkeypatch.setattr(dealer, "HOLD_SECONDS", 0)
    session.status(FIRST)  # The last that is heard of them.
    assert ids(session.next(4, THIRD)) == held


def test_a_second_opinion_is_blind_and_asked_of_one_other_person(session):
    session.project.team.set_overlap(2)
    session.answer(Submission([3], {"label": "a"}), FIRST)
    assert 3 not in ids(session.next(1, FIRST))
    [text] = session.next(1, SECOND)
    assert (text["id"], text["reason"], text["answers"], text["suggestions"]) == (3, "overlap", {}, {})
    assert 3 not in ids(session.next(4, THIRD))
    session.skip(3, "overlap", None, SECOND)
    assert (session.project.answers(), ids(session.next(1, THIRD))) == ({3: {"label": "a"}}, {3})
    session.answer(Submission([3], {"label": "a"}), THIRD)
    assert 3 not in ids(session.next(4))
    session.undo(3, None, THIRD)
    assert 3 in ids(session.next(4, THIRD))


def test_an_owners_correction_stands_and_the_annotator_can_still_answer(session):
    session.project.team.set_overlap(2)
    for person in (FIRST, SECOND):
        session.answer(Submission([1], {"label": "a"}), person)
    session.answer(Submission([1], {"label": "b"}, reason="list"))
    assert session.project.answers() == {1: {"label": "b"}}
    session.project.team.set_overlap(1)
    session.status()
    assert session.view(1, FIRST)["reason"] == "manual"
