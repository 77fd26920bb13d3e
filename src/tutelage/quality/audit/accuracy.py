"""How often the model is right, with 95% intervals. A skipped text may be right or wrong, and widens them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from tutelage.errors import listing, quote
from tutelage.quality import intervals
from tutelage.quality.audit.evidence import Evidence, Scored
from tutelage.quality.baseline import trivial_answer
from tutelage.quality.intervals import UNKNOWN, Interval, proportion
from tutelage.questions import Answer, LabelQuestion, Question, Rating

_RESAMPLES = 400
_BEYOND_LUCK = 1.645  # Standard errors: one time in twenty, on one side.


def scores(
    question: Question,
    truth: Sequence[Answer],
    predicted: Sequence[Answer],
    skipped: Sequence[Answer] = (),
    worth: float = 1,
) -> dict[str, Interval]:
    """The accuracy, and the question's metric if that is another. `skipped` are the predictions for skipped texts."""
    found = {"accuracy": proportion(question.right(truth, predicted), len(skipped), len(skipped), worth)}
    if question.metric == "accuracy":
        return found

    def metric(more_truth: Sequence[Answer]) -> Interval:
        measures = intervals.measures(question, [*truth, *more_truth], [*predicted, *skipped[: len(more_truth)]])
        return intervals.bootstrap(measures, len(truth) + len(more_truth), _RESAMPLES)[question.metric]

    found[question.metric] = interval = metric([])
    if skipped and interval["low"] is not None:
        cases = interval, metric(skipped), metric([_furthest(question, guess, truth) for guess in skipped])
        ends = [end for case in cases for end in (case["low"], case["high"]) if end is not None]
        interval.update(low=min(ends), high=max(ends))
    return found


def _furthest(question: Question, guess: Any, truth: Sequence[Any]) -> Answer:
    """The answer that would make a prediction most wrong, with no more labels than people ever give."""
    if isinstance(question, Rating):
        return question.low if guess > question.middle else question.high
    assert isinstance(question, LabelQuestion)
    return [label for label in question.labels if label not in guess][: max(map(len, truth))]


def by_label(
    question: LabelQuestion, truth: Sequence[Answer], predicted: Sequence[Answer], skipped: Sequence[Answer] = ()
) -> dict[str, dict[str, Any]]:
    found = {}
    columns = (question.indicators(answers).T for answers in (truth, predicted, skipped))
    for label, actual, guessed, guessed_skipped in zip(question.labels, *columns, strict=True):
        unsure = int(guessed_skipped.sum())
        # F1 is 2J / (1 + J), and J is a plain share: of the texts that either side gives the label, those that both do.
        overlap = proportion((actual & guessed)[actual | guessed], unsure, len(skipped))
        found[label] = {
            "precision": proportion(actual[guessed], unsure, unsure),
            "recall": proportion(guessed[actual], unsure, len(skipped) - unsure),
            "f1": {key: None if end is None else 2 * end / (1 + end) for key, end in overlap.items()},
            "audited": int(actual.sum()),
        }
    return found


def on_unanswered(evidence: Evidence, confidence: float = 0) -> Interval:
    """The accuracy on the texts that are left, or on those of them that reach a confidence.

    It is Clopper and Pearson's interval, with a smaller lower tail since a threshold is chosen where the audit looks
    good. The texts that it speaks of are a sample too, so the audit counts for less if they are few.
    """
    drawn, picked = (scored.right[scored.confidence >= confidence] for scored in (evidence.drawn, evidence.picked))
    skipped, (left, others) = np.sum(evidence.skipped.confidence >= confidence), evidence.texts_reaching(confidence)
    hits, misses = drawn.sum(), (~drawn).sum()
    worth = evidence.worth / (1 + (len(drawn) + skipped) / (left + others))
    low = special.betaincinv(worth * hits, worth * (misses + skipped) + 1, 0.01) if hits else 0
    high = special.betaincinv(worth * (hits + skipped) + 1, worth * misses, 0.975) if misses else 1
    both = np.array([drawn.mean(), low, high])
    ends = both + others / left * (both - picked.mean()) if len(picked) else both
    return dict(zip(UNKNOWN, ends.clip(0, 1).tolist(), strict=True))


def baseline(question: Question, truth: Sequence[Answer], skipped: int = 0) -> dict[str, Any]:
    """The scores of giving every text the same answer."""
    answer = trivial_answer(question, truth)
    found = scores(question, truth, [answer] * len(truth), [answer] * skipped)
    score = found[question.metric]["estimate"] or 0
    if isinstance(answer, list):
        claim = f"{listing(answer) or 'no label'} would give a micro-F1 of {score:.1%}"
    elif isinstance(answer, str):
        claim = f"{quote(answer)} would be right for {score:.1%}"
    else:
        claim = f"{answer:.3g} would give an RMSE of {score:.3g}"
    return {"answer": answer, **found, "message": f"Always answering {claim}."}


def beats_baseline(scored: Scored) -> bool:
    """Whether the model does better on these texts than one answer for all, by more than luck would."""
    question, truth = scored.question, scored.truth
    trivial = [trivial_answer(question, truth)] * len(truth)
    gains = _losses(question, truth, trivial) - _losses(question, truth, scored.predicted)
    return bool(gains.mean() > _BEYOND_LUCK * gains.std() / np.sqrt(len(gains)))


def _losses(question: Question, truth: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
    """A rating's squared error, or else one less each text's F1, which for a choice is 0 or 1."""
    if not isinstance(question, LabelQuestion):
        return np.subtract(predicted, truth, dtype=float) ** 2
    actual, guessed = question.indicators(truth), question.indicators(predicted)
    return (actual != guessed).sum(axis=1) / np.maximum(actual.sum(axis=1) + guessed.sum(axis=1), 1)
