"""A hunt puts the texts with a rare label first."""

import numpy as np
import pytest

from tutelage import ActiveLearner

RARE, TEXTS = 12, 300


def learner_of(labels=("other", "wanted")):
    """The first texts share three words, and all have twelve more at random."""
    rng = np.random.default_rng(0)
    noise = [" ".join(f"w{number}" for number in rng.integers(400, size=12)) for _ in range(TEXTS)]
    texts = [f"{text} broken hinge squeaks" if position < RARE else text for position, text in enumerate(noise)]
    return ActiveLearner(texts, list(labels), model="fast", encoder="none")


@pytest.mark.parametrize("labels", [("other", "wanted"), ("wanted", "other", "unused")])
def test_two_finds_among_many_other_answers_lead_to_the_rest(labels):
    learner = learner_of(labels)
    learner.teach([0, 1, *range(100, 250)], ["wanted"] * 2 + ["other"] * 150)
    assert sorted(learner.hunt("wanted", RARE - 2)) == list(range(2, RARE))


@pytest.mark.parametrize("answers", [[], ["wanted"], ["other"]])
def test_a_hunt_can_start_before_there_are_answers_of_both_kinds(answers):
    learner = learner_of()
    learner.teach(range(len(answers)), answers)
    assert sorted(learner.hunt("wanted", TEXTS)) == list(range(len(answers), TEXTS))


def test_the_last_text_is_still_hunted():
    learner = learner_of()
    learner.teach(range(1, TEXTS), ["wanted"] * (RARE - 1) + ["other"] * (TEXTS - RARE))
    assert learner.hunt("wanted") == [0]
    learner.teach([0], ["wanted"])
    assert learner.hunt("wanted") == []
