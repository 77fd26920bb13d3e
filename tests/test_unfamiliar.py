"""Texts that are unlike a model's training texts."""

import copy
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from support import FIXTURES, ROWS, TOPICS, read_csv, write_csv

import tutelage
from tutelage import InputError
from tutelage.features import familiarity
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.familiarity import Familiarity, too_many
from tutelage.progress import Reporter
from tutelage.web.serving.served_model import ServedModel

LIKE = [row[0] for row in ROWS[220:]]
UNLIKE = [f"Vollmondnächte über Zürich, Strophe {number * 'x'}" for number in range(30)]


def source_of(vectors):
    """Two layers. A text is the number of its row, and a row of zeros is not to be had."""

    def found(texts):
        rows = vectors[list(map(int, texts))]
        return rows, rows.any(axis=1)

    return SimpleNamespace(info=SimpleNamespace(layers=2), vectors=found)


def names(start, stop):
    return list(map(str, range(start, stop)))


def test_the_distance_to_the_two_nearest():
    known = np.array([[1, 0], [0.6, 0.8], [0, 1]], dtype=np.float32)
    assert familiarity._to_nearest(np.array([[0.8, 0.6]]), known) == pytest.approx([1 - (0.96 + 0.8) / 2])
    assert familiarity._to_nearest(known, known, among_them=True) == pytest.approx([0.7, 0.3, 0.6])


def test_a_known_texts_style_is_measured_as_if_it_had_been_left_out():
    styles = np.random.default_rng(0).normal(size=(50, 4))
    ridge = np.trace(np.cov(styles.T) * 49) / 4 * 1.05
    away, scatter = styles[0] - styles[1:].mean(axis=0), np.cov(styles[1:].T) * 48 + ridge * np.eye(4)
    found = familiarity._fit_vectors(styles, styles, 50)[1][0, 1]
    assert np.exp(found) == pytest.approx(away @ np.linalg.solve(scatter, away), rel=1e-4)


def test_the_limit_is_higher_from_few_texts():
    # Of 100 like texts, none or one lies in the top 5% with a chance of .037, and up to two with .118.
    assert [familiarity._limit(np.arange(count)) for count in (50, 100, 2000)] == [49, 98, 1940]


@pytest.mark.parametrize("known", [60, 1000])
def test_few_like_texts_are_unfamiliar(known):
    shares = []
    for seed in range(10):
        vectors = np.random.default_rng(seed).normal(3, 1, size=(known + 600, 32))
        vectors[-100:, 16:24] -= 4
        marks = Familiarity.fit(names(0, known), source_of(vectors)).unfamiliar(names(known, known + 600))
        assert marks[-100:].all()
        shares.append(marks[:-100].mean())
    assert 0.005 < np.mean(shares) < 0.04


def test_texts_that_are_not_encoded_yet_are_passed_over():
    vectors = np.random.default_rng(0).normal(3, 1, size=(100, 32))
    vectors[:20] = 0
    scores = Familiarity.fit(names(0, 80), source_of(vectors)).unfamiliarity(["0", "90"])
    assert np.isnan(scores).tolist() == [True, False]
    assert Familiarity.fit(names(0, 69), source_of(vectors)) is None


def test_what_is_worth_a_warning():
    assert all(too_many(*counts) for counts in [(1, 1), (2, 5), (12, 100), (80, 1000)])
    assert not any(too_many(*counts) for counts in [(0, 0), (0, 1), (1, 5), (6, 100), (5000, 100_000)])


@pytest.mark.parametrize("model", ["fast --encoder none", "svm"])
def test_predict_warns_and_marks(run, tmp_path, model):
    run(f"train train.csv --model {model} -o m")
    assert "unlike" not in run("predict m test.csv -o out.csv").err
    write_csv(tmp_path / "mixed.csv", ["n", "text"], enumerate([*LIKE, "", *UNLIKE]))
    assert "--unfamiliar marks the rows" in run("predict m mixed.csv -o out.csv").err
    assert "unfamiliar" not in read_csv(tmp_path / "out.csv")[0]
    said = run("predict m mixed.csv -o out.csv --unfamiliar").err
    marks = [row["unfamiliar"] for row in read_csv(tmp_path / "out.csv")]
    assert marks[len(LIKE) :] == ["", *["true"] * 30] and marks.count("false") >= 0.95 * len(LIKE)
    assert f"{marks.count('true')} of {len(LIKE) + 30} texts" in said
    assert "would lose" in run("predict m out.csv -o out.csv --unfamiliar", 2).err


def test_each_text_is_encoded_once_and_a_saved_model_tells_the_same(run, tmp_path, tiny_encoder, monkeypatch):
    learner = tutelage.ActiveLearner([row[0] for row in ROWS[:220]], TOPICS, encoder=tiny_encoder)
    learner.teach(range(40), [row[1] for row in ROWS[:40]])
    (model := learner.model).save(tmp_path / "m")
    expected, encoded, encode = model.unfamiliarity(LIKE + UNLIKE), [], Encoder.encode
    assert tutelage.load(tmp_path / "m").unfamiliarity(LIKE + UNLIKE) == pytest.approx(expected)
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    run("predict m test.csv -o out.csv --unfamiliar")
    assert encoded == LIKE


def test_a_model_outlives_its_project(tmp_path, tiny_encoder):
    file = write_csv(tmp_path / "in.csv", ["text", "label", "size"], ROWS[:80])
    with tutelage.Project.create(tmp_path / "p", file, encoder=tiny_encoder) as project:
        model = project.train(model="fast")
    shutil.rmtree(tmp_path / "p")
    model.save(tmp_path / "m")
    assert tutelage.load(tmp_path / "m").unfamiliar(UNLIKE).all()


def test_a_copy_holds_no_training_text():
    model = tutelage.ActiveLearner(LIKE, TOPICS, encoder="none").model
    assert isinstance(copy.copy(model)._familiarity, Familiarity)


def test_an_earlier_model_says_that_it_cannot_tell(run, tmp_path):
    shutil.copytree(FIXTURES / "svm-1", tmp_path / "old")
    assert "cannot tell" in run("predict old texts.csv -o out.csv").err
    assert "cannot tell" in run("predict old texts.csv -o marked.csv --unfamiliar", 2).err
    assert not (tmp_path / "marked.csv").exists()
    reply = ServedModel(old := tutelage.load(tmp_path / "old"), Reporter()).reply(["a text"])
    assert reply["predictions"][0] and reply["unfamiliar"] is None and "cannot tell" in reply["warning"]
    for model in (old, tutelage.ActiveLearner(LIKE[:49], TOPICS, encoder="none").model):
        with pytest.raises(InputError, match="cannot tell"):
            model.unfamiliar(["a text"])


def test_arrays_that_do_not_fit_are_damage(tmp_path):
    tutelage.ActiveLearner(LIKE, TOPICS, encoder="none").model.save(tmp_path / "m")
    arrays = safetensors.numpy.load_file(file := tmp_path / "m" / "arrays.safetensors")
    safetensors.numpy.save_file(arrays | {"familiarity/frequencies": np.zeros(3)}, file)
    with pytest.raises(InputError, match="damaged"):
        tutelage.load(tmp_path / "m")


def test_the_server_tells_the_client_and_its_own_terminal(caplog):
    served = ServedModel(
        tutelage.ActiveLearner([row[0] for row in ROWS[:220]], TOPICS, encoder="none").model, Reporter()
    )
    reply = served.reply([ROWS[0][0], " ", *UNLIKE[:2]])
    assert reply["unfamiliar"] == [False, None, True, True] and reply["warning"].startswith("2 of 3 texts")
    assert served.reply([ROWS[0][0]])["warning"] is served.reply([])["warning"] is None and not caplog.text
    for text in UNLIKE:
        served.reply([text])
    assert caplog.text.count("In the latest requests") == 1
