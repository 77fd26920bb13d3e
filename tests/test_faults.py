"""A crowd, kills, a full disk and a read-only folder: a clear message or self-repair, and never a false "saved"."""

import ctypes
import gc
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from support import ROWS, TOPICS, check_database, eventually, read_csv, write_csv

import tutelage
from tutelage import Project

ROOT = Path(__file__).parents[1]
ENCODER = str(ROOT / "tests" / "fixtures" / "encoder")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it limits a running process, or drops root's powers")


def make(folder, texts=300, encoder="none"):
    rows = [[f"{ROWS[at % 300][0]} {at}", ROWS[at % 300][1] if at < 60 else ""] for at in range(texts)]
    Project.create(folder / "p", write_csv(folder / "in.csv", ["text", "label"], rows), encoder=encoder).close()
    return folder / "p"


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_twenty_annotators_during_an_import_a_fine_tune_and_a_backup(serve, tmp_path):
    folder = make(tmp_path, 1200, ENCODER)
    with Project(folder) as project:
        tokens = {name: project.team.invite(name) for name in (f"person {at}" for at in range(20))}
    more = write_csv(tmp_path / "more.csv", ["text", "label"], [[f"more {at}", "bug" * (at % 2)] for at in range(6000)])
    server, done, given = serve(folder, "--encoder", ENCODER), threading.Event(), []

    def annotate(name):
        headers = {"Authorization": f"Bearer {tokens[name]}"}
        while True:
            for text in server.api.get("/api/next", headers=headers).raise_for_status().json()["texts"]:
                body = {"text_id": text["id"], "answers": {"label": TOPICS[text["id"] % 5]}, "request_id": name}
                for _ in range(1 + text["id"] % 2):  # As after a lost reply.
                    server.api.post("/api/answers", json=body, headers=headers).raise_for_status()
                given.append((name, text["id"], body["answers"]["label"]))
            if done.wait(0.5):
                return

    eventually(lambda: server.status()["slow"]["state"] == "training", 120)
    with ThreadPoolExecutor(20) as people, Project(folder) as project:
        working = people.map(annotate, tokens)
        try:
            subprocess.run([sys.executable, "-m", "tutelage", "add", folder, more], check=True)
            before = set(given)
            project.backup(tmp_path / "copy")
        finally:
            done.set()
        list(working)
    answered, workers = server.status()["answered"], psutil.Process(server.process.pid).children(recursive=True)
    server.kill()
    eventually(lambda: not any(map(is_alive, workers)))

    def logged(folder):
        check_database(folder)
        with Project(folder) as project:
            assert len(project.texts()) == 7200
            entries = [(entry["annotator"], entry["text_id"], entry["value"]) for entry in project.history()]
        return Counter(entry for entry in entries if entry[0] in tokens)

    assert logged(folder) == Counter(given)
    assert before <= logged(tmp_path / "copy").keys() <= set(given)
    assert len({text_id for _, text_id, _ in given}) == len(given) >= 20
    assert answered == 60 + 3000 + len(given)


def test_kill_9_in_each_kind_of_work(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text", "label"], [row[:2] for row in ROWS])
    command = [sys.executable, ROOT / "benchmarks" / "crashes.py", file, "--rounds=4", "--encoder", ENCODER]
    assert "4 rounds" in subprocess.check_output(command, text=True)


@on_linux
def test_the_server_on_a_full_disk(serve, tmp_path):
    server = serve(make(tmp_path), env={"PYTHONDONTWRITEBYTECODE": "1"})
    process, size = psutil.Process(server.process.pid), (server.project / "project.db").stat().st_size
    usual, stored = process.rlimit(psutil.RLIMIT_FSIZE), set(range(1, 61))
    for limit in (size, 2000):  # The database cannot grow; not even the journal fits.
        process.rlimit(psutil.RLIMIT_FSIZE, (limit, usual[1]))
        while (reply := server.answer(text_id := len(stored) + 1, label="bug")).is_success:
            stored.add(text_id)
        assert (reply.status_code, "the disk has room" in reply.json()["error"]) == (503, True)
    for route, body in [("skip", {"text_id": 300}), ("undo", {}), ("mark", {"text_id": 1, "note": "odd"})]:
        assert server.api.post(f"/api/{route}", json=body).status_code == 503
    assert server.status()["answered"] == len(stored) and server.next()
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    reply = server.api.post("/api/export", json={})
    assert (reply.status_code, "Make room" in reply.json()["error"]) == (503, True)
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    server.answer(text_id, label="bug").raise_for_status()
    server.kill()
    with Project(server.project) as project:
        assert project.answers().keys() == {*stored, text_id}
    check_database(server.project)


WRITING = [
    "init new train.csv",
    "add p train.csv",
    "backup p -o copy",
    "train p --model fast -o model",
    *(f"export p -o old.{kind}" for kind in ("csv", "csv.gz", "jsonl", "xlsx", "parquet")),
]


def files_in(folder):
    kept = (path for path in folder.rglob("*") if path.suffix != ".lock" and "cache" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in kept}


def refusal(run, command):
    error = run(command, status=2).err
    assert error.count("Error: ") == 1 and ".tutelage-" not in error
    return error


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("command", WRITING)
def test_commands_on_a_full_disk(run, tmp_path, monkeypatch, command):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would leave cut .pyc files.
    make(tmp_path)
    if "old" in command:
        Path(command.split()[-1]).write_text("an earlier export")
    before, usual = files_in(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, usual[1]))
    try:
        error = refusal(run, command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    gc.collect(1)  # A writer that was given up must go quietly.
    assert "room" in error
    assert files_in(tmp_path) == before
    run(command)


@contextmanager
def read_only(folder):
    """Yields a way to call a function for which the folder is read-only, even as root."""

    def drop_roots_powers():
        """Linux keeps capabilities by thread."""
        if os.geteuid() == 0:
            assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0

    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        with ThreadPoolExecutor(1, initializer=drop_roots_powers) as thread:
            assert isinstance(thread.submit((folder / "probe").touch).exception(), PermissionError)
            yield lambda *call: thread.submit(*call).result()
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@on_linux
def test_a_read_only_project_is_read_and_never_changed(run, tmp_path):
    before = files_in(folder := make(tmp_path))
    with read_only(folder) as call:
        for command in ("label p --no-browser", "add p train.csv", "team p --invite guest"):
            assert "writable" in call(refusal, run, command)
        for command in ("export p -o p/out.csv", "init p/new train.csv", "train p --model fast -o p/model"):
            assert "read-only" in call(refusal, run, command)
        assert "60 answered" in call(run, "status p").out
        for command in ("export p -o out.csv --predictions", "train p -o model", "backup p -o copy"):
            call(run, command)
        with call(Project, "p") as project, pytest.raises(tutelage.InputError, match="writable"):
            call(project.answer, 61, {"label": "bug"})
        with call(Project, "copy") as copy:
            call(copy.answer, 61, {"label": "bug"})
    assert (files_in(folder), len(read_csv("out.csv"))) == (before, 300)


def test_a_torn_cache_killed_workers_and_a_swapped_database(serve, tmp_path):
    def kill_worker(job):
        for process in psutil.Process(server.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.cmdline()[-1:] == [job]:
                    process.kill()

    with Project(folder := make(tmp_path, encoder=ENCODER)) as project:
        project.export(tmp_path / "out.csv", predictions=True, model="fast")
    torn = [file for file in (folder / "cache").rglob("*") if file.is_file()]
    for file in torn:
        os.truncate(file, file.stat().st_size // 2)
    server = serve(folder, "--encoder", ENCODER)
    eventually(lambda: (now := server.status())["encoded"] == 300 and now["model"]["state"] == "ready")
    assert torn and server.status()["encoder"]["state"] != "failed"
    eventually(lambda: any(text["suggestions"] for text in server.next(5)))
    eventually(lambda: kill_worker("train") or server.status()["slow"]["state"] == "failed")
    assert "process stopped" in server.status()["slow"]["message"]
    with ThreadPoolExecutor() as client:
        export = client.submit(server.api.post, "/api/export", json={"predictions": True})
        eventually(lambda: kill_worker("write") or export.done())
    assert (export.result().status_code, "Try again" in export.result().json()["error"]) == (503, True)
    server.answer(61, label="bug").raise_for_status()
    shutil.copy(folder / "project.db", tmp_path / "copy.db")
    (tmp_path / "copy.db").replace(folder / "project.db")
    reply = server.answer(62, label="bug")
    assert (reply.status_code, "still there" in reply.json()["error"]) == (503, True)


@pytest.mark.parametrize("command", ["label p --no-browser", "add p train.csv", "export p -o o.csv", "backup p -o c"])
def test_a_project_from_a_newer_version_is_refused_untouched(run, tmp_path, command):
    with closing(sqlite3.connect(make(tmp_path) / "project.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = files_in(tmp_path)
    assert "Upgrade Tutelage" in refusal(run, command)
    assert files_in(tmp_path) == before


def test_a_backup_has_the_models_and_serves_the_same_one(run, tmp_path):
    with Project(make(tmp_path, encoder=ENCODER)) as project:
        project.train()
        (tmp_path / "p" / "models" / ".tutelage-killed.tmp").mkdir()
        run("backup p -o copy")
        [model], expected = project.models(), tutelage.load("p/models/1").predict(["charged twice"])
    shutil.rmtree("p")
    with Project("copy") as copy:
        assert copy.models() == [model | {"path": str(Path("copy/models/1"))}] and model["served"]
        assert tutelage.load("copy/models/1").predict(["charged twice"]) == expected
        assert sorted(path.name for path in Path("copy/models").iterdir()) == ["1", "served"]
        Path("copy/models/1/arrays.safetensors").write_bytes(b"torn")
        copy.export("out.csv")
    assert sum(bool(row["label"]) for row in read_csv("out.csv")) == 60
