from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from support import ROWS, TOPICS, load_fixture_model, many_texts, read_csv, write_csv

import tutelage
from tutelage.models.model import Model
from tutelage.models.slow.blend import BlendPredictor, SlowModel
from tutelage.models.slow.gate import Gate, margins
from tutelage.models.slow.mixing import FAST, READER, Mix
from tutelage.questions import Choice, Multi, Rating
from tutelage.texts import text_key

SPAM, TAGS, SIZE = Choice("spam", ("no", "yes")), Multi("tags", ("a", "b")), Rating("size", 0, 10)
TEXTS = many_texts(1200)


class Slow:
    """Stands where a transformer would. It has a hunch of its own for each text, and counts those that it is given."""

    def __init__(self, questions, strength):
        self.questions, self.strength, self.seen = questions, strength, 0

    def scores(self, texts):
        self.seen += len(texts)
        hunches = np.array([np.random.default_rng(list(text_key(text))).normal(size=5) for text in texts])
        return [self.strength * hunches[:, : question.encode([]).shape[1]] for question in self.questions]


@pytest.fixture(scope="module")
def fast():
    asked = [f"label=choice:{','.join(TOPICS)}", "tags=multi:billing,bug", "size=rating:0..5"]
    learner = tutelage.ActiveLearner([row[0] for row in ROWS], questions=asked, encoder="none")
    answers = [{"label": topic, "tags": [topic] * (topic in TOPICS[:2]), "size": size} for _, topic, size in ROWS]
    learner.teach(range(60), answers[:60])  # So few that it is unsure of some texts.
    return learner.model.predictor


def blend_of(fast, heads, strength=0.02):
    """Its gates are fitted on a seventh of the texts."""
    fast = replace(fast, heads=fast.heads[heads])
    slow, mixes = Slow(fast.questions, strength), {}
    features = fast.space.transform(TEXTS[::7])
    for head, hunches, usual in zip(fast.heads, slow.scores(TEXTS[::7]), fast.outputs(TEXTS), strict=True):
        mix, outputs = Mix([0.0] * hunches.shape[1], {FAST: 1, READER: 1}, head.calibration), head.outputs(features)
        gate = Gate.fit(head.question, outputs, mix.outputs(head.question, head.scores(features), hunches), usual)
        mixes[head.question.name] = replace(mix, gate=gate)
    slow.seen = 0
    return Model(BlendPredictor(fast, SlowModel(list(mixes), {READER: slow}, mixes))), slow


def test_a_margin_is_negative_where_the_blend_answers_differently():
    fast = np.array([[0.8, 0.2]] * 2)
    assert margins(SPAM, fast) == pytest.approx([np.log(4)] * 2)
    assert margins(SPAM, fast, np.array([[0.9, 0.1], [0.25, 0.75]])) == pytest.approx([np.log(9), -np.log(3)])
    fast = np.array([[0.9, 0.1, 0.05]] * 2)
    assert margins(TAGS, fast) == pytest.approx([np.log(9 / 2)] * 2)
    assert margins(TAGS, fast, np.array([[0.6, 0.1, 0.3], [0.9, 0.8, 0.01]])) == pytest.approx(np.log([1.5, 1 / 8]))
    assert margins(SIZE, np.array([[5, 0.5]] * 2), np.array([[5.4, 0.9], [4.4, 0.5]])) == pytest.approx([0.01, -0.01])


def test_the_risks_beyond_the_widest_margin_add_up_to_the_disagreement():
    gate = Gate(1.0, (-special.ndtri([0.3, 0.15, 0.06, 0.03, 0.001])).tolist())
    shares = [gate.doubtful_share(gate.widest_margin(allowed)) for allowed in (0.002, 0.01, 0.02, 0.05, 0.2)]
    assert shares == [0.8, 0.6, 0.4, 0.2, 0]
    clear = Gate(1.0, [9.0] * 100)
    assert clear.widest_margin(0.01) == pytest.approx(0.8416, abs=1e-4), "a rare close call is doubtful all the same"


@pytest.mark.parametrize(("heads", "strength"), [(slice(0, 1), 0.02), (slice(1, 2), 0.1), (slice(0, 2), 0.02)])
def test_a_cascade_keeps_to_its_limit_and_spares_the_slow_model(fast, heads, strength):
    model, slow = blend_of(fast, heads, strength)
    quick = model.cascade(TEXTS, 0.02)
    answers = quick.predict(TEXTS)
    assert 0 < slow.seen < 0.8 * len(TEXTS)
    full, alone = model.predict(TEXTS), Model(model.predictor.fast).predict(TEXTS)
    differing, unaided = (np.mean([a != b for a, b in zip(some, full, strict=True)]) for some in (answers, alone))
    assert differing < min(0.03, unaided / 2)
    assert (quick.predict([]), quick.predict(TEXTS[7:8])) == ([], answers[7:8])
    with pytest.raises(tutelage.InputError, match="Save the model that it came from"):
        quick.save("nowhere")


@pytest.mark.parametrize(("strength", "read"), [(0.005, 0), (0.05, 100)])
def test_a_rating_is_blended_for_all_texts_or_for_none(fast, strength, read):
    model, slow = blend_of(fast, slice(2, 3), strength)
    model.cascade(TEXTS).predict(TEXTS[:100])
    assert slow.seen == read


def test_a_model_that_is_no_blend_is_its_own_cascade(fast, caplog):
    assert (model := Model(fast)).cascade(TEXTS) is model
    assert "No cascade" in caplog.text


def test_a_blend_that_was_saved_without_a_gate_gets_a_cautious_one(tmp_path):
    model = load_fixture_model("auto-1", tmp_path)
    assert (quick := model.cascade(TEXTS)) is not model
    for name, question in model.questions.items():
        if question["kind"] != "rating":
            assert quick.predict(TEXTS[:100], name) == model.predict(TEXTS[:100], name)


def test_predict_uses_it_unasked_at_every_size_and_says_so(fast, run, monkeypatch):
    model, slow = blend_of(fast, slice(0, 1))
    monkeypatch.setattr("tutelage.models.saving.folder.read", lambda *_: (model.predictor, None, None))
    rows = [[text, "x"] for text in ["", *TEXTS, TEXTS[0]]]
    write_csv(Path("many.csv"), ["text", "other"], rows)
    write_csv(Path("few.csv"), ["text", "other"], rows[:50][::-1])
    said = run("predict model many.csv -o quick.csv").err
    assert "Using a cascade" in said and "--no-cascade" in said and 0 < slow.seen < 0.5 * len(TEXTS)
    run("predict model few.csv -o again.csv")
    assert read_csv("again.csv")[::-1] == read_csv("quick.csv")[:50]
    assert "cascade" not in run("predict model many.csv -o full.csv --no-cascade").err
    quick, full = ([row["label_predicted"] for row in read_csv(name)] for name in ("quick.csv", "full.csv"))
    assert full == ["", *model.predict([*TEXTS, TEXTS[0]])]
    assert np.mean(np.not_equal(quick, full)) < 0.04


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cascade", "Add --predictions"),
        ("--precision 0.9 --cascade", "Leave out the cascade"),
        ("--predictions --no-cascade --disagreement 0.1", "Turn that on"),
        ("--predictions --disagreement 2", "a share from"),
        ("--predictions --disagreement nan", "a share from"),
        ("--predictions --address auto", "Add --executor ray"),
        ("--predictions --workers 2", "Add --executor ray"),
    ],
)
def test_options_that_do_not_fit_together(options, message, run):
    run("init p train.csv --encoder none")
    assert message in run(f"export p -o out.csv {options}", 2).err
