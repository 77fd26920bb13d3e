"""`convert --to standalone`, whose program repeats Tutelage's arithmetic, and what conversions say that they cost."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import FIXTURES, ROWS, TOPICS, load_fixture_model, make_encoder, read_csv, write_csv

import tutelage
from tutelage import InputError
from tutelage.models.calibration import Calibration
from tutelage.models.convert import costs, predict
from tutelage.models.slow.gate import Gate, margins
from tutelage.models.slow.mixing import Mix
from tutelage.questions import Rating

QUESTIONS = [f"label=choice:{','.join(TOPICS)}", "tags=multi:long,bug,asks", "size=rating:0..3"]
ODD = [
    "",
    "ß İ ǅ 水电 🙂",
    "  a\tcafe\u0301\x1c[SEP] <mask> ",
    "\u200b",
    "?",
    "the app crashes " * 150,
    ROWS[0][0],
    ROWS[0][0],
]
TEXTS = [*(row[0] for row in ROWS[220:]), *ODD]
ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["tutelage", "scipy", "torch", "onnx", "safetensors", "sklearn", "transformers"]))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def taught(encoder, model="fast", questions=QUESTIONS):
    learner = tutelage.ActiveLearner([row[0] for row in ROWS[:220]], questions=questions, encoder=encoder, model=model)
    for position, (text, topic, size) in enumerate(ROWS[:80]):
        tags = [tag for tag, applies in (("long", size > 1), ("bug", topic == "bug"), ("asks", "?" in text)) if applies]
        answers = {"label": topic, "tags": tags, "size": min(size, 3)}
        learner.teach([position], [{name: answers[name] for name in (spec.partition("=")[0] for spec in questions)}])
    return learner


@pytest.fixture(scope="module")
def blend(tmp_path_factory, tiny_encoder):
    """A saved model in which both members count for every question, and half the texts are doubtful."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tutelage.models.slow.judging.HeldOut.kept", frozenset({"tuned", "reader"}))
        model = taught(tiny_encoder, f"auto(reader='{FIXTURES / 'reader'}')").train()
    mixes = {}
    for question, outputs in zip(model.predictor.questions, model.predictor.fast.outputs(TEXTS), strict=True):
        gate = Gate(2.33 / np.median(margins(question, outputs)) / (1 + isinstance(question, Rating)))
        centre = model.predictor.slow.mixes[question.name].centre
        mixes[question.name] = Mix(centre, {"fast": 0.3, "tuned": 0.4, "reader": 0.3}, Calibration(6, 0.1, 0.2), gate)
    model.predictor = replace(model.predictor, slow=replace(model.predictor.slow, mixes=mixes))
    model.save(folder := tmp_path_factory.mktemp("blend") / "m")
    return folder


def assert_same_rows(run, tmp_path, model):
    write_csv(tmp_path / "in.csv", ["n", "text"], enumerate(TEXTS))
    run(f"predict {model} in.csv -o expected.csv --unfamiliar")
    assert "the same answers" in run(f"convert {model} --to standalone -o out").err
    subprocess.run([sys.executable, "-c", ALONE, "out/predict.py", "in.csv", "found.csv"], check=True)
    found, expected = read_csv(tmp_path / "found.csv"), read_csv(tmp_path / "expected.csv")
    assert list(found[0]) == list(expected[0])
    for column in expected[0]:
        ours, theirs = ([row[column] for row in rows] for rows in (found, expected))
        if column.endswith("_confidence") or column == "size_predicted":
            ours, theirs = ([float(cell or -1) for cell in cells] for cells in (ours, theirs))
            theirs = pytest.approx(theirs, abs=2e-3)
        assert ours == theirs, column


@pytest.mark.parametrize("runtime", [None, "onnx", "onnx-int8"])
def test_the_fast_model_gives_the_same_rows(run, tmp_path, tiny_encoder, monkeypatch, runtime):
    monkeypatch.setenv("TUTELAGE_RUNTIME", runtime or "")
    taught(tiny_encoder if runtime else "none").model.save(tmp_path / "m")
    assert_same_rows(run, tmp_path, "m")
    assert ("onnxruntime" in (tmp_path / "out" / "requirements.txt").read_text()) == bool(runtime)


def test_the_blend_gives_the_same_rows_with_its_gate_and_without(run, tmp_path, blend):
    assert_same_rows(run, tmp_path, blend)
    alone, texts = predict.Model(tmp_path / "out"), list(filter(None, TEXTS))
    gated, full = ([row["label_confidence"] for row in alone.predict(texts, cascade=way)] for way in (True, False))
    assert full == pytest.approx(tutelage.load(blend).confidence(texts, "label"), abs=2e-3)
    assert 0.2 < np.mean(np.isclose(gated, full, atol=2e-4)) < 0.8


def test_the_readme_runs_and_one_question_can_be_picked(tmp_path, blend, monkeypatch):
    model = tutelage.load(blend)
    model.convert(tmp_path / "out", "standalone", "size")
    readme, names = (tmp_path / "out" / "README.md").read_text(), {}
    monkeypatch.setattr(sys, "path", list(sys.path))
    exec(readme.split("```python")[1].split("```")[0].replace("FOLDER", (tmp_path / "out").as_posix()), names)
    del sys.modules["predict"]
    assert list(names["rows"][0]) == ["size_predicted", "size_confidence", "unfamiliar"]
    assert names["rows"][0]["size_predicted"] == pytest.approx(model.predict(["a text"], "size")[0], abs=2e-3)
    assert "## size" in readme and "## tags" not in readme and str(tmp_path.parent) not in readme


@pytest.mark.parametrize("name", ["model-1", "auto-1"])
def test_models_of_format_1_can_be_standalone(tmp_path, name):
    cost = load_fixture_model(name, tmp_path).convert(tmp_path / "out", "standalone", test=[{"text": "charged twice"}])
    assert cost["topic"] == cost["stars"] == {"texts": 1, "same": 1}
    assert "unfamiliar" not in predict.Model(tmp_path / "out").predict(["a text"])[0]


def test_the_program_refuses_bad_files_and_writes_over_nothing(tmp_path, monkeypatch, capsys):
    taught("none").model.convert(tmp_path / "out", "standalone")
    monkeypatch.setattr(predict.Model.__init__, "__defaults__", (tmp_path / "out", None))
    monkeypatch.chdir(tmp_path)
    for content, output, message in [
        (b"text\nhello\n", "in.csv", "already exists"),
        (b"body\nhello\n", "out.csv", "no column 'text'"),
        (b"text\nhello, you\n", "out.csv", "more cells than the header"),
        (b"text\ncaf\xe9\n", "out.csv", "utf-8"),
        (b"text,text\na,b\n", "out.csv", "the same name"),
    ]:
        (tmp_path / "in.csv").write_bytes(content)
        monkeypatch.setattr(sys, "argv", ["predict.py", "in.csv", output])
        with pytest.raises(SystemExit):
            predict.main()
        assert message in capsys.readouterr().err
        assert (tmp_path / "in.csv").read_bytes() == content and not (tmp_path / "out.csv").exists()


def test_what_cannot_be_standalone_leaves_nothing(tmp_path, monkeypatch):
    distil = str(make_encoder(tmp_path / "distil", "DistilBert"))
    monkeypatch.setattr(predict, "_softmax", np.zeros_like)
    for encoder, model, message in [
        ("none", "svm", "auto and fast"),
        (distil, "fast", "PyTorch"),
        ("none", "fast", "differ"),
    ]:
        with pytest.raises(InputError, match=message):
            taught(encoder, model, QUESTIONS[:1]).model.convert(tmp_path / "out", "standalone")
    assert [path.name for path in tmp_path.iterdir()] == ["distil"]


def test_a_part_of_a_blend_says_what_it_costs(run, tmp_path, blend):
    model = tutelage.load(blend)
    verdict, command = model.predictor.slow.verdicts["label"], f"convert {blend} --to transformers --target label -o"
    figures = f"accuracy goes from {verdict['blend']:.3f} to {verdict['tuned']:.3f} on {verdict['held_out']} held-out"
    assert figures in run(f"{command} out").err and figures in (tmp_path / "out" / "README.md").read_text()
    texts, truth = [row[0] for row in ROWS[220:]], np.array([row[1] for row in ROWS[220:]])
    whole = np.array(model.predictor.questions[0].decode(model.predictor.gated().outputs(texts)[0]))
    part = np.array(TOPICS)[model.predictor.slow.members["tuned"].scores(texts)[0].argmax(axis=1)]
    assert (
        f"{sum(whole == part)} of {len(texts)} test texts get the same answer, and accuracy goes from "
        f"{np.mean(whole == truth):.3f} to {np.mean(part == truth):.3f} on {len(texts)} test answers"
    ) in run(f"{command} tested --test test.csv").err


def test_ratings_are_the_same_within_a_thousandth_of_the_scale():
    assert costs.share_alike(Rating("stars", 0, 5), [1, 1, 1, 1], [1, 1.005, 1.006, 3]) == 0.5
