"""A codebook: reading it, what the model learns from it, and the answers that a change to it touches."""

import json

import pytest
from support import write_csv

from tutelage import ActiveLearner, InputError, Project
from tutelage.models.fast.likeness import label_texts
from tutelage.questions import Choice

TOPICS = ["invoice charged twice", "app crashes at start", "password reset fails"]
TEXTS = [f"{TOPICS[number % 3]}, case {number}" for number in range(60)]
ROWS = [{"text": text} for text in TEXTS]
CODEBOOK = {"class1": "An invoice was charged.", "class2": "The app crashes.", "class3": "A password reset."}


def create(tmp_path, rows=ROWS, **options):
    return Project.create(tmp_path / "p.tutelage", rows, encoder="none", **options)


def descriptions(project):
    return {row["label"]: row["description"] for row in project.codebook()}


def test_a_name_that_is_only_a_code_is_left_out_beside_its_description():
    labels = ("class1", "class_2", "B", "late_delivery", "退款", "class3")
    question = Choice("q", labels, descriptions=tuple((label, "…") for label in labels[:5]))
    assert label_texts(question) == ["…", "…", "…", "late delivery", "…", "退款", "…", "class3"]


@pytest.mark.parametrize("with_encoder", [False, True])
def test_descriptions_steer_the_first_questions_and_predictions(with_encoder, tiny_encoder):
    codebook = dict(zip(CODEBOOK, TOPICS, strict=True))
    learner = ActiveLearner(TEXTS, codebook=codebook, encoder=tiny_encoder if with_encoder else "none")
    assert [position % 3 for position in learner.query(5)[::2]] == [0, 1, 2]
    learner.teach([0], ["class1"])
    assert learner.predict(TEXTS[:3]) == list(CODEBOOK)


def test_a_codebook_makes_questions_and_describes_those_of_the_file(tmp_path):
    rows = [["", "class1", "Money."], ["", "CLASS2", ""], ["", "", ""], ["mood", "calm", "=1+1"], ["Mood", "angry", ""]]
    codebook = write_csv(tmp_path / "codebook.csv", ["Question", "Label", "Description"], rows)
    answered = [row | {"label": f"class{1 + number % 2}"} for number, row in enumerate(ROWS)]
    with create(tmp_path, answered, codebook=codebook) as project:
        assert {name: question["labels"] for name, question in project.questions.items()} == {
            "label": ["class1", "class2"],
            "mood": ["calm", "angry"],
        }
        assert descriptions(project) == {"class1": "Money.", "class2": "", "calm": "=1+1", "angry": ""}
        assert project.second_looks() == []


@pytest.mark.parametrize(
    ("codebook", "options", "message"),
    [
        ([{"code": "a", "meaning": "b"}], {}, "no column 'label'"),
        ([{"label": "a", "description": ""}, {"label": "A", "description": ""}], {}, "comes a second time"),
        ([{"label": "", "description": "Orphan."}], {}, "but no label"),
        ({"a": "Alone."}, {}, "only one label"),
        (CODEBOOK, {"labels": ["yes", "no"]}, "Use the same names"),
        (CODEBOOK, {"questions": ["a=choice:class1,b", "b=multi:class1"]}, "could belong to 'a', 'b'"),
        (CODEBOOK, {"questions": ["label=rating:0..5"]}, "is a rating"),
    ],
)
def test_a_wrong_codebook_leaves_nothing_behind(tmp_path, codebook, options, message):
    with pytest.raises(InputError, match=message):
        create(tmp_path, codebook=codebook, **options)
    assert not list(tmp_path.iterdir())


def test_resuming_takes_the_changed_rows_and_keeps_what_was_edited(run, tmp_path):
    def label(codebook):
        write_csv(tmp_path / "codes.csv", ["label", "description"], codebook.items())
        run("label texts.csv --codebook codes.csv --encoder none --no-browser --no-slow --port 0")

    label(CODEBOOK)
    with Project("texts.tutelage") as project:
        project.edit.describe_label("class1", "Edited.")
        project.edit.rename_label("class2", "bug")
        project.edit.retire_label("class3")
        label(CODEBOOK | {"class2": "Changed.", "class4": "New.", "class5": ""})
        assert descriptions(project) == {"class1": "Edited.", "bug": "Changed.", "class4": "New.", "class5": ""}


def test_simulate_learns_from_the_codebook_and_does_not_resume_runs_without_it(run, tmp_path):
    write_csv(tmp_path / "coded.csv", ["text", "label"], zip(TEXTS, list(CODEBOOK) * 20, strict=True))
    write_csv(tmp_path / "codes.csv", ["label", "description"], CODEBOOK.items())
    command = (
        "simulate coded.csv --encoder none --initial 1 --budget 1 --runs 1 --no-reference --workers 1 --json -o out"
    )
    without, described = (json.loads(run(command + more).out)[0]["curve"][0] for more in ("", " --codebook codes.csv"))
    assert without["mean"] < 0.7 and described["mean"] == 1


def test_a_new_label_queues_the_answers_and_skips_that_it_touches(tmp_path):
    with create(tmp_path, labels=["invoice", "crashes"]) as project:
        project.answer_many([1, 4, 7, 3], {"label": "invoice"})
        project.answer_many([2, 5, 8, 6], {"label": "crashes"})
        project.skip(9)
        project.edit.add_label("password")
        project.answer(12, {"label": "invoice"})  # Given with the new label in sight.
        looks = {look["text_id"]: (look["answer"], look["expected"]) for look in project.second_looks()}
        assert looks == {3: ("invoice", "password"), 6: ("crashes", "password"), 9: (None, "password")}
        project.answer(3, {"label": "invoice"}, reason="review")
        assert {look["text_id"] for look in project.second_looks()} == {6, 9}
        project.edit.dismiss_second_looks()
        assert project.second_looks() == []


def test_a_new_description_queues_answers_both_ways(tmp_path):
    with create(tmp_path, questions=["tags=multi:class1,class2,class3"], codebook=CODEBOOK) as project:
        project.answer_many([1, 4], {"tags": ["class1"]})
        project.answer(2, {"tags": ["class2"]})
        project.answer(3, {"tags": []})
        project.edit.describe_label("class1", CODEBOOK["class1"])
        assert project.second_looks() == []
        project.edit.describe_label("class1", "The password reset fails.")
        assert {look["text_id"]: look["expected"] for look in project.second_looks()} == {1: [], 4: [], 3: ["class1"]}


def test_browsing_by_predicted_label_leaves_out_what_is_answered(tmp_path):
    with create(tmp_path, codebook=CODEBOOK) as project:
        project.answer(2, {"label": "class2"})
        project.answer(1, {"label": "class1"})
        project.answer(3, {"label": "class3"})
        assert sorted(project.search(predicted="class2")) == list(range(5, 61, 3))
        assert project.search('"case 7"', predicted="CLASS2") == [8]
        with pytest.raises(InputError, match="not a label"):
            project.search(predicted="class9")
