"""Bulk answers, conditions, taking back and giving again, through the library."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import read_csv, write_csv

from tutelage import InputError, Project
from tutelage.store.standing import Progress

QUESTIONS = ["topic=choice:a,b", "tags=multi:urgent,legal,vip", "score=rating:0..5"]


def make(folder):
    file = write_csv(folder / "in.csv", ["text"], [[f"text {number}"] for number in range(4)])
    return Project.create(folder / "p", file, questions=QUESTIONS, encoder="none")


@pytest.fixture
def project(tmp_path):
    with make(tmp_path) as project:
        yield project


def answers_to(project, question):
    return {text_id: answers[question] for text_id, answers in project.answers().items() if question in answers}


def test_labels_are_added_removed_or_replaced(project):
    project.answer_many([1, 2], {"tags": ["legal"]})
    assert project.answer_many([2, 3], {"tags": ["urgent"]}, mode="add") == {"answered": 2}
    assert answers_to(project, "tags") == {1: ["legal"], 2: ["urgent", "legal"], 3: ["urgent"]}
    assert project.answer_many([1, 2, 4], {"tags": ["legal"]}, mode="remove") == {"answered": 2, "unanswered": 1}
    assert answers_to(project, "tags") == {1: [], 2: ["urgent"], 3: ["urgent"]}
    project.answer_many([2], {"tags": ["vip"]})
    assert answers_to(project, "tags")[2] == ["vip"]
    for answers, mode in [({"topic": "a"}, "remove"), ({"tags": []}, "merge")]:
        with pytest.raises(InputError, match=r"multi-label|no mode"):
            project.answer_many([1], answers, mode=mode)


def test_a_second_opinion_adds_to_no_labels_but_its_own(project):
    project.team.set_overlap(2)
    project.as_annotator("first").answer(1, {"tags": ["legal"]})
    project.as_annotator("second").answer_many([1], {"tags": ["vip"]}, mode="add")
    assert [vote["value"] for vote in project.team.disagreements()[0]["answers"]] == [["legal"], ["vip"]]


def test_an_answer_is_left_out_where_its_question_does_not_apply(project, caplog):
    project.edit.ask_only_if("tags", "topic", ["a"])
    project.edit.ask_only_if("score", "tags", ["vip"])
    project.answer(1, {"topic": "a"})
    project.answer_many([2, 3], {"topic": "b"})
    assert project.answer_many([1, 2, 3], {"tags": ["vip"]}) == {"answered": 1, "left_out": 2}
    assert "Left out 2 answers" in caplog.text
    assert project.answer(2, {"score": 1}) == {"answered": 0, "left_out": 1}
    assert project.answer(4, {"topic": "b", "tags": ["vip"], "score": 1}) == {"answered": 1, "left_out": 2}
    assert project.answer(3, {"topic": "a", "tags": ["vip"], "score": 1}) == {"answered": 1}
    assert (answers_to(project, "tags"), answers_to(project, "score")) == ({1: ["vip"], 3: ["vip"]}, {3: 1})


def test_a_condition_holds_for_a_file_and_after_an_undo(project, tmp_path):
    project.edit.ask_only_if("score", "topic", ["a"])
    project.add(write_csv(tmp_path / "more.csv", ["text", "topic", "score"], [["five", "a", 1], ["six", "b", 2]]))
    project.answer(1, {"topic": "b"})
    project.answer(1, {"topic": "a"}, request_id="opened")
    project.answer(1, {"score": 3})
    project.undo(of_request="opened")
    assert answers_to(project, "score") == {5: 1}


def test_one_questions_answer_is_taken_back(project):
    project.answer(1, {"topic": "a", "score": 2})
    project.answer(1, {}, clear=["score", "tags"])
    assert project.answers() == {1: {"topic": "a"}}
    project.undo()
    assert project.answers() == {1: {"topic": "a", "score": 2}}
    other = project.as_annotator("other")
    other.answer(1, {"topic": "b"})
    other.answer(1, {}, clear=["topic"])
    assert answers_to(project, "topic") == {1: "a"}
    with pytest.raises(InputError, match="cannot be both"):
        project.answer(1, {"topic": "a"}, clear=["topic"])


def test_undone_actions_are_redone_in_order_until_something_else_is_answered(project):
    project.answer_many([1, 2], {"topic": "a"})
    project.answer(1, {"topic": "b"})
    project.skip(3)
    assert [project.undo() for _ in range(3)] == [3, 1, 1]
    assert [project.redo(request_id="once"), project.redo(request_id="once")] == [[1, 2], [1, 2]]
    assert [project.redo() for _ in range(3)] == [[1], [3], []]
    assert (answers_to(project, "topic"), project.search(state="skipped")) == ({1: "b", 2: "a"}, [3])
    project.undo()
    project.answer(4, {"topic": "a"})
    assert project.redo() == []


def test_a_redo_spares_what_someone_has_answered_since(project):
    project.answer_many([1, 2], {"topic": "a"})
    project.undo()
    project.as_annotator("other").answer(2, {"topic": "b"})
    assert (project.redo(), answers_to(project, "topic")) == ([1], {1: "a", 2: "b"})


@pytest.mark.parametrize("reason", ["list", "review", "settled"])
def test_undoing_the_second_click_of_a_double_one_undoes_the_answer(project, reason):
    for click in ("first", "second"):
        project.answer_many([1, 2], {"topic": "a"}, reason=reason, request_id=click)
    assert (project.undo(of_request="second"), project.answers()) == (1, {})


def test_an_undo_takes_back_ones_own_answer_after_another_has_answered(project):
    first, second, third = (project.as_annotator(name) for name in ("first", "second", "third"))
    project.team.set_overlap(3)
    for person, topic in [(first, "a"), (second, "a"), (third, "b")]:
        person.answer(1, {"topic": topic})
    assert (first.undo(), second.undo(), answers_to(project, "topic")) == (1, 1, {1: "b"})
    assert project.team.disagreements() == []
    assert (third.undo(), project.answers()) == (1, {})


STEPS = st.tuples(st.sampled_from("xyz"), st.sampled_from(["a", "b", "clear", "undo", "undo"]))


@settings(max_examples=40)
@given(steps=st.lists(STEPS, max_size=12))
def test_what_stands_is_always_somebodys_answer_that_was_not_taken_back(tmp_path_factory, steps):
    said = {name: [None] for name in "xyz"}
    with make(tmp_path_factory.mktemp("team")) as project:
        project.team.set_overlap(3)
        for name, step in steps:
            person, stack = project.as_annotator(name), said[name]
            if step == "undo":
                assert (person.undo() is not None) == (len(stack) > 1)
                said[name] = stack[:-1] or stack
            elif step != stack[-1] and (step != "clear" or stack[-1]):
                person.answer(1, *([{}] if step == "clear" else [{"topic": step}]), clear=["topic"] * (step == "clear"))
                stack.append(None if step == "clear" else step)
            votes = [stack[-1] for stack in said.values() if stack[-1]]
            winners = [vote for vote in votes if 2 * votes.count(vote) >= len(votes)]
            assert answers_to(project, "topic").get(1) in (winners or [None])


def test_the_fold_counts_texts_and_a_snapshot_stays(project, monkeypatch):
    monkeypatch.setattr("tutelage.store.log.PAGE", 2)
    project.answer(1, {"topic": "a", "tags": []}, not_applicable=["score"])
    project.answer(2, {"score": 4})
    project.skip(3)
    standing = project.store.log.current()
    before, read_later = standing.snapshot(), project.store.log.fold()
    project.undo()
    project.answer(2, {"score": 5})
    standing.read(project.store.log.since(standing.last_id))
    assert (before.progress(), before.answers("score")) == (Progress(2, 1, 2, 1), {2: 4})
    assert (standing.progress(), standing.answers("score")) == (Progress(2, 0, 1, 1), {2: 5})
    assert list(read_later()) == list(before)
    assert list(standing) == project.store.log.standing_of([1, 2, 3, 4])


def test_a_renamed_question_keeps_its_answers_its_condition_and_its_first_command(project, run, tmp_path):
    project.edit.ask_only_if("score", "topic", ["a"])
    project.answer(1, {"topic": "a", "score": 1})
    project.edit.rename_question("topic", "subject")
    project.answer(2, {"topic": "b"})  # From a page that has not heard of the change.
    run("label p --question topic=choice:a,b --no-browser")
    questions = project.status()["questions"]
    assert list(questions) == ["subject", "tags", "score"]
    assert questions["score"]["only_if"] == {"question": "subject", "labels": ["a"]}
    project.export(tmp_path / "out.csv")
    assert [row["subject"] for row in read_csv(tmp_path / "out.csv")] == ["a", "b", "", ""]
    for name, message in [("Tags", "already"), ("text", "overwrite"), (" ", "cannot name")]:
        with pytest.raises(InputError, match=message):
            project.edit.rename_question("subject", name)


def test_a_removed_question_stays_in_the_log_and_frees_its_name(project, run):
    project.edit.ask_only_if("score", "topic", ["a"])
    project.answer(1, {"topic": "a", "tags": []})
    project.answer(2, {"score": 2})
    with pytest.raises(InputError, match="decides whether 'score'"):
        project.edit.remove_question("topic")
    project.edit.remove_question("score")
    run("label p --question score=rating:0..5 --no-browser")
    assert (list(project.questions), project.status()["remaining"]) == (["topic", "tags"], 3)
    assert (project.history()[-1]["question"], project.history()[-1]["value"]) == ("score (removed question 3)", 2)
    project.add_question("score=choice:low,high")
    assert (project.answers(), project.undo()) == ({1: {"topic": "a", "tags": []}}, 1)


def test_a_condition_is_saved_with_labels_that_were_renamed_or_retired(project):
    project.edit.add_label("c", "topic")
    project.edit.rename_label("a", "first", "topic")
    project.edit.retire_label("b", "topic")
    project.edit.ask_only_if("score", "topic", ["a", "b"])
    assert project.status()["questions"]["score"]["only_if"]["labels"] == ["first", "b"]


def test_a_filter_finds_a_number_however_it_is_spelt(tmp_path):
    cells = ["2", "2.0", "2.00", "20", "2.50", "02", "200"]
    file = write_csv(tmp_path / "in.csv", ["text", "n"], [[f"text {at}", cell] for at, cell in enumerate(cells)])
    with Project.create(tmp_path / "p", file, encoder="none") as project:
        found = [project.search(where={"n": value}) for value in (2, "2.0", 2.5, 20.0, "02")]
    assert found == [[1, 2, 3], [1, 2, 3], [5], [4], [6]]


@pytest.mark.parametrize("missing", [1, 1000, 4096, 4097, -100, -1, 0])
def test_a_database_that_is_cut_short_is_refused_untouched(tmp_path, missing):
    make(tmp_path).close()
    file = tmp_path / "p" / "project.db"
    file.write_bytes(cut := file.read_bytes()[:-missing])
    with pytest.raises(InputError, match="damaged"):
        Project(tmp_path / "p")
    assert file.read_bytes() == cut
