import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TOPICS, example

import tutelage
from tutelage import ActiveLearner, InputError
from tutelage.specs import Spec, parse

TEXTS, TRUTH = example()
VALUES = st.none() | st.booleans() | st.integers() | st.text() | st.lists(st.floats(-9, 9), max_size=3)


def test_names_settings_and_wrappers():
    assert parse(" svm ") == Spec("svm", {})
    assert parse(
        "a(rate=1e-4, on=true, max-tokens=null, rates=[1, 2], encoder=org/name-v2, dir=C:\\o'k):b(n='1,2'):c"
    ) == Spec(
        "a",
        {"rate": 1e-4, "on": True, "max_tokens": None, "rates": [1, 2], "encoder": "org/name-v2", "dir": "C:\\o'k"},
        Spec("b", {"n": "1,2"}, Spec("c", {})),
    )


@given(st.dictionaries(st.sampled_from(["a", "b", "c_d"]), VALUES))
def test_a_spec_reads_back_as_it_was_written(settings):
    spec = Spec("outer", settings, Spec("inner", settings))
    assert parse(str(spec)) == spec


@pytest.mark.parametrize("text", ["", "svm(", "svm(C)", "svm(C=)", "svm(C=1, C=2)", "svm C=1", "svm:", "a,b"])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="Cannot read"):
        parse(text)


PLUGIN = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from tutelage.models import SVMClassifier
from tutelage.strategies import Strategy

BAYES = {"choice": lambda: make_pipeline(CountVectorizer(), MultinomialNB())}
SOFT = {"choice": lambda: SVMClassifier(C=0.1)}

class Near(Strategy):
    def __init__(self, length=0):
        self.length = length

    def score(self, candidates):
        return [-abs(len(text) - self.length) for text in candidates.texts]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(PLUGIN)
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[tutelage.models]\nbayes = theirs:BAYES\nsoft = theirs:SOFT\nbroken = theirs:MISSING\nsvm = theirs:MISSING\n"
        "[tutelage.strategies]\nnear = theirs:Near\nodd = theirs:BAYES\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("theirs", None)


def test_other_packages_add_models_and_strategies(plugin, tmp_path):
    model, strategy = "bayes(multinomialnb__alpha=0.1)", "subsample:near(length=80)"
    learner = ActiveLearner(TEXTS, TOPICS, model=model, strategy=strategy)
    learner.teach(range(100), TRUTH[:100])
    assert abs(len(TEXTS[learner.query()[0]]) - 80) == min(abs(len(text) - 80) for text in TEXTS[100:])
    assert learner.predict(TEXTS[:100]) == TRUTH[:100]
    learner = ActiveLearner(TEXTS, TOPICS, model="soft")
    learner.teach(range(100), TRUTH[:100])
    learner.model.save(tmp_path / "model")
    assert tutelage.load(tmp_path / "model").predict(TEXTS) == learner.predict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "broken"}, "cannot be loaded from theirs:MISSING"),
        ({"model": "nope"}, "transformer, bayes"),
        ({"model": "svm", "strategy": "odd"}, "subclass of Strategy"),
    ],
)
def test_a_faulty_plugin_harms_only_its_own_use(plugin, options, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(TEXTS, TOPICS, **options)
