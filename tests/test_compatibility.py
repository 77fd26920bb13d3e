"""What a release has stored or offered must keep working. Add to these tests and fixtures; never regenerate them."""

import shutil

import pytest
from support import FIXTURES, check_database, load_fixture_model

import tutelage
import tutelage.models
from tutelage.project.blinding import hidden_columns


def test_a_project_of_format_1_opens_whole(tmp_path):
    with tutelage.Project(shutil.copytree(FIXTURES / "project-1", tmp_path / "p"), annotator="tester") as project:
        project.export(tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines() == [
            "id,text,topic,tags,stars",
            "01,charged twice,billing,,",
            "02,the app crashes,bug,angry;urgent,1.5",
            "03,charged  twice,billing,,",
            "04,,,,",
            "05,café is lovely,,[],",
            "06,skip me,,,",
        ]
        assert [entry["action"] for entry in project.history()] == (
            ["import"] + ["answer"] * 5 + ["skip"] * 3 + ["answer", "undo"]
        )
        assert project.undo() == 4


def test_a_project_of_format_1_that_cannot_be_written_is_read_as_it_is(tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES / "project-1", tmp_path / "p")
    monkeypatch.setattr("os.access", lambda *_: False)
    with tutelage.Project(folder) as project:
        assert project.status()["answered"] == 3
        with pytest.raises(tutelage.InputError, match="writable"):
            project.mark(1, flagged=True)
    assert (folder / "project.db").read_bytes() == (FIXTURES / "project-1" / "project.db").read_bytes()


def test_a_project_of_format_2_opens_whole(tmp_path):
    with tutelage.Project(shutil.copytree(FIXTURES / "project-2", tmp_path / "p")) as project:
        topic, stars = project.status()["questions"].values()
        assert project.answers() == {1: {"topic": "billing", "stars": 4}, 2: {"topic": "fault"}, 3: {"topic": "spam"}}
        assert (topic["labels"], topic["retired"], topic["descriptions"]) == (
            ["billing", "fault"],
            ["spam"],
            {"billing": "Money"},
        )
        assert (stars["guidelines"], stars["only_if"]) == ("Five is best", {"question": "topic", "labels": ["billing"]})
        assert project.notes() == [{"text_id": 2, "annotator": "tester", "flagged": True, "note": "odd"}]
        assert project.team.people()[0] == {"name": "guest", "role": "annotator", "revoked": True, "texts": 0}


def test_a_project_of_format_2_takes_guesses_once_it_is_upgraded(tmp_path):
    with tutelage.Project(shutil.copytree(FIXTURES / "project-2", tmp_path / "p")) as project:
        history = project.history()
        project.guesses.put("m", {1: "fault"}, "topic")
    check_database(tmp_path / "p")
    with tutelage.Project(tmp_path / "p") as project:
        assert project.guesses.of("m", "topic") == {1: "fault"} and project.history() == history


def test_a_project_of_format_3_opens_whole(tmp_path):
    with tutelage.Project(shutil.copytree(FIXTURES / "project-3", tmp_path / "p")) as project:
        guesses, topic = project.store.guesses, project.store.catalogue.find("topic")
        assert project.answers() == {1: {"topic": "billing"}}
        assert [(each.name, [guess for _, guess in guesses.of(each)]) for each in guesses.guessers()] == [
            ("gpt", [(1, "billing", 0.9, None), (2, "fault", None, None)]),
            ("model", [(1, [], 0.5, "digest"), (2, ["angry", "urgent"], None, "digest"), (3, None, None, "digest")]),
            ("rule", [(3, 4.5, None, None)]),
        ]
        assert hidden_columns(project.store) == ["team", "gpt", "gpt_confidence"]
        assert (topic.example_ids, topic.revised_after) == ({"fault": [2, 3]}, {"praise": 1})
        revision = guesses.revision()
        project.guesses.take_column("topic=gpt")
        assert guesses.revision() == revision, "its file is known to have been read"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Opens a model that names encoders among the fixtures."""
    monkeypatch.setenv("TUTELAGE_RUNTIME", "onnx")
    return lambda name: load_fixture_model(name, tmp_path)


def test_a_blend_of_format_1_predicts_the_same(load):
    loaded, texts = load("auto-1"), ["I was charged twice", "it crashes at the café"]
    assert loaded.confidence(texts, "topic") == pytest.approx([0.5028, 0.6782], abs=0.003)
    assert loaded.predict(texts, "stars") == pytest.approx([2.474, 2.485], abs=0.005)


def test_a_model_of_format_1_predicts_the_same(load):
    loaded, texts = load("model-1"), ["I was charged twice", "it crashes at the café"]
    assert loaded.predict(texts, "topic") == ["billing", "bug"]
    assert loaded.predict(texts, "tags") == [["angry", "urgent"], ["angry", "urgent"]]
    assert loaded.predict(texts, "stars") == pytest.approx([1.875, 3.591], abs=0.01)
    assert loaded.confidence(texts, "topic") == pytest.approx([0.7651, 0.9746], abs=0.003)


def test_a_model_of_format_2_predicts_the_same(load):
    loaded, texts = load("model-2"), ["I was charged twice", "it crashes at the café"]
    assert loaded.predict(texts) == ["billing", "bug"]
    assert loaded.confidence(texts) == pytest.approx([0.1830, 0.1480], abs=0.001)


@pytest.mark.parametrize(
    ("name", "confidences", "stars"),
    [
        ("svm", [0.9296, 0.8476], [1.76, 3.737]),
        ("kimcnn", [0.5641, 0.5586], [2.862, 2.945]),
        ("transformer", [0.6296, 0.5811], [3.294, 3.555]),
    ],
)
def test_other_models_of_format_1_predict_the_same(name, confidences, stars):
    loaded, texts = tutelage.load(FIXTURES / f"{name}-1"), ["I was charged twice", "it crashes at the café"]
    assert loaded.confidence(texts, "topic") == pytest.approx(confidences, abs=1e-3)
    assert loaded.predict(texts, "stars") == pytest.approx(stars, abs=0.01)
