"""The tests behind goals, on cases worked out by hand, and goals in the library and in `simulate`."""

import json

import numpy as np
import pytest
from scipy import stats
from support import example, write_csv

from tutelage import ActiveLearner, InputError
from tutelage.goals.betting import Checks, row_chances
from tutelage.goals.certification import Certification, Step
from tutelage.goals.goal import Goal, Outputs, Responses, parse_goal
from tutelage.goals.pursuit import Pursuit
from tutelage.goals.recall import most_unfound, recall_progress
from tutelage.goals.risks import RiskCurve
from tutelage.questions import Choice, Rating

SPAM, STARS = Choice("q", ("ham", "spam")), Rating("a.b", 1, 5)
ACCURACY = Goal("q", "accuracy", 0.9)


@pytest.mark.parametrize(
    ("spec", "questions", "goal"),
    [
        ("accuracy=0.9", [SPAM], ACCURACY),
        ("recall:Spam = 95%", [SPAM], Goal("q", "recall", 0.95, "spam")),
        ("a.b.precision=.8", [SPAM, STARS], Goal("a.b", "precision", 0.8)),
    ],
)
def test_a_goal_is_read_and_written(spec, questions, goal):
    assert parse_goal(spec, questions) == goal == parse_goal(str(goal), questions)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("accuracy=0.9", "several questions"),
        ("q.accuracy=95", "between 0 and 1"),
        ("q.accuracy=nan", "between 0 and 1"),
        ("q.f1=0.9", "Cannot read"),
        ("q.recall:eggs=0.9", "eggs"),
        ("a.b.recall:5=0.9", "is a rating"),
    ],
)
def test_a_goal_that_cannot_be_pursued_is_refused(spec, words):
    with pytest.raises(InputError, match=words):
        parse_goal(spec, [SPAM, STARS])


def test_chances_by_hand():
    # The roots are 0.1 and 0.3. Over three rows they add up to 0.5.
    assert row_chances(np.array([0.01, 0.09]), np.array([2, 1])) == pytest.approx([1 / 6 + 0.1, 1 / 6 + 0.3])


def test_wealth_and_bound_by_hand():
    checks = Checks(np.full(3, 0.01), losses=np.array([0, 50, 0]), found_before=np.array([0, 0, 1]))
    assert checks.factors(10) == pytest.approx([1.1, 0.6, 1.09])
    # Ten clean checks refute m wrong rows once (1 + m / 100) ** 10 is 20, which it is from m = 35 on.
    assert Checks(np.full(10, 0.01), np.zeros(10), np.zeros(10)).most_wrong(100, doubt=0.05) == 34


def frozen(texts, goal=ACCURACY, risks=0.02, rows=None):
    """Every prediction is ham."""
    responses = Responses(SPAM, np.ones(texts, dtype=int) if rows is None else rows, {}, {})
    spam = np.broadcast_to(risks, texts)
    outputs = Outputs(np.arange(texts), np.column_stack([1 - spam, spam]))
    return Certification.freeze(goal, responses, outputs, 0, 1.0), responses


def answer_until_met(certification, responses, is_spam, seed=0, most=10**6):
    rng = np.random.default_rng(seed)
    while not certification.progress(responses).met and len(responses.answers) < most:
        for position in certification.next_texts(responses, 10, rng):
            responses.answers[position] = "spam" if is_spam[position] else "ham"


@pytest.mark.parametrize("goal", [ACCURACY, Goal("q", "precision", 0.9)])
def test_a_model_that_is_sure_and_wrong_is_seldom_certified(goal):
    """Its mistakes lie where it doubts least, and some texts fill many rows."""
    rows, risks = np.tile([1, 1, 1, 5], 150), np.linspace(0.001, 0.04, 600)
    is_spam, false_claims = np.arange(600) < 100, 0
    for seed in range(20):
        certification, responses = frozen(600, goal, risks, rows)
        answer_until_met(certification, responses, is_spam, seed, most=80)
        wrong, scope = rows @ (is_spam & responses.open), rows @ responses.open if goal.kind == "precision" else 1200
        false_claims += certification.progress(responses).met and wrong > 0.1 * scope
    assert false_claims <= 1


def test_a_good_model_is_certified_with_few_checks_and_a_change_asks_for_more():
    certification, responses = frozen(2000)
    answer_until_met(certification, responses, np.zeros(2000))
    progress = certification.progress(responses)
    # With no error, a uniform test needs 29 checks for 0.9.
    assert 29 <= progress.details["checks"] == len(responses.answers) <= 40
    assert (progress.bound >= 0.9, progress.answers_left) == (True, 0)
    changed = Responses(SPAM, responses.rows, responses.answers, {}, since_change=set())
    assert (certification.progress(changed).met, certification.progress(changed).answers_left) == (False, 5)
    later = list(certification.next_texts(changed, 5, np.random.default_rng(0)))[:5]
    changed.answers.update(dict.fromkeys(later, "ham"))
    changed.since_change.update(later)
    assert certification.progress(changed).met


def test_checks_count_in_the_order_drawn_and_a_skipped_one_counts_as_wrong():
    certification, responses = frozen(100)
    certification.steps = [Step(position, 0.01, 0.009) for position in range(40)]
    responses.answers.update(dict.fromkeys(range(1, 40), "ham"))
    assert (certification.progress(responses).details["checks"], certification.progress(responses).bound) == (0, 0.39)
    responses.unknown.add(0)
    skipped = certification.progress(responses).bound
    responses.unknown.clear()
    responses.answers[0] = "spam"
    corrected = certification.progress(responses).bound
    responses.answers[0] = "ham"
    assert skipped + 0.01 == pytest.approx(corrected)
    assert corrected < 0.9 <= certification.progress(responses).bound


def test_a_text_whose_answer_is_taken_back_after_the_freeze_counts_as_wrong_and_is_asked_first():
    responses = Responses(SPAM, np.array([500] + [1] * 1000), {0: "spam"}, {})
    certification = Certification.freeze(
        ACCURACY, responses, Outputs(np.arange(1, 1001), np.tile([0.98, 0.02], (1000, 1))), 0, 1
    )
    answer_until_met(certification, responses, np.zeros(1001))
    del responses.answers[0]
    assert not certification.progress(responses).met
    assert next(iter(certification.next_texts(responses, 1, np.random.default_rng(0)))) == 0


def test_a_failed_attempt_is_given_up_and_the_next_is_stricter():
    certification, responses = frozen(3000, Goal("q", "precision", 0.95), np.linspace(0, 0.04, 3000))
    pursuit = Pursuit(certification.goal, certification)
    assert not pursuit.is_learning(responses)
    answer_until_met(certification, responses, np.arange(3000) % 5 == 0, most=60)
    assert pursuit.is_learning(responses)
    risks = np.linspace(0, 0.04, 3000)[responses.unanswered]
    pursuit.freeze(responses, Outputs(responses.unanswered, np.column_stack([1 - risks, risks])))
    assert pursuit.certification.doubt + certification.doubt < 0.05
    assert len(pursuit.certification.positions) < 2000


def judged(risks, mistakes):
    """Whether a model with these risks is frozen, and the answers left. It has not learnt 40 of the 200 answers."""
    answers = {len(risks) + number: "spam" if number < mistakes else "ham" for number in range(200)}
    responses, pursuit = Responses(SPAM, np.ones(len(risks) + 200, dtype=int), answers, {}), Pursuit(ACCURACY)
    sample = Outputs(np.arange(len(risks)), np.column_stack([1 - risks, risks]))
    unlearnt = Outputs(len(risks) + np.arange(40), np.tile([0.95, 0.05], (40, 1)))
    return pursuit.judge_model(responses, sample, unlearnt), pursuit.progress(responses).answers_left


@pytest.mark.parametrize("texts", [500, 2000, 20_000])
def test_a_model_that_gets_much_wrong_learns_on_and_is_not_checked_text_by_text(texts):
    is_frozen, left = judged(np.linspace(0.3, 0.5, texts), mistakes=16)
    assert not is_frozen and 0.5 * texts < left <= texts - 0.1 * (texts + 200)


def test_mistakes_on_unlearnt_answers_put_the_freeze_off_and_lengthen_the_forecast():
    (trusted, few), (doubted, many) = (judged(np.geomspace(0.001, 0.4, 3000), mistakes) for mistakes in (1, 20))
    assert (trusted, doubted) == (True, False) and many > 2 * few


@pytest.mark.parametrize(("said", "scale", "expected"), [(0.025, 1, 0.05), (0.025, 3, 0.15), (0.2, 1, 0.2)])
def test_the_risks_for_a_precision_add_up_to_a_cautious_share_of_mistakes(said, scale, expected):
    confidences = 1 - np.linspace(0.1, 1.9, 100) * said
    floor = 0.005
    assert RiskCurve.of_the_surest(confidences, 0.95, scale).risks(confidences).mean() == pytest.approx(
        expected + floor, abs=1e-4
    )


def test_unfound_texts_by_hand():
    # After 8 misses with 2 unread, one hidden find is missed with a chance of 2/10, and two with 1/45.
    assert most_unfound(np.array([True] + [False] * 8), unread=2) == 1
    # After 39 misses with 2 unread, the chance of missing one is 2/41, below 0.05.
    assert [most_unfound(np.zeros(misses, dtype=bool), unread=2) for misses in (37, 39)] == [1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_unfound_texts_agree_with_the_hypergeometric_distribution(seed):
    finds, unread = np.random.default_rng(seed).random(120) < np.linspace(0.5, 0, 120) ** 2, 40 * seed + 3
    found, lengths = finds[::-1].cumsum(), np.arange(1, 121)

    def chance(left):
        return stats.hypergeom.cdf(found, unread + lengths, left + found, lengths).min()

    assert chance(left := most_unfound(finds, unread)) >= 0.05 > chance(left + 1)


@pytest.mark.parametrize(("reason", "met"), [("hunt", True), ("list", False), ("import", False)])
def test_only_ranked_texts_make_a_dry_run(reason, met):
    answers = dict(enumerate(["spam"] * 10 + ["ham"] * 80))
    responses = Responses(SPAM, np.ones(100, dtype=int), answers, dict.fromkeys(answers, reason))
    progress = recall_progress(Goal("q", "recall", 0.9, "spam"), responses)
    assert (progress.met, progress.details["may_be_left"]) == (met, 1 if met else 10)
    assert progress.details["curve"][-1] == [90, 10]


def easy_corpus(size):
    words = np.random.default_rng(0).choice([text.split()[0] for text in example()[0]], (size, 2))
    truth = ["spam" if number % 3 == 0 else "ham" for number in range(size)]
    return [f"{label} {label} {' '.join(words[number])} {number}" for number, label in enumerate(truth)], truth


@pytest.mark.parametrize(
    ("question", "answer_of"),
    [("choice:ham,spam", str), ("multi:spam,eggs", lambda label: ["spam"] * (label == "spam")), ("rating:0..5", len)],
)
def test_the_library_certifies_each_kind_of_question(question, answer_of):
    texts, truth = easy_corpus(600)
    texts, truth = [*texts, texts[0], " "], [answer_of(label) for label in [*truth, truth[0]]]
    learner = ActiveLearner(texts, questions=[f"q={question}"], encoder="none", goal="accuracy=0.9", audit=True)
    with pytest.raises(InputError, match="no goal that is met"):
        learner.certified()
    while not learner.goals["q"]["met"]:
        learner.teach(positions := learner.query(20), [truth[position] for position in positions])
    *labels, blank = learner.certified()
    assert (len(learner.labelled) < 400, blank, labels[-1]) == (True, None, labels[0])
    assert (
        np.mean([label == pytest.approx(answer, abs=0.5) for label, answer in zip(labels, truth, strict=True)]) >= 0.9
    )
    learner.teach([first := learner.labelled[0]], [next(answer for answer in truth if answer != truth[first])])
    assert not learner.goals["q"]["met"]


@pytest.mark.parametrize("goal", ["accuracy=0.9999", "precision=0.9999", ()])
def test_only_an_accuracy_goal_asks_the_texts_that_are_reserved_for_the_audit_for_being_hard(goal):
    texts, truth = easy_corpus(600)
    learner = ActiveLearner(texts, ["ham", "spam"], encoder="none", goal=goal, audit=True)
    for _ in range(3):
        learner.teach(positions := learner.query(15), [truth[position] for position in positions])
    hard = [position for position in learner.labelled if learner._reasons[position] != "audit"]
    assert learner._chooser.audit.reserved.isdisjoint(hard) == ("accuracy" not in goal)


def test_another_model_pursues_a_goal_with_no_audit():
    texts, truth = easy_corpus(400)
    learner = ActiveLearner(texts, ["ham", "spam"], model="svm", strategy="breaking-ties", goal="accuracy=0.9")
    while not learner.goals["label"]["met"]:
        learner.teach(positions := learner.query(30), [truth[position] for position in positions])
    assert len(learner.labelled) < 250 and learner.certified() == truth


def test_a_library_goal_goes_on_from_its_json():
    texts, truth = easy_corpus(600)
    first, second = (ActiveLearner(texts, ["ham", "spam"], encoder="none", goal="accuracy=0.9") for _ in range(2))
    while not first.goals["label"].get("checks"):
        positions = first.query(20)
        for learner in (first, second):
            learner.teach(positions, [truth[position] for position in positions])
    second._goals.restore(json.loads(json.dumps(first._goals.to_json())))
    assert (second.goals, second.query(40)) == (first.goals, first.query(40))


def test_simulate_labels_the_whole_file(run, tmp_path):
    write_csv(tmp_path / "easy.csv", ["text", "label"], zip(*easy_corpus(500), strict=True))
    for goal in ("accuracy=0.9", "precision=0.9", "recall:spam=0.9"):
        command = f"simulate easy.csv --goal {goal} --encoder none --runs 1 --workers 1 --json"
        [outcome] = json.loads(run(command).out)[0]["goal"]["runs"]
        assert (outcome["met"], outcome["truth"] >= 0.9, outcome["answers"] < 300) == (True, True, True)


def test_simulate_stops_at_a_budget_and_refuses_a_test_file(run):
    command = "simulate train.csv --target label --goal accuracy=0.99 --encoder none --runs 1"
    assert run(f"{command} --budget 30 -o results").out.split()[-3:-1] == ["no", "30"]
    assert "Leave out --test" in run(f"{command} --test test.csv", 2).err
