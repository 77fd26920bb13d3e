from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import ROWS, TOPICS, many_texts, read_csv, write_csv

import tutelage
from tutelage.models.calibration import Calibration
from tutelage.models.cascade import distilling, gates, sampling
from tutelage.models.cascade.scales import Scale, to_scores
from tutelage.models.model import Model
from tutelage.models.slow.blend import BlendPredictor, SlowModel
from tutelage.models.slow.mixing import FAST, READER, Mix
from tutelage.models.workers import Workers
from tutelage.progress import Reporter
from tutelage.questions import Choice, Multi, Rating
from tutelage.store.vectors import VectorCache
from tutelage.texts import text_key

SPAM, TAGS, SIZE = Choice("spam", ("no", "yes")), Multi("tags", ("a", "b")), Rating("size", 0, 10)
TEXTS = many_texts(2400)


class Slow:
    """Stands where a transformer would, and counts the texts that it is given."""

    def __init__(self, questions):
        self.questions, self.seen = questions, 0

    def prepare(self, texts):
        pass

    def scores(self, texts):
        self.seen += len(texts)
        hunch = np.array([[("my" in text.split()) - 0.5] for text in texts]).reshape(-1, 1)
        return [hunch * np.resize([0.1, -0.1], question.encode([]).shape[1]) for question in self.questions]


@pytest.fixture(scope="module")
def fast():
    asked = [f"label=choice:{','.join(TOPICS)}", "tags=multi:billing,bug", "size=rating:0..5"]
    learner = tutelage.ActiveLearner([row[0] for row in ROWS], questions=asked, encoder="none")
    answers = [{"label": topic, "tags": [topic] * (topic in TOPICS[:2]), "size": size} for _, topic, size in ROWS]
    learner.teach(range(len(ROWS)), answers)
    return learner.model.predictor


def blend_of(fast):
    names, slow = [question.name for question in fast.questions], Slow(fast.questions)
    mixes = {
        head.question.name: Mix([0.0] * len(head.scores.intercept), {FAST: 1, READER: 1}, head.calibration)
        for head in fast.heads
    }
    return Model(BlendPredictor(fast, SlowModel(names, {READER: slow}, mixes))), slow


def test_a_sample_depends_on_neither_order_nor_repeats():
    texts = [f"{topic} {number}" for topic in ("sport", "world") for number in range(5000)]
    sample = sampling.draw(texts, 400, 10**6, 1)
    assert sample == sampling.draw([*texts[::-1], *texts[:5000], ""], 400, 10**6, 1)
    assert 170 < sum(text.startswith("world") for text in sample.texts) < 230
    assert sample.distinct == pytest.approx(10_000, rel=0.15)
    assert sampling.draw(["a", "b", "a", ""], 400, 10**6, 1).distinct == 2


def test_a_sample_of_long_texts_is_smaller():
    texts = [f"{number:010}" for number in range(100)]
    assert sampling.draw(texts, 50, 205, 1).texts == sampling.draw(texts, 50, 10**6, 1).texts[:20]
    assert len(sampling.draw(texts, 50, 205, 30).texts) == 30


def test_the_limit_settles_all_it_can_and_never_splits_a_tie():
    risks, faults = np.array([0.4, 0.1, 0.3, 0.2, 0.3]), np.array([[0], [0], [0], [1], [1]])
    limits = [gates.highest_risk(risks, faults, np.array([allowed])) for allowed in (-1, 0, 1, 2)]
    assert limits == [-np.inf, 0.1, 0.2, 0.4]


def test_a_rare_label_is_not_swallowed_by_the_allowance():
    wanted = np.array([[0.9, 0.1]] * 989 + [[0.1, 0.9]] * 10)
    allowed = gates.allowances([SPAM], wanted, 0.02)
    assert allowed.tolist() == [19, 98, 1]
    blind = gates.faults([SPAM], np.array([[0.9, 0.1]] * 999), wanted)
    assert blind.sum(axis=0).tolist() == [10, 0, 10]
    assert gates.highest_risk(np.zeros(999), blind, allowed) == -np.inf


def test_a_text_differs_if_any_answer_does():
    wanted = np.array([[0.9, 0.1, 0.05, 5, 0.5]] * 3)
    outputs = np.array([[0.8, 0.2, 0.1, 5.4, 0.9], [0.8, 0.2, 0.1, 5.6, 0.5], [0.9, 0.9, 0.01, 5, 0.5]])
    assert gates.faults([TAGS, SIZE], outputs, wanted).tolist() == [[0, 0, 0], [1, 0, 0], [1, 0, 0]]


def test_a_students_confidence_is_what_the_teacher_thinks_of_its_answers():
    # It is equally sure of two texts, which the teacher puts at 0.9 and 0.5.
    scores = to_scores([SPAM], np.array([[0.99, 0.01]] * 2))
    scale = Scale.fit(SPAM, scores, np.array([[0.9, 0.1], [0.5, 0.5]]))
    assert scale.outputs(SPAM, scores)[:, 0] == pytest.approx([0.7, 0.7], abs=1e-3)
    # The teacher's error has a deviation of 1, the tolerance. The student adds √3, which makes it 2.
    wanted = np.array([[5 - 3**0.5, 0.6827], [5 + 3**0.5, 0.6827]])
    scores = to_scores([SIZE], np.array([[5, 0.6827]] * 2))
    assert Scale.fit(SIZE, scores, wanted).outputs(SIZE, scores)[0] == pytest.approx([5, 0.3829], abs=1e-3)


def test_a_cascade_for_three_kinds_of_question_keeps_to_its_limit(fast):
    model, slow = blend_of(fast)
    quick = model.cascade(sorted(TEXTS), 0.05)
    answers = quick.predict(TEXTS)
    assert slow.seen < 0.4 * len(TEXTS)
    full = model.predict(TEXTS)
    differing = [
        abs(ours.pop("size") - theirs.pop("size")) > 0.25 or ours != theirs
        for ours, theirs in zip(answers, full, strict=True)
    ]
    assert 0 < np.mean(differing) < 0.06
    for name in model.questions:
        assert quick.confidence(TEXTS[:600], name).mean() == pytest.approx(
            model.confidence(TEXTS[:600], name).mean(), abs=0.02
        )
    assert quick.predict([]) == []
    with pytest.raises(tutelage.InputError, match="Save the model that it came from"):
        quick.save("nowhere")


def test_no_cascade_where_it_cannot_pay(fast, caplog):
    model, slow = blend_of(replace(fast, heads=fast.heads[:1]))
    assert model.cascade(TEXTS[:1999] * 2) is model
    assert not distilling.distil(Workers(model.predictor), TEXTS, 0.02, Reporter(), asked=False).route.stages
    assert (cheap := Model(fast)).cascade(TEXTS) is cheap
    assert slow.seen == 0
    # A teacher that tosses coins. Near-duplicates must not let a student seem to have learnt them.
    rng = np.random.default_rng(0)
    slow.scores = lambda texts: [rng.normal(scale=5, size=(len(texts), len(TOPICS)))]
    model.predictor.slow.mixes["label"] = Mix([0.0] * len(TOPICS), {READER: 1}, Calibration())
    assert model.cascade(TEXTS) is model
    reasons = ["under 2,000 different texts", "about as quick", "no student was sure"]
    assert all(reason in message for reason, message in zip(reasons, caplog.messages, strict=True))


def test_predict_uses_it_unasked_on_a_large_file_and_says_so(fast, run, monkeypatch):
    model, _ = blend_of(replace(fast, heads=fast.heads[:1]))
    monkeypatch.setattr("tutelage.models.saving.folder.read", lambda *_: (model.predictor, None, None))
    monkeypatch.setattr(distilling, "FEWEST_UNASKED", 2000)
    rows = [[text, "x"] for text in ["", *TEXTS, TEXTS[0]]]
    write_csv(Path("many.csv"), ["text", "other"], rows)
    write_csv(Path("reversed.csv"), ["text", "other"], rows[::-1])
    said = run("predict model many.csv -o quick.csv").err
    assert "Using a cascade" in said and "--no-cascade" in said and "the full model" in said
    run("predict model reversed.csv -o again.csv")
    assert read_csv("again.csv")[::-1] == read_csv("quick.csv")
    assert "cascade" not in run("predict model many.csv -o full.csv --no-cascade").err
    quick, full = ([row["label_predicted"] for row in read_csv(name)] for name in ("quick.csv", "full.csv"))
    assert full == ["", *model.predict([*TEXTS, TEXTS[0]])]
    assert np.mean(np.not_equal(quick, full)) < 0.02


def test_export_keeps_answers_out_of_the_sample_and_texts_out_of_the_cache(run, tiny_encoder, monkeypatch):
    texts = TEXTS[:600]
    monkeypatch.setattr(distilling, "FEWEST_TEXTS", 600)
    write_csv(Path("p.csv"), ["text", "label"], [*(row[:2] for row in ROWS[:100]), *([text, ""] for text in texts)])
    run(f"init p p.csv --encoder {tiny_encoder}")
    monkeypatch.setattr("tutelage.features.pool.REFERENCE_SIZE", 200)
    run("train p --model fast -o model")

    def cached():
        (file,) = Path("p/cache").glob("*.db")
        return VectorCache(file, 1).has([text_key(text) for text in texts]).sum()

    assert 0 < (before := cached()) <= 200
    sampled, draw = [], sampling.draw
    monkeypatch.setattr(sampling, "draw", lambda texts, *more: draw(sampled.extend(texts) or sampled, *more))
    assert "Using a cascade" in run("export p --predictions --model fast --disagreement 0.2 -o out.csv").err
    assert sampled == texts
    assert cached() == before
    rows = read_csv("out.csv")
    assert [row["label_predicted"] for row in rows[:100]] == [row[1] for row in ROWS[:100]]
    assert (
        np.mean(np.equal([row["label_predicted"] for row in rows[100:]], tutelage.load("model").predict(texts))) > 0.78
    )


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
