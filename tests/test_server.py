import itertools
import os
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest
from support import TOPICS, eventually, example, write_csv

from tutelage import Project
from tutelage.errors import StorageError
from tutelage.live import learner_client
from tutelage.live.session import Session
from tutelage.progress import Reporter
from tutelage.project.annotator import Submission

TEXTS, TRUTH = example()
TOPIC_OF = dict(zip(TEXTS, TRUTH, strict=True))
LABELS = ("--labels", ",".join(TOPICS))


@pytest.fixture
def tickets(tmp_path):
    return write_csv(tmp_path / "tickets.csv", ["id", "text"], [[f"T{n}", text] for n, text in enumerate(TEXTS)])


def label(server, count):
    for _ in range(count):
        (text,) = server.next()
        server.answer(text["id"], label=TOPIC_OF[text["text"]]).raise_for_status()


def caught_up(server):
    return eventually(
        lambda: (model := server.status()["model"])["behind"] == 0 and model["state"] == "ready" and model
    )


def test_the_loop_learns_logs_reasons_and_resumes(serve, tickets, tiny_encoder):
    server = serve(tickets, *LABELS, "--encoder", tiny_encoder)
    eventually(lambda: server.status()["encoder"]["state"] == "ready")
    assert server.status()["encoded"] == 300
    for _ in range(30):
        label(server, 1)
        model = caught_up(server)
    assert model["answers"] == 30
    (text,) = server.next()
    assert text["suggestions"]["label"]["value"] in TOPICS
    assert text["columns"] == {"id": f"T{text['id'] - 1}"}
    assert not any("libtorch" in part.path for part in psutil.Process(server.process.pid).memory_maps())
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    assert "Stopped with 30 texts answered" in server.log.read_text()
    with Project(server.project) as project:
        assert {entry["reason"] for entry in project.history()} >= {"label-name", "coverage", "uncertain"}
    server.start()
    assert caught_up(server)["answers"] == 30
    assert len(server.next(1000)) == 270
    eventually(lambda: "random" not in {text["reason"] for text in server.next(1000)})


def test_a_request_sent_twice_is_one_answer_and_one_undo(serve, tickets):
    server = serve(tickets, *LABELS)
    assert [server.answer(7, label="bug").status_code for _ in range(2)] == [200, 200]
    server.api.post("/api/skip", json={"text_id": 8}).raise_for_status()
    assert [text["id"] for text in server.api.get("/api/recent").json()["texts"]] == [8, 7]
    assert not {7, 8} & {text["id"] for text in server.next(300)}
    undone = [server.api.post("/api/undo", json={}).json()["text"] for _ in range(3)]
    assert [text and text["id"] for text in undone] == [8, 7, None]
    assert len(server.next(300)) == server.status()["remaining"] == 300


def test_bad_requests_are_explained_and_store_nothing(serve, tickets):
    server = serve(tickets, *LABELS)
    for body, status, words in [
        ('{"text_id": 1, "answers": {"label": "nope"}}', 422, "'nope' is not a label"),
        ('{"text_id": 1, "answers": {"label": "\\ud800"}}', 422, "is not a label"),
        ('{"text_id": 1, "answers": {"\\ud800": NaN}}', 422, ""),
        ('{"text_id": 1, "answers": {"topic": "bug"}}', 422, "no question 'topic'"),
        ('{"text_id": 1, "answer": {"label": "bug"}}', 422, "'answer'"),
        ('{"text_id": 1, "answers": {}}', 422, "no answer"),
        ('{"text_id": true, "answers": {"label": "bug"}}', 422, "text_id"),
        ('{"text_id": 99999999999999999999, "answers": {"label": "bug"}}', 404, "no text"),
        ('{"text_id": ', 422, "JSON"),
        (" " * 1_000_001, 413, "1 MB"),
    ]:
        reply = server.api.post("/api/answers", content=body, headers={"Content-Type": "application/json"})
        assert (reply.status_code, words in reply.json()["error"]) == (status, True), body[:80]
    assert server.api.get("/api/next?count=-1").status_code == 422
    assert server.status()["answered"] == 0


def test_token_host_and_origin_are_checked(serve, tickets):
    server = serve(tickets, *LABELS)
    routes = [("GET", f"/api/{name}") for name in ("next", "status", "recent")]
    routes += [("POST", f"/api/{name}") for name in ("answers", "skip", "undo")]
    for headers, status in [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": b"Bearer \xe9"}, 401),
        ({"Host": "example.com"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        for method, path in routes:
            assert server.api.request(method, path, headers=headers, json={"text_id": 1}).status_code == status
    assert server.api.get("/api/status", headers={"Origin": server.url}).is_success
    page = server.api.get("/", headers={"Authorization": ""})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert server.api.get("/static/%2e%2e/app.py").status_code == 404
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


def test_kill_9_loses_no_acknowledged_answer_and_leaves_no_process(serve, tickets, tiny_encoder):
    server, rng, acknowledged = serve(tickets, *LABELS, "--encoder", tiny_encoder), random.Random(0), {}
    for _ in range(4):
        workers = psutil.Process(server.process.pid).children(recursive=True)
        killer = threading.Timer(rng.uniform(0.1, 0.8), server.kill)
        with suppress(httpx.TransportError):
            for sent in itertools.count():
                text_id, topic = len(acknowledged) % 300 + 1, rng.choice(TOPICS)
                acknowledged.pop(text_id, None)  # Until the reply comes, either answer may stand.
                server.answer(text_id, label=topic).raise_for_status()
                acknowledged[text_id] = {"label": topic}
                if sent == 1:  # However busy the machine, each round has answers to lose.
                    killer.start()
        killer.join()
        eventually(lambda: not any(map(is_alive, workers)))  # noqa: B023
        server.start()
        with Project(server.project) as project:
            assert acknowledged.items() <= project.answers().items()
    assert acknowledged


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_two_clients_and_an_import_at_once(serve, tmp_path):
    server = serve(write_csv(tmp_path / "in.csv", ["text"], [[f"text {n}"] for n in range(400)]), "--labels", "a,b")
    more = write_csv(tmp_path / "more.csv", ["text"], [[f"more {n}"] for n in range(100)])
    with ThreadPoolExecutor(2) as clients, Project(server.project) as project:
        replies = clients.map(lambda text_id: server.answer(text_id, label="ab"[text_id % 2]), range(1, 401))
        project.add(more)
        assert all(reply.status_code == 200 for reply in replies)
    assert caught_up(server)["answers"] == 400
    assert {text["text"] for text in server.next(1000)} == {f"more {n}" for n in range(100)}


def test_without_a_download_labelling_goes_on_and_says_so(serve, tickets):
    server = serve(tickets, *LABELS, "--encoder", "auto")
    eventually(lambda: server.status()["encoder"]["state"] == "failed")
    assert "n-grams" in server.status()["encoder"]["message"]
    eventually(lambda: "could not be downloaded" in server.log.read_text())
    label(server, 3)
    assert caught_up(server)["answers"] == 3


def test_a_killed_worker_and_a_deleted_cache_mend_themselves(serve, tickets, tiny_encoder):
    server = serve(tickets, *LABELS, "--encoder", tiny_encoder)
    eventually(eventually(psutil.Process(server.process.pid).children)[0].children)[0].kill()
    eventually(lambda: server.status()["encoder"]["state"] == "ready")
    shutil.rmtree((server.project / "cache").rename(server.project / "gone"))  # The server may be writing there.
    label(server, 3)
    eventually(lambda: sum(file.stat().st_size for file in server.project.glob("cache/*.db")) > 300 * 256)
    eventually(lambda: server.status()["encoded"] == 300)
    assert caught_up(server)["answers"] == 3


BROKEN = """
import sys, threading
if sys.orig_argv[-1] == "learn":
    from tutelage.learner.chooser import Chooser
    Chooser.propose = lambda *_, **options: {}
"""


@pytest.mark.parametrize(("fault", "words"), [("1 / 0", "ZeroDivisionError"), ("threading.Event().wait()", "busy")])
def test_texts_keep_coming_when_the_model_breaks(tickets, tmp_path, monkeypatch, fault, words):
    (tmp_path / "sitecustomize.py").write_text(BROKEN.format(fault))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(learner_client, "_STUCK_SECONDS", 0 if words == "busy" else 60)
    project = Project.create(tmp_path / "p", tickets, labels=TOPICS, encoder="none")
    with project, closing(Session(project, "auto", Reporter())) as session:
        for _ in range(20):
            session.answer(Submission([session.next(1)[0]["id"]], {"label": "bug"}))
        eventually(lambda: words in (session.status()["model"]["message"] or ""))
        assert (session.status()["answered"], session.status()["model"]["state"]) == (20, "failed")


def test_a_text_answered_while_the_model_is_awaited_is_not_dealt(tickets, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "p", tickets, labels=TOPICS, encoder="none")
    with project, closing(Session(project, "auto", Reporter())) as session:
        best = session.next(1)[0]["id"]
        monkeypatch.setattr(learner_client.LearnerClient, "wait", lambda *_: project.answer(best, {"label": "bug"}))
        assert [text["answers"] for text in session.next(3)] == [{}, {}, {}]


def test_a_frozen_learner_holds_nobody_up_and_a_killed_one_is_replaced(serve, tickets):
    server = serve(tickets, *LABELS)
    label(server, 3)
    caught_up(server)
    (learner,) = psutil.Process(server.process.pid).children()
    learner.suspend()
    label(server, 30)
    assert server.status()["model"]["behind"] == 30
    learner.kill()
    assert caught_up(server)["answers"] == 33
    assert "process stopped" in server.log.read_text()


def test_a_silent_learner_is_replaced_even_with_no_terminal_to_say_so(tickets, tmp_path, monkeypatch):
    class Gone(Reporter):
        def warn(self, message):
            raise BrokenPipeError

    others = psutil.Process().children()
    project = Project.create(tmp_path / "p", tickets, labels=TOPICS, encoder="none")
    with project, closing(Session(project, "auto", Gone())) as session:
        caught_up(session)
        (learner,) = set(psutil.Process().children()) - set(others)
        learner.suspend()
        monkeypatch.setattr(learner_client, "_SILENT_SECONDS", 1)
        with pytest.raises(StorageError, match=r"no sign of life|process stopped"):
            session.consult("review")
        monkeypatch.undo()
        session.answer(Submission([1], {"label": "bug"}))
        assert caught_up(session)["answers"] == 1


def test_a_full_disk_is_never_acknowledged(tickets, tmp_path):
    with Project.create(tmp_path / "p", tickets, labels=TOPICS) as project:
        with project.store.transaction() as db:
            db.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk.
        stored = 0
        with pytest.raises(StorageError, match="disk"):
            for stored in range(300):
                project.answer(stored + 1, {"label": "bug"})
        assert len(project.answers()) == stored
        db.execute("PRAGMA max_page_count = 100000")
        project.answer(stored + 1, {"label": "bug"})
        assert len(project.answers()) == stored + 1
