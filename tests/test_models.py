import copy
import json
import shutil
import tracemalloc
from concurrent.futures import Executor, Future

import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from support import TOPICS, example, live_chooser, make_encoder

import tutelage
from tutelage import ActiveLearner, InputError
from tutelage.features.encoders.reader import GROUPS
from tutelage.features.groups import LOWER, UPPER, WORDS, Group
from tutelage.features.space import Features
from tutelage.models import FastClassifier, FastRegressor, calibration
from tutelage.models.calibration import Calibration
from tutelage.models.fast import coefficients
from tutelage.models.fast.ridge import LinearMap, Ridge, RidgeSystem, Spreads, evidence_cost
from tutelage.models.slow.reader_model import ReaderModel
from tutelage.questions import Choice, Multi, Rating

TEXTS, TRUTH = example()


def features(**groups):
    blank = sparse.csr_array((len(next(iter(groups.values()))), 1))
    return Features(groups, blank, blank)


def test_ridge_by_hand():
    # K + noise = [[2.05, 0.05], [0.05, 2.05]], so the targets (1, -1) give the coefficients (0.5, -0.5).
    ridge, two = Ridge({WORDS: 1.0}, noise=1.0), features(words=np.eye(2))
    for gram in (two.gram(two, ridge.weights), None):
        fitted = RidgeSystem(ridge, two, np.array([[1.0], [-1.0]]), gram).fit(LinearMap({}, np.zeros(1)))
        assert fitted(features(words=np.array([[1, 0], [0.2, 0.6]])))[:, 0] == pytest.approx([0.5, -0.2])


def test_a_text_that_counts_for_less_moves_the_fit_less():
    # With a third of a count the second text's noise is 3: [[2.05, 0.05], [0.05, 4.05]] has the determinant 8.3.
    ridge, two = Ridge({WORDS: 1.0}, noise=1.0), features(words=np.eye(2))
    duals = ridge.iterate(two, np.array([[1.0], [-1.0]]), counts=np.array([1, 1 / 3]))
    assert duals[:, 0] == pytest.approx([4.1 / 8.3, -2.1 / 8.3], abs=1e-4)


def test_iterating_agrees_with_the_exact_solution():
    rng = np.random.default_rng(0)
    ridge, many = Ridge({WORDS: 1.0}, noise=0.5), features(words=rng.normal(size=(200, 40)) / 6)
    targets = np.column_stack([rng.normal(size=(200, 2)), np.zeros(200)])
    exact = ridge.exact_solver(ridge.gram(many))(targets)
    assert ridge.iterate(many, targets) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("centre", [None, features(words=np.array([[0.5, -1.0, 2.0]]))])
@pytest.mark.parametrize("exact", [True, False])
def test_left_out_scores_are_those_of_a_fit_to_the_other_texts(exact, centre):
    rng = np.random.default_rng(0)
    ridge, four = Ridge({WORDS: 1.0}, 0.5, centre), features(words=rng.normal(size=(4, 3)))
    targets, prior = rng.normal(size=(4, 2)), LinearMap({}, np.array([0.3, -0.1]))
    scores = RidgeSystem(ridge, four, targets, ridge.gram(four) if exact else None).left_out_scores(prior, np.arange(4))
    for row in range(4):
        rest = np.delete(np.arange(4), row)
        refitted = RidgeSystem(ridge, four[rest], targets[rest], ridge.gram(four[rest])).fit(prior)
        assert scores[row] == pytest.approx(refitted(four)[row], abs=0.02)
        assert centre is None or refitted(centre)[0] == pytest.approx([0.3, -0.1], abs=1e-5)


def test_evidence_by_hand_and_its_gradient():
    # K = [[2.05, 0.05], [0.05, 2.05]]: det 4.2, and y'K^-1 y = 1 for y = (1, -1).
    value, _ = evidence_cost(np.array([np.eye(2)] * 2), np.ones(2), np.array([[1.0], [-1.0]]))
    assert value == pytest.approx(np.log(4.2) / 2)
    rng = np.random.default_rng(0)
    parts, targets = np.array([x @ x.T for x in rng.normal(size=(3, 8, 9))]), rng.normal(size=(8, 2))
    logs = rng.normal(size=3)
    numeric = optimize.approx_fprime(logs, lambda point: evidence_cost(parts, np.exp(point), targets)[0])
    assert evidence_cost(parts, np.exp(logs), targets)[1] == pytest.approx(numeric, abs=1e-4)


def test_the_answers_set_the_weights_and_the_regularisation():
    rng = np.random.default_rng(0)
    telling, idle = rng.normal(size=(2, 200, 30)) / 30**0.5
    grams = {LOWER: np.float32(telling @ telling.T), UPPER: np.float32(idle @ idle.T)}
    signal = telling @ rng.normal(size=(30, 1))
    groups = [Group(LOWER, None, None, 0.1), Group(UPPER, None, None, 0.3)]
    clean, noisy = (
        Ridge.from_evidence(groups, grams, signal + spread * rng.normal(size=(200, 1)), Spreads())
        for spread in (0.2, 3)
    )
    assert clean.weights[LOWER] > 0.8, "though the usual weights favour the upper layers"
    assert noisy.noise > 5 * clean.noise


def test_calibration_recovers_a_known_slope():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 3)) * 0.3
    choice, multi = Choice("q", tuple("abc")), Multi("q", tuple("abc"))
    drawn = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert Calibration.fit(choice, scores, np.eye(3)[drawn] - 1 / 3, scores).slope == pytest.approx(2.5, rel=0.1)
    marks = rng.random(scores.shape) < special.expit(8 * scores - 1)
    fitted = Calibration.fit(multi, scores, marks - 0.5, scores)
    assert (fitted.slope, fitted.offset, fitted.none_offset) == pytest.approx((8, -1, 0), abs=0.4)


def test_balancing_shifts_by_hand():
    # The second column leads by -0.5, -0.3, -0.1 and 0.1, so it wins half the rows once it gains 0.2.
    scores = np.array([[0.5, 0.0], [0.4, 0.1], [0.3, 0.2], [0.2, 0.3]])
    assert calibration.balancing_shifts(scores, np.array([2, 2])) == pytest.approx([-0.1, 0.1], abs=1e-3)
    shifted = scores + calibration.balancing_shifts(scores, np.array([1, 3]))
    assert shifted.argmax(axis=1).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("counts", [(18, 10, 9), (6, 12, 20), (24, 12)])
def test_without_an_encoder_the_commonest_answer_does_not_take_every_text(counts, tmp_path):
    topics = dict(zip(TOPICS, counts, strict=False))
    rows = {topic: [row for row, given in enumerate(TRUTH) if given == topic] for topic in topics}
    answered = [row for topic, count in topics.items() for row in rows[topic][:count]]
    others = [row for topic, count in topics.items() for row in rows[topic][count:]]
    learner = ActiveLearner(TEXTS, list(topics), encoder="none")
    learner.teach(answered, [TRUTH[row] for row in answered])
    learner.model.save(tmp_path / "model")
    predicted = tutelage.load(tmp_path / "model").predict([TEXTS[row] for row in others])
    assert predicted.count(max(topics, key=topics.get)) / len(others) < max(counts) / sum(counts) + 0.15
    assert np.mean(np.equal(predicted, [TRUTH[row] for row in others])) > 1 / len(counts) + 0.1


def test_a_label_that_was_never_given_is_not_made_to_win():
    learner = ActiveLearner(TEXTS, ["a", "b", "c"], encoder="none")
    learner.teach(range(30), ["a"] * 30)
    assert set(learner.predict(TEXTS[30:])) == {"a"}
    learner.teach(range(30, 40), ["b"] * 10)
    assert "c" not in learner.predict(TEXTS[40:])


def test_the_readers_head_finds_the_group_that_matters():
    vectors = np.random.default_rng(0).normal(size=(500, GROUPS * 10)).astype(np.float32)

    class Rows:
        def vectors(self, rows):
            return vectors[rows], np.ones(len(rows), dtype=bool)

    source = Rows()
    statistics = {"mean": np.zeros(GROUPS * 10), "deviation": np.ones(GROUPS * 10)}
    reader = ReaderModel.restore(source, statistics)
    read = reader.space.transform(range(500))
    targets = 0.2 + read.groups["reader 1"].sum(axis=1, keepdims=True)
    trained = ReaderModel(reader.space, [reader.fit_head(read[:50], targets[:50])])
    (scores,) = ReaderModel.restore(source, trained.to_arrays()).scores(range(400, 500))
    assert np.abs(scores - targets[400:]).mean() < 0.15


def test_a_ratings_confidence_is_the_share_of_close_predictions():
    rating, scores = Rating("q", 0, 10), np.zeros((1000, 1))
    targets = rating.encode([5.5] * 700 + [9] * 300)
    assert Calibration.fit(rating, scores, targets, scores).outputs(rating, scores)[0] == pytest.approx(
        [5, 0.7], abs=0.01
    )


def test_adding_answers_one_by_one_equals_a_fresh_solution(monkeypatch):
    def taught(steps):
        learner = ActiveLearner(TEXTS, TOPICS, encoder="none")
        for positions in steps:
            learner.teach(positions, [TRUTH[position] for position in positions])
            probabilities = learner.predict_proba()
        return probabilities

    stepwise = taught([range(100), [100], [101], [102]])
    gram = Ridge.gram
    monkeypatch.setattr(Ridge, "gram", lambda ridge, features, start=None: gram(ridge, features))
    assert stepwise == pytest.approx(taught([range(100), [100, 101, 102]]), abs=1e-4)


def test_fits_do_not_wait_for_settings_chosen_in_the_background():
    class Later(Executor):
        def submit(self, *job):
            jobs.append((Future(), job))
            return jobs[-1][0]

    def teach(positions):
        plain.teach(positions, [TRUTH[position] for position in positions])
        for position in positions:
            live.record(position, "label", TRUTH[position], "manual")
        return live.trainer().predictor().outputs(TEXTS)[0], plain.predict_proba()

    jobs, plain = [], ActiveLearner(TEXTS, TOPICS, encoder="none")
    live = live_chooser(TEXTS, [f"label=choice:{','.join(TOPICS)}"], executor=Later())
    for start, end in ((0, 20), (20, 100)):
        guesses = np.take(TOPICS, teach(range(start, end))[0].argmax(axis=1))
        assert np.mean(guesses[start:end] == TRUTH[start:end]) > 0.9
    ((future, (choose, *arguments)),) = jobs
    future.set_result(choose(*arguments))
    in_background, at_once = teach([100])
    assert in_background == pytest.approx(at_once, abs=1e-4)


@pytest.mark.parametrize("exact_up_to", [2000, 50])
def test_coefficients_that_are_not_written_out_give_the_same_model(exact_up_to, tmp_path, monkeypatch):
    def trained():
        learner = ActiveLearner(TEXTS, TOPICS, encoder="none")
        learner.teach(range(100), TRUTH[:100])
        return learner.model

    monkeypatch.setattr("tutelage.models.fast.ridge.EXACT_UP_TO", exact_up_to)
    texts = [*TEXTS, "", "zzzz"]
    expected = trained().predict_proba(texts)
    monkeypatch.setattr(coefficients, "MOST_WRITTEN_OUT", 1)
    monkeypatch.setattr(coefficients, "_OUTPUTS_AT_ONCE", 2)
    (model := trained()).save(tmp_path / "model")
    for factored in (model, tutelage.load(tmp_path / "model")):
        assert factored.predict_proba(texts) == pytest.approx(expected, abs=1e-3)
        assert factored.predict_proba([""])[0] == pytest.approx(expected[-2], abs=1e-3)


def test_a_thousand_labels_take_little_memory():
    labels = [f"topic {number}" for number in range(1000)]
    learner = ActiveLearner(TEXTS, labels, encoder="none")
    learner.teach(range(200), labels[:200])
    tracemalloc.start()
    try:
        predicted = learner.predict(TEXTS[:20])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert predicted == labels[:20]
    assert peak < 200e6, "one group of n-grams, written out, takes 524 MB"


def test_thousands_of_answers_are_fitted_by_iteration():
    texts, truth = [f"{text} {n}" for n in range(10) for text in TEXTS[:220]], TRUTH[:220] * 10
    assert FastClassifier("none").fit(texts, truth).score(TEXTS[220:], TRUTH[220:]) > 0.5


@pytest.fixture
def trained(tiny_encoder):
    learner = ActiveLearner(TEXTS, TOPICS, questions=["tags=multi:x,y", "size=rating:0..500"], encoder=tiny_encoder)
    learner.teach(
        range(60), [{"label": TRUTH[row], "tags": ["x"] * (row % 2), "size": len(TEXTS[row])} for row in range(60)]
    )
    return learner.model


def test_a_saved_model_predicts_the_same(trained, tmp_path):
    for _ in range(2):  # The second replaces the first.
        trained.save(tmp_path / "model")
    loaded = tutelage.load(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert loaded.questions == trained.questions
    assert loaded.predict(TEXTS) == trained.predict(TEXTS)
    assert loaded.confidence(TEXTS, "tags") == pytest.approx(trained.confidence(TEXTS, "tags"))
    assert loaded.predict_proba(TEXTS, "tags").shape == (300, 2)
    assert loaded.predict([]) == []
    assert set(loaded.predict([""])[0]) == {"label", "tags", "size"}
    with pytest.raises(InputError, match="list of texts"):
        loaded.predict("one text")


def test_saving_never_replaces_other_files(trained, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not just an earlier model"):
        trained.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_newer_and_damaged_models_are_refused(trained, tmp_path):
    trained.save(tmp_path / "model")
    (tmp_path / "model" / "arrays.safetensors").write_bytes(b"torn")
    with pytest.raises(InputError, match="damaged"):
        tutelage.load(tmp_path / "model")
    (tmp_path / "model" / "model.json").write_text(json.dumps({"format": "tutelage-model", "version": 99}))
    with pytest.raises(InputError, match="Upgrade Tutelage"):
        tutelage.load(tmp_path / "model")


def test_a_model_refuses_an_encoder_that_has_changed(tmp_path):
    folder = make_encoder(tmp_path / "encoder")
    FastClassifier(folder).fit(TEXTS[:20], TRUTH[:20]).model_.save(tmp_path / "model")
    make_encoder(folder, intermediate_size=48)
    shutil.rmtree(tmp_path / "model" / "encoders")  # With its own copy, it would not look.
    with pytest.raises(InputError, match="has changed"):
        tutelage.load(tmp_path / "model")


def test_estimators_work_in_scikit_learn(tiny_encoder):
    grid = {"fast__encoder": ["none", tiny_encoder]}
    search = GridSearchCV(Pipeline([("fast", FastClassifier())]), grid, cv=3, error_score="raise").fit(TEXTS, TRUTH)
    assert search.cv_results_["mean_test_score"].min() > 0.5, "the commonest topic has a quarter"
    assert search.predict_proba(TEXTS[:2]).sum(axis=1) == pytest.approx([1, 1])


def test_a_fitted_estimator_can_be_copied(tiny_encoder):
    fitted = tutelage.models.FastClassifier(tiny_encoder).fit([f"{text} anew" for text in TEXTS[:20]], TRUTH[:20])
    assert copy.deepcopy(fitted).predict(TEXTS[:5]).tolist() == fitted.predict(TEXTS[:5]).tolist()


def test_confidence_is_not_raised_when_every_text_is_labelled(monkeypatch):
    factors, real = [], calibration._selection_correction
    monkeypatch.setattr(calibration, "_selection_correction", lambda *scores: factors.append(real(*scores)) or 1)
    FastClassifier("none").fit(TEXTS, TRUTH)
    assert factors == [pytest.approx(1)]


def test_estimators_take_every_kind_of_target():
    texts, classifier = ["red apple", "green apple", "red car", "green car"] * 3, FastClassifier("none")
    for y in ([7, 7, 3, 3], ["a", "a", "A", "A"], [True] * 4, [[1, 1], [0, 1], [1, 0], [0, 0]]):
        assert clone(classifier).fit(texts, y * 3).predict(texts[:4]).tolist() == y
    assert FastRegressor("none").fit(texts, [1, 2, 3, 4] * 3).predict(texts[:4]) == pytest.approx([1, 2, 3, 4], abs=0.3)
