from collections import Counter

import numpy as np
import pytest
from support import TOPICS, example

from tutelage import ActiveLearner, InputError
from tutelage.features.pool import Pool

TEXTS, TRUTH = example()
STRATEGIES = ["auto", "random", "entropy", "breaking-ties", "least-confidence"]


def run(learner, rounds, size):
    asked = []
    for _ in range(rounds):
        asked += (positions := learner.query(size))
        learner.teach(positions, [TRUTH[position] for position in positions])
    return asked


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_batch_can_be_as_large_as_the_pool(strategy):
    texts = [f"{text} {number}" for number in range(7) for text in TEXTS]
    learner = ActiveLearner(texts, TOPICS, strategy=strategy, encoder="none")
    assert sorted(learner.query(5000)) == list(range(2100))
    learner.teach([0], ["bug"])
    assert sorted(learner.query(5000)) == list(range(1, 2100))


def test_it_learns():
    learner = ActiveLearner(TEXTS, TOPICS, encoder="none")
    unasked = np.setdiff1d(range(300), run(learner, 6, 25))
    assert np.mean(np.equal(learner.predict(), TRUTH)[unasked]) > 0.5, "the commonest topic has a quarter"


@pytest.mark.parametrize("answers", [[], ["a"], ["a", "a", "a"], ["a", "a", "b"]])
@pytest.mark.parametrize("size", [3, 30])
def test_few_answers_and_unseen_labels(answers, size, tiny_encoder):
    learner = ActiveLearner(TEXTS[:size], ["a", "b", "c"], encoder=tiny_encoder)
    learner.teach(range(len(answers)), answers)
    probabilities = learner.predict_proba()
    assert probabilities.shape == (size, 3)
    assert (probabilities > 1e-4).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert learner.unseen_labels() == sorted({"a", "b", "c"} - set(answers))


def test_numbered_classes_come_back_as_numbers():
    learner = ActiveLearner(["red apple", "blue car", "green apple"], np.arange(3), encoder="none")
    learner.teach(np.array([0, 1]), np.array([2, 0]))
    assert (learner.predict(), learner.unseen_labels()) == ([2, 0, 2], [1])


def test_a_single_text_is_a_pool(tiny_encoder):
    learner = ActiveLearner(["only"], ["a", "b"], encoder=tiny_encoder)
    assert learner.query(5) == [0]
    learner.teach([0], ["b"])
    assert learner.predict() == ["b"]


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("with_encoder", [False, True])
def test_a_flood_of_near_duplicates_does_not_take_over(size, with_encoder, tiny_encoder):
    texts = [f"order {number} is late" for number in range(500)] + TEXTS[:50]
    learner = ActiveLearner(texts, ["late", "other"], encoder=tiny_encoder if with_encoder else "none")
    asked = []
    while len(asked) < 10:
        asked += (positions := learner.query(size))
        learner.teach(positions, ["late" if position < 500 else "other" for position in positions])
    assert 1 <= sum(position < 500 for position in asked) <= 3


def test_label_names_find_a_rare_label_at_once():
    texts = [*TEXTS, "Where is my parcel? The late delivery spoilt the party."]
    assert 300 in ActiveLearner(texts, ["lateDelivery", "billing"], encoder="none").query(4)


def test_duplicates_blanks_and_skips_are_not_asked():
    learner = ActiveLearner(["one", " ", "two", "one ", "three"], ["a", "b"], encoder="none")
    learner.skip([4])
    assert sorted(learner.query(9)) == [0, 2]
    learner.teach([3], ["a"])
    assert (learner.query(9), learner.labelled) == ([2], [0])


def test_an_answer_that_is_taken_back_leaves_no_trace(tiny_encoder):
    learner, fresh = (ActiveLearner(TEXTS, TOPICS, encoder=tiny_encoder) for _ in range(2))
    learner.teach(range(61), [*TRUTH[:60], "other"])
    learner.query()
    learner.teach([60], [None])
    fresh.teach(range(60), TRUTH[:60])
    assert learner.predict_proba() == pytest.approx(fresh.predict_proba(), abs=1e-4)
    assert 60 in learner.query(300)


def test_three_kinds_are_learnt_in_one_loop_with_gaps():
    rng = np.random.default_rng(0)
    colours, sizes = ["red", "green", "blue"], {"tiny": 1, "middling": 3, "huge": 5}
    truth = [
        {"colour": rng.choice(colours), "extras": [e for e in ("bell", "lamp") if rng.random() < 0.5], "size": size}
        for size in rng.choice(list(sizes), 200)
    ]
    texts = [f"{t['size']} {t['colour']} bike {' '.join(t['extras'])} {TEXTS[at][:30]}" for at, t in enumerate(truth)]
    questions = ["colour=choice:red,green,blue", "extras=multi:bell,lamp", "size=rating:1..5"]
    learner = ActiveLearner(texts, questions=questions, encoder="none")
    for _ in range(8):
        positions = learner.query(10)
        learner.teach(
            positions, [truth[at] | {"size": sizes[truth[at]["size"]] if at % 4 else None} for at in positions]
        )
        learner.skip(positions, "size")
    pairs = list(zip(learner.predict(), truth, strict=True))
    assert np.mean([guess["colour"] == real["colour"] for guess, real in pairs]) > 0.9
    assert np.mean([guess["extras"] == real["extras"] for guess, real in pairs]) > 0.85
    assert np.mean([abs(guess["size"] - sizes[real["size"]]) for guess, real in pairs]) < 0.8, "the mean gives 1.3"


def test_the_work_per_answer_does_not_grow_with_the_pool(monkeypatch):
    work, real = Counter(), Pool.features

    def counting(pool, positions):
        work[len(pool.texts)] += len(positions)
        return real(pool, positions)

    monkeypatch.setattr(Pool, "features", counting)
    for copies in (10, 100):
        learner = ActiveLearner([f"{text} {n}" for n in range(copies) for text in TEXTS], TOPICS, encoder="none")
        for _ in range(5):
            learner.teach(learner.query(), ["bug"])
    assert work[3000] == work[30_000] > 0


@pytest.mark.parametrize(
    ("positions", "answers"),
    [
        ([0, 1], ["bug", "nope"]),
        ([0, 1], ["bug"]),
        ([0, 300], ["bug"] * 2),
        ([-1], ["bug"]),
        (0, "bug"),
        ([0], [{"x": 1}]),
    ],
)
def test_wrong_teaching_records_nothing(positions, answers):
    learner = ActiveLearner(TEXTS, TOPICS, encoder="none")
    with pytest.raises(InputError):
        learner.teach(positions, answers)
    assert learner.labelled == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": TOPICS, "strategy": "luck"}, "auto, random, entropy"),
        ({"labels": TOPICS, "model": "oracle"}, "auto, fast"),
        ({"questions": ["stars=rating:1..5"], "strategy": "entropy"}, "cannot serve ratings"),
        ({"labels": TOPICS}, "could not be downloaded"),
        ({}, "nothing to ask"),
    ],
)
def test_what_cannot_work_is_refused_up_front(options, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(TEXTS, **options)
