"""Landmarks, with which the fast model tells many labels apart."""

import json
import math

import numpy as np
import pytest
import safetensors.numpy
from support import ROWS

import tutelage
from tutelage.features.groups import Moments
from tutelage.features.landmarks import LANDMARKS, Landmarks
from tutelage.models.convert import predict
from tutelage.questions import Choice, Multi

AS_THEY_ARE = Moments(slice(0, 1), np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))
TEXTS = list(dict.fromkeys(row[0] for row in ROWS))
TEAMS = tuple(f"team {letter}" for letter in "abcdefghij")


def fitted(vectors, found=None):
    vectors = np.array(vectors, dtype=np.float32)
    return Landmarks.fit(AS_THEY_ARE, vectors, np.ones(len(vectors), bool) if found is None else np.array(found))


def features(landmarks, vectors):
    return landmarks.scale(np.array(vectors, dtype=np.float32), np.ones(len(vectors), bool))


def test_inner_products_of_landmarks_follow_their_cosines():
    points = [[2, 0, 0], [3, 4, 0], [0, 0, 1]]  # The cosines are 0.6, 0 and 0.
    block, near, far = features(fitted(points), points), math.exp(-1.2), math.exp(-3)
    assert block @ block.T == pytest.approx(np.array([[1, near, far], [near, 1, far], [far, far, 1]]), abs=0.011)


def test_a_text_far_from_every_landmark_says_little():
    (block,) = features(fitted([[1, 0, 0]]), [[0, 1, 0]])
    assert block == pytest.approx([math.exp(-3) / math.sqrt(1.01)], abs=1e-5)


def test_texts_without_a_vector_are_no_landmarks_and_have_no_features():
    landmarks = fitted([[1, 0, 0], [0, 0, 0]], [True, False])
    assert landmarks.centres == pytest.approx(np.array([[1, 0, 0]]))
    assert landmarks.scale(np.zeros((1, 3)), np.array([False])).tolist() == [[0]]
    assert np.isfinite(features(fitted([[0, 0, 0]] * 2, [False] * 2), [[1, 0, 0]])).all()


def test_equal_texts_can_all_be_landmarks():
    (block,) = features(fitted([[1, 2, 3]] * 900), [[1, 2, 3]])
    assert block @ block == pytest.approx(1, abs=0.01)


def test_a_landmark_moves_to_the_middle_of_its_texts(monkeypatch):
    monkeypatch.setattr("tutelage.features.landmarks._COUNT", 2)
    centres = fitted([[3, 4, 0], [0, 0, 1], [4, 3, 0]]).centres
    assert centres == pytest.approx(np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]]), abs=1e-3)


def taught(encoder, *questions):
    learner = tutelage.ActiveLearner(TEXTS[:150], questions=list(questions), encoder=encoder, model="fast")
    for position, text in enumerate(TEXTS[:60]):
        labels = {asked: asked.labels[len(text) % len(asked.labels)] for asked in questions}
        answers = {asked.name: [label] if isinstance(asked, Multi) else label for asked, label in labels.items()}
        learner.teach([position], [answers])
    return learner.model


@pytest.mark.parametrize(
    ("question", "used"),
    [(Choice("team", TEAMS), True), (Choice("team", TEAMS[:9]), False), (Multi("team", TEAMS), False)],
)
def test_only_a_choice_among_ten_or_more_has_landmarks(tiny_encoder, question, used):
    description, arrays = taught(tiny_encoder, question).predictor.state()
    assert (LANDMARKS in arrays, LANDMARKS in description["heads"][0]["groups"]) == (used, used)


def test_a_question_with_few_labels_is_learnt_the_same_beside_one_with_many(tiny_encoder):
    few = Choice("few", TEAMS[:3])
    alone, beside = taught(tiny_encoder, few), taught(tiny_encoder, few, Choice("team", TEAMS))
    assert beside.confidence(TEXTS[150:], "few") == pytest.approx(alone.confidence(TEXTS[150:], "few"), abs=1e-6)


def test_saved_and_standalone_models_keep_their_landmarks(tiny_encoder, tmp_path):
    model, texts = taught(tiny_encoder, Choice("team", TEAMS), Choice("few", TEAMS[:3])), TEXTS[150:180]
    model.save(tmp_path / "saved")
    loaded = tutelage.load(tmp_path / "saved")
    loaded.convert(tmp_path / "alone", "standalone")
    rows = predict.Model(tmp_path / "alone").predict(texts)
    assert json.loads((tmp_path / "saved" / "model.json").read_bytes())["version"] == 2
    for name in ("team", "few"):
        expected = pytest.approx(model.confidence(texts, name), abs=2e-3)
        assert list(loaded.confidence(texts, name)) == expected
        assert [row[f"{name}_confidence"] for row in rows] == expected


def test_without_landmarks_the_names_of_many_labels_count_as_they_are_fitted(monkeypatch):
    question = Choice("team", ("billing", "bug", "app", "charged", "crashes", *TEAMS[:5]))
    before = taught("none", question).confidence(TEXTS[150:])
    monkeypatch.setattr("tutelage.models.fast.head_settings._NAMES_AMONG_MANY", 9)
    assert taught("none", question).confidence(TEXTS[150:]) == pytest.approx(before)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (LANDMARKS, None),
        (LANDMARKS, lambda values: values[1:]),
        (LANDMARKS, lambda values: values[:, 1:]),
        (LANDMARKS, lambda values: values * np.nan),
        ("mean", lambda values: values[:, 1:]),
    ],
)
def test_damaged_statistics_are_refused_when_the_model_is_opened(tiny_encoder, tmp_path, name, damage):
    taught(tiny_encoder, Choice("team", TEAMS)).save(tmp_path / "m")
    arrays = safetensors.numpy.load((file := tmp_path / "m" / "arrays.safetensors").read_bytes())
    whole = arrays.pop(name)
    file.write_bytes(safetensors.numpy.save(arrays | ({name: damage(whole).copy()} if damage else {})))
    with pytest.raises(tutelage.InputError, match="damaged"):
        tutelage.load(tmp_path / "m")
