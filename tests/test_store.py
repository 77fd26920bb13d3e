import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_csv

from tutelage import InputError, Project
from tutelage.store.vectors import VectorCache

QUESTIONS = ["topic=choice:a,b", "tags=multi:x,y", "stars=rating:0..5"]


def make(folder, texts=3):
    file = write_csv(folder / "in.csv", ["text"], [[f"text {n}"] for n in range(texts)])
    return Project.create(folder / "p", file, questions=QUESTIONS, encoder="none")


ANSWERS = st.fixed_dictionaries(
    {},
    optional={
        "topic": st.sampled_from("ab"),
        "tags": st.sampled_from([[], ["x"], ["x", "y"]]),
        "stars": st.integers(0, 5),
    },
).filter(bool)
STEPS = st.tuples(st.integers(1, 3), st.one_of(ANSWERS, st.sampled_from(["skip", "undo", "undo", "reopen"])))


@settings(max_examples=60)
@given(steps=st.lists(STEPS, max_size=15))
def test_the_log_behaves_like_a_stack_of_states(tmp_path_factory, steps):
    project, states, log = make(tmp_path_factory.mktemp("log")), [{}], []
    for text_id, step in steps:
        state = dict(states[-1])
        if step == "reopen":
            project.close()
            project = Project(project.path)
        elif step == "undo":
            assert (project.undo() is not None) == (len(states) > 1)
            states = states[:-1] or states
            state = states[-1]
        elif step == "skip":
            project.skip(text_id)
            state = {(text_id, name): None for name in project.questions} | state
        else:
            project.answer(text_id, step)
            state |= {(text_id, name): value for name, value in step.items()}
        if state != states[-1]:
            states.append(state)
        answered = {key: value for key, value in state.items() if value is not None}
        assert {(id_, name): v for id_, by in project.answers().items() for name, v in by.items()} == answered
        status = project.status()
        assert status["answered"] == len({id_ for id_, _ in answered})
        assert status["remaining"] == sum(sum(id_ == text for id_, _ in state) < 3 for text in (1, 2, 3))
        assert project.history()[: len(log)] == log
        log = project.history()
    project.close()


def test_the_log_records_who_why_and_what_it_replaces(tmp_path):
    make(tmp_path).close()
    with Project(tmp_path / "p", annotator="first") as first, Project(tmp_path / "p", annotator="second") as second:
        first.answer(1, {"topic": "a"}, reason="uncertain")
        second.answer(1, {"topic": "b"}, not_applicable=["stars"])
        assert [(e["annotator"], e["reason"], e["state"], e["value"], e["replaces"]) for e in first.history()] == [
            ("first", "uncertain", "answered", "a", None),
            ("second", "manual", "answered", "b", 1),
            ("second", "manual", "not_applicable", None, None),
        ]
        assert second.undo() == 1
        assert first.answers() == {1: {"topic": "a"}}


def test_a_repeated_request_changes_nothing_even_after_later_ones(tmp_path):
    with make(tmp_path) as project:
        project.answer(1, {"topic": "a"}, request_id="one")
        project.answer(1, {"topic": "b"})
        project.answer(2, {"topic": "b"})
        project.answer(1, {"topic": "a"}, request_id="one")
        assert [project.undo(request_id="two"), project.undo(request_id="two")] == [2, 2]
        assert project.answers() == {1: {"topic": "b"}}


def test_a_request_id_that_is_used_for_another_request_loses_nothing(tmp_path):
    with make(tmp_path) as project:
        for text_id in (1, 2, 3):
            project.answer(text_id, {"topic": "a"}, request_id="1")
        assert project.undo(request_id="1") == 3
        assert list(project.answers()) == [1, 2]


def test_one_wrong_answer_stores_none(tmp_path):
    with make(tmp_path) as project:
        with pytest.raises(InputError, match="not a rating"):
            project.answer(1, {"topic": "a", "stars": 9})
        assert project.history() == []


def test_answers_keep_their_meaning_when_labels_are_added_and_reordered(tmp_path):
    with make(tmp_path) as project:
        project.answer(1, {"topic": "a", "tags": ["y"]})
        project.add_question("topic=choice:c,b,a")
        project.add_question("tags=multi:y,z,x")
        assert project.questions["topic"]["labels"] == ["c", "b", "a"]
        assert project.answers() == {1: {"topic": "a", "tags": ["y"]}}
        with pytest.raises(InputError, match="already asks"):
            project.add_question("topic=choice:b,c")


@pytest.mark.parametrize("statement", ["DELETE FROM answers", "UPDATE answers SET value = '2'", "DELETE FROM actions"])
def test_the_database_itself_refuses_to_rewrite_the_log(tmp_path, statement):
    with make(tmp_path) as project:
        project.answer(1, {"topic": "a"})
    with (
        closing(sqlite3.connect(tmp_path / "p" / "project.db")) as db,
        pytest.raises(sqlite3.Error, match="append-only"),
    ):
        db.execute(statement)


def test_a_newer_or_damaged_project_is_refused_untouched(tmp_path):
    make(tmp_path).close()
    file = tmp_path / "p" / "project.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, message in ((file.read_bytes(), "Upgrade Tutelage"), (b"not a database" * 99, "damaged")):
        file.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Project(tmp_path / "p")
        assert file.read_bytes() == content


def test_two_writers_lose_nothing(tmp_path):
    make(tmp_path, texts=100).close()

    def write(first):
        with Project(tmp_path / "p") as project:
            for text_id in range(first, 101, 2):
                project.answer(text_id, {"stars": text_id % 5})

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, [1, 2]))
    with Project(tmp_path / "p") as project:
        assert project.answers() == {text_id: {"stars": text_id % 5} for text_id in range(1, 101)}


def test_the_vector_cache_starts_again_when_torn_or_deleted(tmp_path):
    cache = VectorCache(tmp_path / "cache" / "v.db", 2)
    for spoil in (lambda: cache.path.write_bytes(b"torn" * 999), cache.path.unlink):
        cache.put([b"a"], np.array([[1.5, -2]]))
        vectors, found = cache.get([b"b", b"a"])
        assert (vectors.tolist(), found.tolist()) == ([[0, 0], [1.5, -2]], [False, True])
        spoil()
        assert not cache.has([b"a"]).any()
