import numpy as np
import pytest

from tutelage import ActiveLearner, InputError
from tutelage.questions import Choice, Multi, Rating
from tutelage.stopping import find_rule, kappa

TWO = Choice("q", ("a", "b"))


def verdicts(rule, *snapshots, question=TWO, apart=25):
    rule = find_rule(rule, question)
    return [
        rule.holds(apart * turn, lambda outputs=outputs: np.array(outputs)) for turn, outputs in enumerate(snapshots, 1)
    ]


def sure(*labels):
    return np.eye(2)[list(labels)]


def test_kappa_by_hand():
    # They agree on 3 of 4, and would by chance on 1/2 x 3/4 + 1/2 x 1/4.
    before, after = sure(0, 0, 1, 1), sure(0, 0, 0, 1)
    assert kappa("choice", before, after) == pytest.approx(0.5)
    assert kappa("multi", before[:, :1], after[:, :1]) == pytest.approx(0.5)


def test_kappa_is_averaged_over_a_window():
    first, later = sure(0, 0, 1, 1), sure(0, 0, 0, 1)
    assert verdicts("kappa", first, *[later] * 4) == [False, False, False, False, True]
    assert verdicts("kappa(threshold=0.83)", first, *[later] * 3)[-1], "the mean of 0.5, 1 and 1"


@pytest.mark.parametrize("rule", ["kappa", "change", "uncertainty"])
def test_a_stuck_model_and_close_refits_do_not_stop(rule):
    assert not any(verdicts(rule, *[sure(0, 0, 0)] * 6))
    assert rule == "uncertainty" or not any(verdicts(rule, *[sure(0, 1, 0)] * 20, apart=1))


def test_change_in_predictions():
    snapshots = sure(0, 0, 1, 1), sure(0, 0, 0, 1), sure(0, 0, 0, 1)
    assert verdicts("change", *snapshots) == [False, False, True]
    assert verdicts("change(threshold=0.25)", *snapshots) == [False, True, True]
    ratings = [[1, 0], [5, 0]], [[1, 0], [7, 0]], [[1.9, 0], [7, 0]]
    assert verdicts("change", *ratings, question=Rating("q", 0, 10)) == [False, False, True]


def test_overall_uncertainty():
    # One text in four has the highest entropy, and the others none.
    outputs = [[0.5, 0.5], [1, 0], [1, 0], [0, 1]]
    assert [verdicts(f"uncertainty(threshold={limit})", outputs)[0] for limit in (0.24, 0.26)] == [False, True]
    assert verdicts("uncertainty(threshold=0.26)", outputs, question=Multi("q", ("a",))) == [True]


def test_the_learner_applies_the_rules():
    texts = [f"{colour} thing {number}" for number in range(100) for colour in ("red", "blue")]
    learner, said = ActiveLearner(texts, ["a", "b"], encoder="none"), []
    for start in range(0, 130, 26):
        learner.teach(range(start, start + 26), ["a", "b"] * 13)
        said.append((learner.should_stop(), learner.should_stop("budget(labels=50)")))
    assert said == [(False, False), (False, True), (False, True), (True, True), (True, True)]
    with pytest.raises(InputError, match="kappa, change, uncertainty, budget"):
        learner.should_stop("whim")
    with pytest.raises(InputError, match="cannot serve ratings"):
        ActiveLearner(texts, questions=["q=rating:0..1"], encoder="none").should_stop()
