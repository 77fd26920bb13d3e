"""A model away from where it was trained: copied, served and converted."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
from scipy import special
from support import ROWS, TOKEN, TOPICS, eventually, free_port, make_encoder, read_csv, write_csv

import tutelage
from tutelage import InputError

TEXTS = ["I was charged twice", "the app  crashes\nat once " * 40, "password"]
READER = Path(__file__).parent / "fixtures" / "reader"


def trained(folder, encoder, model, rows=80):
    file = write_csv(folder / "in.csv", ["text", "label", "size"], ROWS[:rows])
    with tutelage.Project.create(folder / "p", file, targets=["label", "size"], encoder=str(encoder)) as project:
        return project.train(model=model)


def test_a_saved_model_needs_nothing_else(tmp_path, tiny_encoder):
    encoder, reader = shutil.copytree(tiny_encoder, tmp_path / "e"), shutil.copytree(READER, tmp_path / "r")
    model = trained(tmp_path, encoder, f"auto(reader='{reader}')", 200)
    expected = model.predict(TEXTS)
    model.save(tmp_path / "m")
    for folder in (encoder, reader, tmp_path / "p"):
        shutil.rmtree(folder)
    moved = (tmp_path / "m").rename(tmp_path / "moved")
    tutelage.load(moved).save(moved)
    assert tutelage.load(moved).predict(TEXTS) == expected
    (moved / "README.md").write_text("my own notes")
    with pytest.raises(InputError, match="not just an earlier model"):
        tutelage.load(moved).save(moved)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        ("fast", "80 answers (cross-validation)"),
        ("svm", "16 answers (a held-out fifth)"),
        ("transformer(epochs=1)", "8 answers (the texts"),
    ],
)
def test_the_card(tmp_path, tiny_encoder, model, method):
    trained(tmp_path, tiny_encoder, model).save(tmp_path / "m")
    card = (tmp_path / "m" / "README.md").read_text()
    assert all(
        fact in card for fact in [*TOPICS, "Trained on 80 answers", "Score: RMSE 0.", method, tutelage.__version__]
    )
    assert (Path(tiny_encoder).name in card) == (model != "svm") and str(tmp_path.parent) not in card


def test_markup_in_a_label_stays_text_on_the_card(tmp_path):
    learner = tutelage.ActiveLearner(["one", "two"], ["<img src=x>", "[a](b)_c late_fee"], encoder="none")
    learner.model.save(tmp_path / "m")
    assert r"\<img src=x\>, \[a\](b)\_c late_fee" in (tmp_path / "m" / "README.md").read_text()


def test_predict_streams_and_caches_nothing(run, tmp_path, tiny_encoder, monkeypatch):
    run(f"train train.csv --model fast --encoder {tiny_encoder} -o m")
    monkeypatch.setenv("TUTELAGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tutelage.data.formats.Table.held", property(lambda _: pytest.fail("all rows were held")))
    texts = [f"{row[0]} {at}" if at % 100 else "" for at, row in enumerate(ROWS * 4)]
    write_csv(tmp_path / "many.csv", ["n", "text"], enumerate(texts))
    run("predict m many.csv -o many.csv")
    assert list((tmp_path / "cache").glob("*.db")) == []
    expected = tutelage.load(tmp_path / "m").predict(texts)
    assert [row["label_predicted"] for row in read_csv(tmp_path / "many.csv")] == [
        text and label for text, label in zip(texts, expected, strict=True)
    ]


@pytest.mark.parametrize("family", ["Bert", "Roberta", "Electra", "DistilBert"])
def test_plain_transformers_predicts_the_same(tmp_path, family):
    from transformers import pipeline

    model = trained(tmp_path, make_encoder(tmp_path / "my-e5", family), "transformer(epochs=1)", 30)
    model.convert(tmp_path / "label", "transformers", "label")
    found = pipeline("text-classification", str(tmp_path / "label"), truncation=True, device="cpu")(TEXTS)
    assert [result["label"] for result in found] == model.predict(TEXTS, "label")
    assert [result["score"] for result in found] == pytest.approx(model.confidence(TEXTS, "label"), abs=5e-3)


def test_onnx_predicts_the_same(tmp_path, tiny_encoder):
    model = trained(tmp_path, tiny_encoder, "transformer(epochs=1)", 30)
    model.convert(tmp_path / "out", "onnx", "label")
    usage = (tmp_path / "out" / "README.md").read_text().split("```")[1].removeprefix("python")
    names = {}
    exec(usage.replace("FOLDER", str(tmp_path / "out")).replace('["a text"]', repr(TEXTS)), names)
    assert special.softmax(names["logits"], axis=1) == pytest.approx(model.predict_proba(TEXTS, "label"), abs=5e-3)
    assert b"site-packages" not in (tmp_path / "out" / "model.onnx").read_bytes()


def test_a_blends_tuned_part_gives_a_rating_on_its_own_scale(tmp_path, tiny_encoder, monkeypatch):
    from tutelage.models.convert.to_transformers import logits

    monkeypatch.setattr("tutelage.models.slow.mixing.best_scaled", lambda scores, *_: scores + 9)  # The blend wins.
    model = trained(tmp_path, tiny_encoder, "auto")
    model.convert(tmp_path / "out", "transformers", "size")
    size = model.predictor.questions[1]
    expected = size.middle + size.span * model.predictor.slow.members["tuned"].scores(TEXTS)[1]
    assert logits(tmp_path / "out", TEXTS) == pytest.approx(expected, abs=5e-3)


def test_refused_conversions_leave_nothing(run, tmp_path, tiny_encoder, monkeypatch):
    run("train train.csv --model svm -o svm")
    assert "no fine-tuned transformer" in run("convert svm --to onnx -o out", 2).err
    trained(tmp_path, tiny_encoder, "transformer(epochs=1)", 30).save(tmp_path / "m")
    assert "--target one of 'label', 'size'" in run("convert m --to onnx -o out", 2).err
    monkeypatch.setattr("tutelage.models.convert.to_transformers.logits", lambda *_: np.full((5, 1), np.nan))
    assert "not kept" in run("convert m --to transformers --target size -o out", 2).err
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    (model := trained(folder, "none", "fast", 200)).save(folder / "m")
    command = [sys.executable, "-m", "tutelage", "serve", folder / "m", "--port", str(port)]
    with (
        subprocess.Popen(command, env=os.environ | {"TUTELAGE_TOKEN": TOKEN}) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=("anyone", TOKEN), trust_env=False, timeout=30) as api,
    ):

        def is_up():
            try:
                return api.get("/health", auth=None).json()["status"] == "UP"
            except httpx.TransportError:
                return False

        try:
            eventually(is_up)
            yield api, model
        finally:
            process.kill()


def test_the_prediction_route(served):
    api, model = served
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    first, blank = api.post("/api/predict", json={"texts": [TEXTS[0], " "]}, auth=None, headers=bearer).json()[
        "predictions"
    ]
    assert ({name: answer["value"] for name, answer in first.items()}, blank) == (model.predict(TEXTS)[0], None)
    assert first["label"]["confidence"] == max(first["label"]["probabilities"].values())
    assert api.get("/api/model").json()["questions"] == model.questions
    for body in ({"texts": "one"}, {"texts": [7]}, {"text": ["a"]}, {"texts": ["\ud83d"]}, {"texts": [""] * 10_001}):
        assert (
            api.post("/api/predict", content=json.dumps(body), headers={"Content-Type": "application/json"}).status_code
            == 422
        )
    assert api.post("/api/predict", json={"texts": ["a" * 21_000_000]}).status_code == 413
    for path in ("/api/predict", "/predict", "/setup", "/webhook", "/train"):
        assert [api.post(path, json={}, auth=auth).status_code for auth in (None, ("a", "wrong"))] == [401, 401]


CONFIG = """<View><Text name="shown" value="$message"/>
<Choices name="topic" toName="shown">
  <Choice value="Billing" alias="B"/><Choice value="bug"/><Choice value="account"/><Choice value="other"/>
</Choices><Rating name="stars" toName="shown"/></View>"""


def test_label_studios_protocol(served):
    api, model = served
    version = api.post("/setup", json={"project": "3.1", "schema": CONFIG, "access_token": "x"}).json()["model_version"]
    tasks = [{"id": 1, "data": {"message": TEXTS[0], "text": "the app crashes"}}, {"data": {"message": None}}]
    first, blank = api.post("/predict", json={"tasks": tasks, "label_config": CONFIG, "params": {}}).json()["results"]
    assert first["result"] == [
        {"from_name": "topic", "to_name": "shown", "type": "choices", "value": {"choices": ["B"]}},
        {
            "from_name": "stars",
            "to_name": "shown",
            "type": "rating",
            "value": {"rating": round(model.predict(TEXTS, "size")[0])},
        },
    ]
    assert (first["model_version"], blank["result"]) == (version, [])
    assert api.post("/webhook", json={"action": "ANNOTATIONS_DELETED"}).status_code == 201
    for config, message in [("<View/>", "No control"), ("<View", "not valid XML"), ("<!DOCTYPE a []><a/>", "DOCTYPE")]:
        assert message in api.post("/setup", json={"schema": config}).json()["error"]
