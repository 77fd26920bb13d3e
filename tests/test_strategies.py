"""Each strategy on a case worked out by hand, and one contract for them all."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from support import TOPICS, example, live_chooser

from tutelage import ActiveLearner, InputError
from tutelage.features.space import Features
from tutelage.models.recipes import Recipe, find_model
from tutelage.questions import Choice, Multi, Rating, parse_question
from tutelage.strategies import Candidates, Strategy, geometry
from tutelage.strategies.auto import _FacilityLocation
from tutelage.strategies.candidates import QueryState
from tutelage.strategies.catalogue import BUILT_IN, find_strategy, serving
from tutelage.strategies.coverage import LightweightCoreset
from tutelage.strategies.wrappers import balancing_turns

TEXTS, TRUTH = example()
TWO, THREE, TAGS, STARS = Choice("q", ("a", "b")), Choice("q", tuple("abc")), Multi("q", ("a", "b")), Rating("q", 0, 9)
FAST = Recipe("fast", "none")
LN2 = np.log(2)


def on_circle(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def candidates_of(question, outputs=None, embeddings=None, answers=(), draws=None, open_=None, seed=0):
    """Candidates of a model that is given as arrays. The last rows are the labelled texts, one per answer."""
    size = len(next(given for given in (outputs, embeddings, draws and draws[0]) if given is not None))
    labelled = np.arange(size - len(answers), size)
    vectors = embeddings if sparse.issparse(embeddings) else np.array(embeddings, dtype=float)
    trainer = SimpleNamespace(
        labelled=lambda: (labelled, None),
        outputs=lambda _, positions, __: np.array(outputs, dtype=float)[positions],
        embeddings=lambda positions, _: vectors[positions],
        samples=lambda _, positions, *__: np.array(draws, dtype=float)[:, positions],
    )
    trainer.committee, trainer.fixed_embeddings = trainer.samples, trainer.embeddings
    state = {"q": dict(zip(labelled.tolist(), answers, strict=True))}, {"q": np.array(open_ or [True] * size)}
    return Candidates(
        QueryState(trainer, [question], *state, np.random.default_rng(seed)), np.arange(size - len(answers))
    )


def scores(name, question, **given):
    return find_strategy(name, [question], FAST).score(candidates_of(question, **given))


def chosen(name, question, count, **given):
    return list(find_strategy(name, [question], FAST).select(candidates_of(question, **given), count))


def test_uncertainty():
    rows = [[0.5, 0.5, 0], [0.5, 0.25, 0.25], [1, 0, 0]]
    assert scores("entropy", THREE, outputs=rows) == pytest.approx([LN2, 1.5 * LN2, 0])
    assert scores("breaking-ties", THREE, outputs=rows) == pytest.approx([1, 0.75, 0])
    assert scores("least-confidence", THREE, outputs=rows) == pytest.approx([0.5, 0.5, 0])
    assert scores("least-confidence", THREE, outputs=rows, open_=[False, True, True]) == pytest.approx([0, 0.5, 0])
    assert scores("breaking-ties", TAGS, outputs=[[0.9, 0.3, 0.5]]) == pytest.approx([0.6])


def test_multi_label_strategies():
    rows = [[0.5, 0.5, 0], [0.5, 1, 0], [1, 1, 0], [0, 0, 0], [0, 0, 0]]
    given = {"outputs": rows, "answers": [["a"], ["a", "b"]]}
    assert scores("label-uncertainty", TAGS, **given) == pytest.approx([LN2, LN2 / 2, 0])
    assert scores("label-cardinality", TAGS, **given) == pytest.approx([1.5, 0.5, 0.5])


@pytest.mark.parametrize("name", ["bald", "committee"])
def test_disagreement_is_not_shared_doubt(name):
    # The draws are sure and opposed on the first text, and equally unsure on the second.
    draws = [[[1, 0], [0.5, 0.5]], [[0, 1], [0.5, 0.5]]]
    assert scores(name, TWO, draws=draws) == pytest.approx([LN2, 0])
    assert scores(name, TAGS, draws=draws) == pytest.approx([2 * LN2, 0])


@pytest.mark.parametrize("name", ["variance", "committee"])
def test_variance_of_ratings(name):
    assert scores(name, STARS, draws=[[[1, 0.3], [4, 0.9]], [[5, 0.3], [4, 0.1]]]) == pytest.approx([4, 0])


def test_contrastive_compares_with_labelled_neighbours_only():
    given = {"outputs": [[0.25, 0.75], [0.25, 0.75], [0.5, 0.5], [0.25, 0.75]], "answers": ["a", "b"]}
    divergence = 0.5 * np.log(0.5 / 0.25) + 0.5 * np.log(0.5 / 0.75)
    near = on_circle(44, 46, 0, 90)
    assert scores("contrastive(neighbours=1)", TWO, embeddings=near, **given) == pytest.approx([divergence, 0])
    assert scores("contrastive", TWO, embeddings=near, **given) == pytest.approx([divergence / 2] * 2)


def test_expected_gradient_length():
    # With two labels it is 2 sqrt(2) p (1 - p) ‖h‖.
    lengths = scores("egl", TWO, outputs=[[0.5, 0.5], [0.9, 0.1], [1, 0]], embeddings=[[3, 4], [0, 2], [9, 9]])
    assert lengths == pytest.approx([2**0.5 * 2.5, 2**0.5 * 0.36, 0])


def test_badge_draws_by_squared_distance_between_gradients():
    # The gradients are (-1, 1) times 0.4, 0.1 and -0.2: squared distances from the longest are 0.18 and 0.72.
    given = {"outputs": [[0.6, 0.4], [0.9, 0.1], [0.1, 0.9]], "embeddings": [[1], [1], [2]]}
    batches = Counter(tuple(chosen("badge", TWO, 2, seed=seed, **given)) for seed in range(1000))
    assert set(batches) == {(0, 1), (0, 2)}
    assert batches[0, 2] / 1000 == pytest.approx(0.8, abs=0.04)


def test_greedy_coreset_counts_its_own_picks():
    points = on_circle(10, 170, 180, 80, 0) * [[1], [5], [1], [1], [1]]
    assert chosen("greedy-coreset", TWO, 2, embeddings=points, answers=["a"]) == [2, 3]


def test_greedy_coverage_weighs_distance_by_the_difference_in_rating():
    # Distances 2, 1 and 1.41 times differences 0, 4 and 2; then the last is 0.52 x 2 from the second.
    given = {"embeddings": on_circle(180, 60, 90, 0), "outputs": [[1, 0], [5, 0], [3, 0], [1, 0]], "answers": [1]}
    assert chosen("greedy-coverage", STARS, 3, **given) == [1, 2, 0]


def test_greedy_picks_break_ties_at_random():
    given = {"embeddings": on_circle(*range(20)), "outputs": [[1, 0]] * 20, "answers": [1]}
    assert chosen("greedy-coverage", STARS, 5, seed=0, **given) != chosen("greedy-coverage", STARS, 5, seed=1, **given)


def test_lightweight_coreset_weights():
    # The mean is 1, so the squared distances are 1, 1, 1 and 9.
    points = np.array([[0.0], [0], [0], [4]])
    for given in (points, sparse.csr_array(points)):
        assert LightweightCoreset.weights(given) == pytest.approx([1 / 8 + 1 / 24] * 3 + [1 / 8 + 9 / 24])


def test_kmeans_takes_the_middle_of_each_cluster():
    assert chosen("kmeans", TWO, 2, embeddings=on_circle(0, 5, 10, 160, 165, 170, 175, 180, 90), answers=["a"]) == [
        5,
        1,
    ]


def test_probcover_counts_only_what_is_not_covered():
    # A radius of 0.1 is 5.7 degrees. The crowd at 0 is covered by the answer, and 90 to 100 by the pick at 95.
    points = on_circle(1, 2, 3, 4, 90, 95, 96, 100, 180, 185, 190, 0)
    first, second = chosen("probcover(radius=0.1)", TWO, 2, embeddings=points, answers=["a"])
    assert (first, second) == (5, 9)


def test_discriminative_goes_where_no_answer_is_and_then_elsewhere():
    points = np.eye(3)[[0, 0, 0, 1, 1, 1, 1, 2, 2, 0]]
    groups = points[chosen("discriminative", TWO, 2, embeddings=points, answers=["a"])].argmax(axis=1)
    assert groups.tolist() == [1, 2]


DOUBTS = [[0.9, 0.1], [0.8, 0.2], [0.5, 0.5], [0.3, 0.7], [1, 0], [1, 0]]


def test_neighbour_shortlists_hide_the_far_texts():
    given = {"outputs": DOUBTS, "embeddings": on_circle(10, 20, 180, 60, 0, 90), "answers": ["a", "b"]}
    assert chosen("breaking-ties", TWO, 1, **given) == [2]
    assert chosen("seals(neighbours=1)", TWO, 2, **given) == [3, 0]
    assert chosen("anchoral(neighbours=2):entropy", TWO, 3, **given) == [3, 1, 0]
    # Mean likeness to the anchors that found them: cos 10, (cos 20 + cos 70) / 2 and cos 30.
    assert chosen("anchoral(neighbours=2, size=2):entropy", TWO, 2, **given) == [3, 0]


def test_a_subsample_is_fresh_and_small():
    picks = {chosen("subsample(size=3)", TWO, 1, outputs=DOUBTS, answers=["a"] * 2, seed=seed)[0] for seed in range(30)}
    assert picks == {2, 3}, "the best of four, or the second best when that is left out"


def test_balancing_evens_out_the_labels():
    assert chosen("balanced", TWO, 2, outputs=DOUBTS, answers=["a", "a"]) == [3, 2]
    turns = balancing_turns(np.array([5, 1, 0]), np.array([9, 9, 2]), 6, np.random.default_rng(0))
    assert np.bincount(turns, minlength=3).tolist() == [0, 4, 2]


def test_sparse_and_dense_distances_agree():
    points = np.array([[3.0, 0], [0, 4], [3, 4]])
    for given in (points, sparse.csr_array(points)):
        assert geometry.distances(given, given[:1])[:, 0] == pytest.approx([0, 5, 4])
        assert geometry.distances_to_row(given)(1) == pytest.approx([5, 0, 3])


def test_auto_asks_for_the_text_that_stands_for_most_doubt():
    # Alone at 270 is the closest call. But 85 to 95 are three fairly close calls, and 0 to 5 are covered by an answer.
    meaning = on_circle(270, 85, 90, 95, 2, 3, 4, 0)
    blank = sparse.csr_array((8, 1))
    candidates = candidates_of(TWO, embeddings=meaning, answers=["a"])
    candidates.state.trainer.pool = SimpleNamespace(features=Features({}, blank, meaning).__getitem__)
    coverage = _FacilityLocation(candidates, np.arange(7), np.array([1, 0.6, 0.6, 0.6, 0.9, 0.9, 0.9]))
    assert [coverage.best_addition([]), coverage.best_addition([2])] == [2, 0]


ANSWERS = {
    f"q=choice:{','.join(TOPICS)}": lambda at: TRUTH[at],
    "q=multi:short,asks": lambda at: ["short"] * (len(TEXTS[at]) < 90) + ["asks"] * ("?" in TEXTS[at]),
    "q=rating:0..9": lambda at: len(TEXTS[at]) % 10,
}
CASES = [
    pytest.param(strategy, question, model, id=f"{strategy}-{parse_question(question).kind}-{model}")
    for question in ANSWERS
    for model in ("fast", "svm", "kimcnn(epochs=1)")
    for strategy in serving([parse_question(question)], find_model(model, [parse_question(question)]))
    if model == "fast" or question.startswith("q=choice") or strategy in ("auto", "variance", "anchoral", "committee")
]


def test_the_contract_covers_every_strategy():
    assert {case.values[0] for case in CASES} == set(BUILT_IN)


@pytest.mark.parametrize(("strategy", "question", "model"), CASES)
def test_every_text_is_asked_once_and_equal_seeds_agree(strategy, question, model, tiny_encoder):
    def asked(seed, sizes):
        learner = ActiveLearner(
            TEXTS[:24], questions=[question], model=model, strategy=strategy, encoder=tiny_encoder, seed=seed
        )
        batches = []
        for size in sizes:
            batches.append(learner.query(size))
            learner.teach(batches[-1], [ANSWERS[question](position) for position in batches[-1]])
        return batches

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    batches = asked(0, [1, 10, 0, 10, 10, 10])
    assert [len(batch) for batch in batches] == [1, 10, 0, 10, 3, 0]
    assert sorted(position for batch in batches for position in batch) == list(range(24))
    assert asked(0, [1, 10, 0, 10]) == batches[:4]
    assert (np.random.get_state()[1] == state).all(), "the global generator is left alone"  # noqa: NPY002


@pytest.mark.parametrize("strategy", BUILT_IN)
def test_every_strategy_serves_a_mix_of_questions_with_gaps_and_texts_that_look_alike(strategy):
    questions = ["topic=choice:a,b", "tags=multi:x,y", "stars=rating:1..5"]
    learner = ActiveLearner(
        ["!" * size for size in range(1, 9)], questions=questions, strategy=strategy, encoder="none"
    )
    for position, answer in enumerate([{"tags": []}, {"stars": 2}, {"topic": "a"}]):
        learner.teach([position], [answer])
        assert len(set(learner.query(7))) == 7
    on_the_page = live_chooser(["!" * size for size in range(1, 9)], questions, strategy=strategy)
    on_the_page.record(0, "topic", "a", "manual")
    assert len({proposal.position for proposal in on_the_page.propose(5, new_answers=1)}) == 5


def test_all_strategies_but_auto_start_alike():
    starts = {tuple(ActiveLearner(TEXTS, TOPICS, strategy=name, model="svm").query(5)) for name in ("random", "badge")}
    assert len(starts) == 1


def test_the_fast_models_doubt_is_highest_far_from_the_answers():
    texts = ["the red apple is sweet", "the red apple is sour", "the red apple is", "quantum zebra voyage"]
    learner = ActiveLearner(texts, questions=["q=rating:0..9"], strategy="variance", encoder="none")
    learner.teach([0, 1], [4, 5])
    assert learner.query(2) == [3, 2]


@pytest.mark.parametrize(
    ("strategy", "model", "message"),
    [
        ("bald", "svm", "needs samples .* svm does not offer"),
        ("subsample:bald", "nblr", "nblr does not offer"),
        ("variance", "fast", "cannot serve a choice"),
        ("entropy:random", "fast", "cannot wrap"),
        ("contrastive(k=3)", "fast", "no setting 'k'. Use one of neighbours"),
        ("contrastive(neighbours=0)", "fast", "greater than or equal to 1"),
        (len, "fast", "not a strategy"),
    ],
)
def test_what_cannot_be_served_is_refused(strategy, model, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(TEXTS, TOPICS, strategy=strategy, model=model, encoder="none")


def test_a_callers_own_strategy_is_used_and_checked():
    class Longest(Strategy):
        def score(self, candidates):
            return [len(text) for text in candidates.texts]

    class Stuck(Strategy):
        def select(self, candidates, count):
            return [0] * count

    class Review(Longest):
        name = "review"

    # With the reason "review", its answers would overrule other people's.
    reviewing = ActiveLearner(["a", "bbb"], ["x", "y"], strategy=Review(), encoder="none")
    reviewing.teach([0], ["x"])
    assert [proposal.reason for proposal in reviewing._chooser.propose(1, 1)] == ["review strategy"]

    longest, stuck = (
        ActiveLearner(["a", "bbb", "cc", "d"], ["x", "y"], strategy=strategy, encoder="none")
        for strategy in (Longest(), Stuck())
    )
    for learner in (longest, stuck):
        learner.teach([0], ["x"])
    assert longest.query(2) == [1, 2]
    with pytest.raises(InputError, match="2 distinct rows"):
        stuck.query(2)
