"""What a release has stored or offered must keep working. Add to these tests and fixtures; never regenerate them."""

import inspect
import shutil
from pathlib import Path

import pytest

import tutelage
import tutelage.models

FIXTURES = Path(__file__).parent / "fixtures"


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


def test_a_model_of_format_1_predicts_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("TUTELAGE_RUNTIME", "onnx")
    model = shutil.copytree(FIXTURES / "model-1", tmp_path / "model")
    description = (model / "model.json").read_text(encoding="utf-8")
    (model / "model.json").write_text(description.replace("FIXTURES", FIXTURES.as_posix()), encoding="utf-8")
    loaded, texts = tutelage.load(model), ["I was charged twice", "it crashes at the café"]
    assert loaded.predict(texts, "topic") == ["billing", "bug"]
    assert loaded.predict(texts, "tags") == [["angry", "urgent"], ["angry", "urgent"]]
    assert loaded.predict(texts, "stars") == pytest.approx([1.875, 3.591], abs=0.01)
    assert loaded.confidence(texts, "topic") == pytest.approx([0.7651, 0.9746], abs=0.003)


def test_the_manual_names_the_whole_public_surface():
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    model = inspect.signature(tutelage.load).return_annotation
    members = [name for owner in (tutelage.ActiveLearner, tutelage.Project, model) for name in vars(owner)]
    names = [name for name in [*tutelage.__all__, *tutelage.models.__all__, *members] if not name.startswith("_")]
    assert [name for name in names if name not in manual] == []
