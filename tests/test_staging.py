"""What others see and can do between the turns of a long import, and of a backup."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from itertools import count

import pytest
from support import check_database, write_csv

from tutelage import InputError, Project
from tutelage.store import copying, staging

QUESTIONS = ["topic=choice:a,b", "stars=rating:0..5"]


@pytest.fixture
def project(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [[f"text {n}"] for n in range(40)])
    with Project.create(tmp_path / "p", file, questions=QUESTIONS, encoder="none") as opened:
        opened.edit.ask_only_if("stars", "topic", ["a"])
        opened.answer(1, {"topic": "a", "stars": 1})
        yield opened


@pytest.fixture
def files(tmp_path):
    """They repeat the project's texts, their own and each other's, contradict them, and bring a question."""
    first = [[f"text {n % 70}" if n % 9 else "", "ab"[n % 4 == 0], "xy"[n % 2]] for n in range(100)]
    second = [{"text": f"text {n}", "topic": "b" if n % 2 else None, "stars": n % 5} for n in range(30, 110)]
    (tmp_path / "second.jsonl").write_text("\n".join(map(json.dumps, second)))
    return [write_csv(tmp_path / "first.csv", ["text", "topic", "label"], first), tmp_path / "second.jsonl"]


@pytest.fixture
def between_turns(monkeypatch):
    """Makes turns tiny, and calls a function in each pause."""

    def call(function):
        monkeypatch.setattr(staging, "TURN_ROWS", 16)
        monkeypatch.setattr(staging._SharedTurns, "crowded", True)
        monkeypatch.setattr(staging, "sleep", lambda _: function())

    return call


def contents(project):
    project.export(out := project.path.parent / "out.jsonl")
    entries = [
        [entry[key] for key in ("text_id", "question", "state", "value", "reason")] for entry in project.history()
    ]
    status = project.status() | {"name": None}
    # Estimates follow the order of the log, which turns change.
    status["questions"] = {
        name: (about["answered"], about.get("counts")) for name, about in status["questions"].items()
    }
    return project.texts(), project.answers(), sorted(entries, key=str), status, project.notes(), out.read_text()


def test_an_import_is_unseen_until_its_end_and_comes_after_the_answers_given_meanwhile(project, files, between_turns):
    def answer(on, text_id):
        on.answer(text_id, {"topic": "a"})
        on.answer(text_id, {"topic": "b"})
        on.undo()

    def meanwhile():
        if (text_id := next(ids)) % 3 == 0:
            assert contents(other) == contents(twin)
        if text_id <= 20:
            answer(other, text_id)
            answer(twin, text_id)
        with pytest.raises(InputError, match="no text with the id"):
            other.answer(41, {"topic": "a"})

    ids = count(2)
    with Project(project.path) as other, Project(shutil.copytree(project.path, project.path.with_name("twin"))) as twin:
        between_turns(meanwhile)
        project.add(files)
        assert next(ids) > 20
        between_turns(lambda: None)
        staging.TURN_ROWS = 1000  # One transaction.
        twin.add(files)
        assert contents(other) == contents(twin)
        assert (other.status()["rows"], list(other.questions)) == (220, ["topic", "stars", "label"])
        actions = [entry["action"] for entry in other.history()]
        assert set(actions[actions.index("import") :]) == {"import", "rule"}
        answer(other, 110)
        assert project.answers()[110]["topic"] == "a"
    check_database(project.path)


def test_questions_cannot_change_during_an_import(project, files, between_turns):
    def meanwhile():
        for change in (
            lambda: other.add_question("size=choice:s,m"),
            lambda: other.edit.rename_label("a", "z", "topic"),
        ):
            with pytest.raises(InputError, match="Try again when `tutelage add` has ended"):
                change()
        other.mark(2, note="still possible")

    with Project(project.path) as other:
        between_turns(meanwhile)
        project.add(files)
        other.edit.rename_label("a", "z", "topic")
        assert (other.questions["topic"]["labels"], len(other.notes())) == (["z", "b"], 1)


def test_an_import_that_dies_in_any_turn_leaves_the_project_as_it_was(project, files, between_turns, tmp_path):
    before, stills = contents(project), []
    between_turns(lambda: stills.append(shutil.copytree(project.path, tmp_path / f"killed-{len(stills)}")))
    project.add(files)
    after = contents(project)
    between_turns(lambda: None)
    for folder in stills[1::6]:
        with Project(folder) as killed:
            assert contents(killed) == before
            with closing(sqlite3.connect(folder / "project.db")) as db:
                assert db.execute("SELECT count(*) FROM rows").fetchone() == (40,)
                with pytest.raises(sqlite3.Error, match="append-only"):
                    db.execute("DELETE FROM answers")
            check_database(folder)
            killed.add(files)
            assert contents(killed) == after


def test_a_bad_last_row_takes_back_all_turns(project, files, between_turns, tmp_path):
    before = contents(project)
    between_turns(lambda: None)
    with pytest.raises(InputError, match="'c' is not a label"):
        project.add([*files, write_csv(tmp_path / "bad.csv", ["text", "topic"], [["last", "c"]])])
    assert contents(project) == before
    project.add_question("size=choice:s,m")
    check_database(project.path)


def test_a_second_import_waits_for_the_first(project, files, between_turns):
    with Project(project.path) as other:
        second = threading.Thread(target=other.add, args=[files[1]])
        between_turns(lambda: second.ident or second.start())
        project.add(files[0])
        second.join()
    assert project.status()["rows"] == 220


def test_a_backup_is_of_one_moment_whatever_happens_meanwhile(project, files, between_turns, tmp_path, monkeypatch):
    def page(*arguments):
        other.answer(next(ids), {"topic": "b"})
        if len(other.questions) == 2:
            other.add(files)
        return original(*arguments)[:7]

    project.edit.add_label("c", "topic")
    project.edit.merge_labels("a", "c", "topic")
    project.mark(3, flagged=True)
    project.team.invite("guest")
    before, original, ids = contents(project), copying._page, count(2)
    monkeypatch.setattr(copying, "_page", page)
    with Project(project.path) as other:
        project.backup(tmp_path / "copy")
    with Project(tmp_path / "copy") as copy:
        assert contents(copy) == before != contents(project)
        assert (copy.history()[0], copy.team.people()[0]["name"]) == (project.history()[0], "guest")
        copy.edit.add_label("d", "topic")
    check_database(tmp_path / "copy")


def test_a_backup_during_an_import_has_none_of_it(project, files, between_turns, tmp_path):
    before, ids = contents(project), count()
    with Project(project.path) as other:
        between_turns(lambda: next(ids) == 20 and other.backup(tmp_path / "copy"))
        project.add(files)
    with Project(tmp_path / "copy") as copy:
        assert contents(copy) == before


def test_a_backup_copies_every_table(project):
    with closing(sqlite3.connect(project.path / "project.db")) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    assert tables == {*copying._BEFORE, *copying._GROWING, *copying._AFTER, "sqlite_sequence"}


def test_a_backup_replaces_nothing_and_keeps_a_private_project_private(project, run):
    for inside in ("p", "p/copy"):
        assert "inside the project" in run(f"backup p -o {inside}", status=2).err
    assert "does not exist" in run("backup p -o nowhere/copy", status=2).err
    project.path.chmod(0o700)
    run("backup p -o copy")
    assert project.path.with_name("copy").stat().st_mode == project.path.stat().st_mode
    for taken in ("copy", "in.csv"):
        assert "already exists" in run(f"backup p -o {taken}", status=2).err
