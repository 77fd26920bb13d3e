"""Changing labels and questions, searching, and several annotators, through the library."""

import pytest
from support import read_csv, write_csv

from tutelage import InputError, Project

ROWS = [
    ["Café was late", "a", "web"],
    ["late  fee again", "b", "Mail"],
    ["it crashes", "c", "web"],
    ["all fine", "", "web"],
]


@pytest.fixture
def project(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text", "label", "channel"], ROWS)
    with Project.create(tmp_path / "p", file, encoder="none") as project:
        yield project


def exported(project, column="label", **options):
    project.export(project.path.parent / "out.csv", **options)
    return [row[column] for row in read_csv(project.path.parent / "out.csv")]


def test_renaming_even_in_a_circle_keeps_every_answer(project):
    for old, new in [("a", "x"), ("b", "a"), ("x", "b")]:
        project.edit.rename_label(old, new)
    assert exported(project) == ["b", "a", "c", ""]
    project.answer(4, {"label": "x"})  # From a page that has not heard of the last change.
    assert project.answers()[4] == {"label": "b"}


def test_merging_holds_for_undo_for_new_files_and_for_the_first_command(project, run):
    project.answer(1, {"label": "c"})
    project.edit.merge_labels("a", "b")
    project.edit.add_label("d")
    project.edit.merge_labels("b", "c")
    project.undo()
    project.add(write_csv(project.path.parent / "more.csv", ["text", "label"], [["new", "A"]]))
    assert exported(project) == ["c", "c", "c", "", "c"]
    run("label p --labels a,b,c,e --no-browser")
    assert project.questions["label"]["labels"] == ["c", "d", "e"]


def test_a_retired_label_keeps_its_answers_but_is_never_predicted(project):
    project.edit.retire_label("a")
    assert exported(project, "label_predicted", predictions=True, model="fast")[0] == "a"
    assert project.train(model="fast").questions["label"]["labels"] == ["b", "c"]
    assert project.status()["questions"]["label"]["counts"] == {"b": 1, "c": 1}
    project.edit.add_label("A")
    assert project.status()["questions"]["label"]["counts"] == {"b": 1, "c": 1, "a": 1}


def test_a_retired_label_can_be_merged_away_but_not_merged_into(project):
    project.edit.retire_label("a")
    with pytest.raises(InputError, match="'a'"):
        project.edit.merge_labels("b", "a")
    project.edit.merge_labels("a", "b")
    question = project.status()["questions"]["label"]
    assert (question["retired"], question["counts"]) == ([], {"b": 2, "c": 1})
    assert exported(project) == ["b", "b", "c", ""]


def test_merging_multi_labels(project):
    project.add_question("tags=multi:x,y,z")
    project.answer(1, {"tags": ["x", "y", "z"]})
    project.edit.merge_labels("x", "z", "tags")
    project.edit.retire_label("y", "tags")
    assert project.answers()[1]["tags"] == ["z", "y"]
    assert project.status()["questions"]["tags"]["counts"] == {"z": 1}


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("add_label", ["A "], "twice"),
        ("add_label", ["two\nlines"], "cannot be a label"),
        ("rename_label", ["a", "B"], "merge the two"),
        ("rename_label", ["a", " "], "cannot be a label"),
        ("merge_labels", ["a", "a"], "into itself"),
        ("retire_label", ["a"], "too few labels"),
        ("describe_label", ["c", "x"], "is retired"),
        ("set_guidelines", ["x" * 20_001], "Shorten"),
        ("ask_only_if", ["label", "label", ["a"]], "earlier question"),
    ],
)
def test_a_refused_edit_changes_nothing(project, method, arguments, message):
    project.edit.retire_label("c")
    before = project.status()
    with pytest.raises(InputError, match=message):
        getattr(project.edit, method)(*arguments)
    assert project.status() == before


def test_a_question_that_depends_on_another(project):
    project.add_question("stars=rating:0..5")
    project.edit.ask_only_if("stars", "label", ["a"])
    assert project.search(state="open") == [1, 4]
    project.answer(1, {"stars": 3})
    project.answer(1, {"label": "b"})
    assert project.answers()[1] == {"label": "b"}
    project.undo()
    assert project.answers()[1] == {"label": "a", "stars": 3}
    project.answer(2, {"label": "a"})
    project.answer(4, {"label": "c"})
    assert project.search(state="open") == [2]
    assert exported(project, "stars_predicted", predictions=True, model="fast") == ["3", "3.0", "", ""]
    project.edit.ask_only_if("stars", None)
    assert project.search(state="open") == [2, 3, 4]


def test_search(project):
    project.mark(3, flagged=True)
    project.mark(3, note="odd")
    project.mark(2, note="x")
    project.mark(2, note="")
    project.skip(4)
    assert project.notes() == [{"text_id": 3, "annotator": project.annotator, "flagged": True, "note": "odd"}]
    assert [project.search(words) for words in ("LATE", "CAFE\u0301 late", '"late fee"', '"fee late"', "%")] == [
        [1, 2],
        [1],
        [2],
        [],
        [],
    ]
    assert [project.search(state=state) for state in ("flagged", "noted", "skipped", "answered")] == [
        [3],
        [3],
        [4],
        [1, 2, 3],
    ]
    assert project.search("late", where={"Channel": "mail"}) == project.search(label="b") == [2]
    assert (project.search(like=1)[0], project.search(meaning="crashes a lot")[0]) == (2, 3)


def test_many_answers_have_one_undo(project):
    project.answer_many([1, 4], {"label": "c"}, request_id="many")
    project.answer(2, {"label": "a"})
    assert project.undo(of_request="many") == 1
    assert exported(project) == ["a", "a", "c", ""]
    assert project.undo(of_request="many") is None


def test_overlap_majority_agreement_and_settling(project):
    project.team.set_overlap(3)
    first, second, third = (project.as_annotator(name) for name in ("first", "second", "third"))
    for who, label in [(first, "a"), (second, "a"), (third, "b")]:
        who.answer(4, {"label": label})
    assert project.answers()[4] == {"label": "a"}
    [found] = project.team.disagreements()
    assert [(vote["annotator"], vote["value"]) for vote in found["answers"]] == [
        ("first", "a"),
        ("second", "a"),
        ("third", "b"),
    ]
    assert third.undo() == 4 and project.team.disagreements() == []
    third.answer(4, {"label": "b"})
    project.answer(4, {"label": "c"}, reason="settled")
    first.answer(4, {"label": "b"})
    assert (project.answers()[4], project.team.disagreements()) == ({"label": "c"}, [])
    assert project.team.agreement()["label"].items() >= {"alpha": 0, "texts": 1}.items()


@pytest.fixture
def jokes(project):
    project.add_question("fun=rating:0..5")
    project.edit.ask_only_if("fun", "label", ["a"])
    return project


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ([{"label": "a", "fun": 4}, {"label": "a"}, {"label": "b"}], {"label": "a", "fun": 4}),
        ([{"label": "b"}, {"label": "b"}, {"label": "a", "fun": 3}], {"label": "b"}),
        ([{"label": "a", "fun": 2}, {"label": "b"}, {"label": "a", "fun": 5}], {"label": "a", "fun": 3.5}),
    ],
)
def test_a_dependent_question_follows_the_verdict(jokes, votes, expected):
    jokes.team.set_overlap(3)
    for name, vote in zip("xyz", votes, strict=True):
        jokes.as_annotator(name).answer(4, vote)
    assert jokes.answers()[4] == expected


def test_conditions_close_and_open_only_what_they_should(jokes):
    jokes.edit.ask_only_if("fun", None)
    jokes.answer(2, {"fun": 3})
    jokes.edit.ask_only_if("fun", "label", ["a"])
    jokes.answer(2, {"label": "b"}, reason="review")
    assert jokes.answers()[2] == {"label": "b", "fun": 3}
    jokes.answer(4, {"label": "c"}, not_applicable=["fun"], reason="random")
    jokes.edit.ask_only_if("fun", "label", ["a", "c"])
    assert 4 in jokes.search(state="open")
    jokes.edit.ask_only_if("fun", "label", ["a"])
    jokes.undo()
    assert jokes.store.log.standing_of([4]) == []


def test_an_imported_answer_is_no_vote_and_other_cells_survive_a_rename(project):
    project.add(
        write_csv(project.path.parent / "more.csv", ["text", "label", "n"], [["x", label, 1] for label in "aab"])
    )
    project.add_question("n=rating:0..5")
    project.team.set_overlap(2)
    project.answer(5, {"n": 5})
    project.edit.rename_label("c", "d", "label")
    assert (project.answers()[5]["n"], exported(project)[2:]) == (5, ["d", "", "a", "a", "b"])


@pytest.mark.parametrize("format", ["label-studio", "argilla", "prodigy", "doccano", "fasttext"])
def test_a_tools_file_holds_the_answer_that_stands(project, tmp_path, format):
    for name in "xy":
        project.as_annotator(name).answer(4, {"label": "a"})
    project.answer(4, {"label": "b"}, reason="settled")
    project.answer(3, {}, not_applicable=["label"])
    project.export(tmp_path / "out", format=format)
    with Project.create(tmp_path / "again", tmp_path / "out") as again:
        assert again.answers() == project.answers() == {1: {"label": "a"}, 2: {"label": "b"}, 4: {"label": "b"}}


def test_tokens_are_not_stored(project, run):
    token = run("team p --invite first --overlap 2").out.strip().split("token=")[1]
    assert token.encode() not in (project.path / "project.db").read_bytes()
    assert project.store.people.with_token(token).name == "first"
    assert "has no link" in run("team p --revoke nobody --overlap 3", 2).err
    assert "revoked" in run("team p --revoke first").out
    assert (project.store.people.with_token(token), project.team.overlap["annotators"]) == (None, 2)
