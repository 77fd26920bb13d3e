"""One contract for all estimators, and the n-gram models' formulas."""

import copy
import json

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags
from support import TOPICS, example

import tutelage
from tutelage import ActiveLearner, InputError, models
from tutelage.models.estimators.baselines import log_count_ratio
from tutelage.models.estimators.fitted import FittedEstimator
from tutelage.models.recipes import find_model
from tutelage.questions import Multi, Rating

TEXTS, TRUTH = example()
WORDS = np.array([(a, b) for a in ("invoice", "error", "password") for b in ("today", "again", "please")] * 5)
EASY = [f"{first} {second} {'the ' * (at // 9)}" for at, (first, second) in enumerate(WORDS)]
TARGETS = {
    "choice": WORDS[:, 0],
    "multi": np.column_stack([WORDS[:, 0] == "error", WORDS[:, 1] == "today"]).astype(int),
    "rating": 100 + 10.0 * (WORDS[:, 0] == "error"),
}
QUICK = {"KimCNN": {"epochs": 25, "batch_size": 8}, "Transformer": {"epochs": 8, "batch_size": 8, "head_rate": 0.02}}
NAMES = [name for name in models.__all__ if not name.startswith("Fast")]
CASES = [(name, kind) for name in NAMES for kind in TARGETS if (kind == "rating") == name.endswith("Regressor")]


@pytest.fixture
def make(tiny_encoder):
    def make(name):
        settings = QUICK.get(name.removesuffix("Classifier").removesuffix("Regressor"))
        return getattr(models, name)(**({"encoder": tiny_encoder, **settings} if settings else {}))

    return make


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_it_learns_repeats_and_survives_copying(name, kind, make):
    estimator, y = make(name), TARGETS[kind]
    with pytest.raises(NotFittedError):
        estimator.predict(EASY)
    settings = estimator.get_params()
    assert estimator.fit(EASY, y) is estimator
    assert estimator.get_params() == settings
    assert estimator.score(EASY, y) > 0.7
    method = "predict_proba" if is_classifier(estimator) else "predict"
    expected = getattr(estimator, method)(EASY)
    restored = clone(estimator).from_arrays(estimator.to_arrays())
    for twin in (clone(estimator).fit(EASY, y), copy.deepcopy(estimator), restored):
        assert getattr(twin, method)(EASY) == pytest.approx(expected, abs=1e-5)
    assert getattr(estimator, method)(EASY[:1]) == pytest.approx(expected[:1], abs=1e-4), "padding changes nothing"
    assert len(estimator.predict([])) == 0
    assert np.isfinite(getattr(estimator, method)(["", "☃"])).all()
    assert kind != "choice" or expected.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", NAMES)
def test_it_works_in_a_pipeline_and_a_search(name, make):
    estimator = make(name)
    setting = "epochs" if "epochs" in estimator.get_params() else "ngrams"
    search = GridSearchCV(Pipeline([("m", estimator)]), {f"m__{setting}": np.arange(1, 3)}, cv=2, error_score="raise")
    search.fit(np.array(EASY), TARGETS["choice" if is_classifier(estimator) else "rating"])
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    with pytest.raises(InputError, match=f"{setting}=0 does not suit"):
        estimator.set_params(**{setting: 0}).fit(EASY, TARGETS["rating"])


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("Classifier")])
def test_one_class_unseen_classes_and_texts_without_words(name, make):
    assert make(name).fit(["a", "!"], ["x", "x"]).predict(["b"]).tolist() == ["x"]
    fitted = make(name).fit(EASY, TARGETS["choice"], classes=["error", "invoice", "never", "password"])
    assert fitted.predict_proba(EASY).shape == (45, 4)
    assert "never" not in fitted.predict(EASY)


def test_the_svm_is_scikit_learns_on_the_pools_tf_idf():
    vectoriser = TfidfVectorizer(ngram_range=(1, 2)).fit(TEXTS)
    machine = LinearSVC(random_state=0).fit(vectoriser.transform(TEXTS[:100]), TRUTH[:100])
    sigmoids = special.expit(machine.decision_function(vectoriser.transform(TEXTS)))
    ours = models.SVMClassifier(calibrate=False).fit(TEXTS[:100], TRUTH[:100], pool=TEXTS)
    assert ours.predict_proba(TEXTS) == pytest.approx(sigmoids / sigmoids.sum(axis=1, keepdims=True), abs=1e-3)


def test_a_balanced_svm_does_not_let_the_common_label_win_by_numbers():
    texts, labels = ["fine", "fine", "fine", "late", "late", "late"] * 3, ["a", "a", "a", "a", "a", "b"] * 3
    fits = (models.SVMClassifier(calibrate=False, balance=balance).fit(texts, labels) for balance in (False, True))
    assert [fitted.predict(["late"])[0] for fitted in fits] == ["a", "b"]


def test_a_calibrated_svm_is_about_as_sure_as_it_is_right():
    fitted = models.SVMClassifier().fit(TEXTS[:200], TRUTH[:200])
    sure = fitted.predict_proba(TEXTS[200:]).max(axis=1).mean()
    assert sure == pytest.approx(fitted.score(TEXTS[200:], TRUTH[200:]), abs=0.12)


def test_naive_bayes_weights_by_hand():
    # Smoothed counts are (3, 2, 1) among the positives and (1, 2, 2) among the rest.
    rows = sparse.csr_array([[1, 1, 0], [1, 0, 0], [0, 1, 1]])
    weights = log_count_ratio(rows, np.array([True, True, False]), 1)
    assert np.exp(weights) == pytest.approx([(3 / 6) / (1 / 5), (2 / 6) / (2 / 5), (1 / 6) / (2 / 5)])


def test_least_squares_by_hand():
    fitted = models.LinearRegressor(penalty=0, ngrams=1).fit(["aa", "bb", "aa bb bb", "!"], [3, 4, 6, 1])
    assert fitted.predict(["aa aa bb", "zz"]) == pytest.approx([6, 1], abs=1e-4)


def test_outputs_of_a_wrapped_estimator_by_hand():
    # One deviation is the tolerance, a tenth of the scale.
    rating = FittedEstimator(Rating("q", 0, 10), None, [0], 1.0, 9)
    assert rating.as_outputs([4, 12]) == pytest.approx(np.array([[4, 0.6827], [10, 0.6827]]), abs=1e-4)
    multi = FittedEstimator(Multi("q", ("a", "b")), None, [0, 0], 0.3, 9)
    assert multi.as_outputs(np.array([[0.5, 0.6], [0.1, 0.1]]))[:, 2] == pytest.approx([0.2, 0.3])


def taught(model, kinds, encoder):
    specs = {"label": f"choice:{','.join(TOPICS)}", "tags": "multi:x", "size": "rating:0..500", "idle": "choice:a,b"}
    questions = [f"{name}={specs[name]}" for name in kinds]
    learner = ActiveLearner(TEXTS, questions=questions, model=model, encoder=encoder)
    assert len(learner.predict(TEXTS[:2])) == 2, "it works with no answers"
    for at in range(30):
        given = {"label": TRUTH[at], "tags": ["x"] * (at % 2), "size": len(TEXTS[at])}
        learner.teach([at], [{name: given[name] for name in kinds if name in given}])
    return learner


@pytest.mark.parametrize(
    ("model", "kinds"),
    [
        ("svm(C=3)", ["label", "tags", "size", "idle"]),
        ("nblr", ["label", "tags"]),
        ("linear", ["size"]),
        ("kimcnn(epochs=2, widths=[2, 3])", ["label", "tags", "size"]),
        ("transformer(epochs=2, frozen_layers=1)", ["label", "tags", "size"]),
        (models.SVMClassifier(C=np.float64(2)), ["label"]),
    ],
)
def test_a_saved_model_predicts_the_same(model, kinds, tiny_encoder, tmp_path):
    trained = taught(model, kinds, tiny_encoder).model
    trained.save(tmp_path / "model")
    loaded = tutelage.load(tmp_path / "model")
    for name in kinds:
        expected = trained.predict(TEXTS[:40], name)
        assert loaded.predict(TEXTS[:40], name) == (pytest.approx(expected, abs=0.01) if name == "size" else expected)
        assert loaded.confidence(TEXTS[:40], name) == pytest.approx(trained.confidence(TEXTS[:40], name), abs=1e-4)
    assert loaded.predict([]) == []


def test_a_saved_model_cannot_name_code(tmp_path):
    taught("svm", ["label"], "none").model.save(tmp_path / "model")
    file = tmp_path / "model" / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"model": "os:system"}))
    with pytest.raises(InputError, match="There is no model"):
        tutelage.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("last", "kind"), [(LogisticRegression(), "label"), (RandomForestClassifier(5), "tags"), (Ridge(), "size")]
)
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_any_estimator_on_texts_can_be_the_learners_model(last, kind, tmp_path):
    learner = taught(make_pipeline(TfidfVectorizer(), last), [kind], "auto")
    assert len(set(learner.query(5)) - set(range(30))) == 5
    assert len(set(map(str, learner.predict()))) > 1
    with pytest.raises(InputError, match="nothing is pickled"):
        learner.model.save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("linear", {}, "cannot learn 'label', a choice question. Use one of auto, fast, svm, nblr"),
        ("svm(gamma=1)", {}, "no setting 'gamma'"),
        ("svm(C=-1)", {}, "C=-1 does not suit svm"),
        ("transformer", {"encoder": "none"}, "needs an encoder"),
        ("kimcnn(vectors=nowhere.txt)", {}, "not a file"),
        (make_pipeline(TfidfVectorizer(), LinearSVC()), {}, "predict_proba"),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), {"strategy": "badge"}, "Pipeline does not offer"),
        (models.SVMClassifier, {}, "not a model"),
        (models.FastRegressor("none"), {"strategy": "variance"}, "cannot serve a choice"),
    ],
)
def test_what_cannot_work_is_refused_up_front(model, options, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(TEXTS, TOPICS, model=model, **options)


def test_a_callers_estimator_gets_the_seed_and_encoder_that_it_left_open():
    asked = [Multi("q", ("a", "b"))]
    forest = find_model(make_pipeline(TfidfVectorizer(), RandomForestClassifier()), asked, seed=7).estimators["q"]
    network = find_model(models.TransformerClassifier(random_state=3), asked, "some/encoder", 7).estimators["q"]
    assert (forest[-1].random_state, network.random_state, network.encoder) == (7, 3, "some/encoder")


def test_a_setting_goes_to_the_estimators_that_have_it():
    estimators = find_model("svm(calibrate=false, C=2)", [Multi("q", ("a",)), Rating("r", 0, 1)]).estimators
    assert (estimators["q"].calibrate, estimators["r"].C) == (False, 2)


def test_odd_arguments_are_not_misread():
    column = models.SVMClassifier().fit(EASY, np.c_[range(45)] % 3, classes=range(4))
    assert (column.multilabel_, column.predict_proba(EASY).shape) == (False, (45, 4))
    assert get_tags(column).classifier_tags.multi_label
    for settings in ({"calibrate": "false"}, {"ngrams": 2.0}, {"C": float("nan")}, {"C": object()}):
        with pytest.raises(InputError, match="does not suit"):
            models.SVMClassifier(**settings).fit(EASY, TARGETS["choice"])
    learner = ActiveLearner(EASY, questions="q=multi:a,b", model=make_pipeline(TfidfVectorizer(), LogisticRegression()))
    learner.teach([0, 1], [["a"], ["b"]])
    with pytest.raises(InputError, match="Pipeline cannot learn 'q'"):
        learner.query()
