"""What a random sample of answers says about a model and about the corpus, with 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tutelage.quality import intervals
from tutelage.quality.intervals import Z
from tutelage.questions import Answer, LabelQuestion, Question, Rating

Interval = dict[str, float | None]

_FEWEST_ABOVE_THRESHOLD = 20
UNKNOWN: Interval = {"estimate": None, "low": None, "high": None}
_RESAMPLES = 400


def right(question: Question, truth: Sequence[Any], outputs: np.ndarray) -> np.ndarray:
    """For multi-label the whole set must be right; a rating must lie within a tenth of the scale."""
    return question.right(truth, question.decode(outputs))


def share(marks: np.ndarray) -> Interval:
    return {key: value for key, value in intervals.share(marks).items() if key in UNKNOWN}


def scores(question: Question, truth: Sequence[Answer], outputs: np.ndarray, by_label: bool = True) -> dict[str, Any]:
    predicted = question.decode(outputs)
    found: dict[str, Any] = {"accuracy": share(right(question, truth, outputs))}
    if question.metric != "accuracy":
        measures = intervals.measures(question, truth, predicted)
        found[question.metric] = intervals.bootstrap(measures, len(truth), _RESAMPLES)[question.metric]
    if by_label and isinstance(question, LabelQuestion):
        columns = zip(question.labels, question.indicators(truth).T, question.indicators(predicted).T, strict=True)
        found["by_label"] = {label: _of_label(actual, guessed) for label, actual, guessed in columns}
    return found


def _of_label(actual: np.ndarray, guessed: np.ndarray) -> dict[str, Any]:
    """F1 is 2J / (1 + J), and J is a plain share: of the texts that either side gives the label, those that both do."""
    overlap = share((actual & guessed)[actual | guessed])
    return {
        "precision": share(actual[guessed]),
        "recall": share(guessed[actual]),
        "f1": {key: None if own is None else 2 * own / (1 + own) for key, own in overlap.items()},
        "audited": int(actual.sum()),
    }


def as_amounts(question: Question, answers: Sequence[Answer]) -> np.ndarray:
    """From 0 to 1: a column per label, or one for a rating's place on its scale."""
    return (
        question.indicators(answers).astype(float)
        if isinstance(question, LabelQuestion)
        else question.encode(answers) + 0.5
    )


def expected_amounts(question: Question, outputs: np.ndarray) -> np.ndarray:
    if isinstance(question, Rating):
        return (outputs[:, :1] - question.low) / question.span
    assert isinstance(question, LabelQuestion)
    return question.probabilities(outputs)


Weighted = tuple[np.ndarray, np.ndarray]  # A row of amounts per text, and how many rows of the file hold it.


def corpus_means(known: Weighted, guessed: Weighted, unknown: np.ndarray, errors: Weighted) -> np.ndarray:
    """Prediction-powered inference (Angelopoulos et al. 2023). Gives rows of estimates, lows and highs.

    Answered texts count as they are. For the others, whose weights are `unknown`, the model's mean over `guessed`, a
    random sample of them, is corrected by its mean error on the audit sample.
    """
    total, open_share = known[1].sum() + unknown.sum(), unknown.sum() / (known[1].sum() + unknown.sum())
    certain = known[1] @ known[0] / total
    if not len(unknown):
        return np.array([certain] * 3)
    if not len(guessed[1]):
        return np.array(
            [certain + open_share * (known[1] @ known[0] / max(known[1].sum(), 1)), certain, certain + open_share]
        )
    mean, spread, size = _moments(*guessed)
    variance = spread / size * (max(0, 1 - guessed[1].sum() / unknown.sum()))
    if len(errors[1]) < 2:
        return certain + open_share * np.array([mean, 0 * mean, 0 * mean + 1])
    error, error_spread, audited = _moments(*errors)
    # One imagined mistake each way keeps a sample that happens to have none from giving an interval of no width.
    error_spread = (audited * error_spread + 2) / (audited + 2)
    variance += error_spread * (1 / audited + (unknown**2).sum() / unknown.sum() ** 2)
    half = Z * np.sqrt(variance)
    return certain + open_share * np.clip(mean + error + np.array([0 * half, -half, half]), 0, 1)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean, the variance, and the number of equally weighted texts that would tell as much."""
    mean, squares = weights @ values / weights.sum(), weights.astype(float) ** 2
    return mean, squares @ (values - mean) ** 2 / squares.sum(), float(weights.sum() ** 2 / squares.sum())


def threshold(wanted: float, audit: tuple[np.ndarray, np.ndarray], unanswered: np.ndarray) -> dict[str, Any]:
    """The lowest confidence at which both the audit sample and the model's own claims reach a precision.

    `audit` is its texts' confidences and whether each was right; `unanswered` the confidences of a random sample.
    """
    confidences, marks = audit
    order, claims = np.argsort(-confidences, kind="stable"), np.sort(unanswered)[::-1]
    cuts, sizes = confidences[order], np.arange(1, len(order) + 1)
    last_of_its_kind = np.append(cuts[:-1] > cuts[1:], True)
    above = np.searchsorted(-claims, -cuts, side="right")
    claimed = np.append(1.0, claims.cumsum() / np.arange(1, len(claims) + 1))[above]
    fitting = (marks[order].cumsum() / sizes >= wanted) & (claimed >= wanted) & (sizes >= _FEWEST_ABOVE_THRESHOLD)
    if not len(fits := np.flatnonzero(fitting & last_of_its_kind)):
        return {"wanted": wanted, "confidence": None, "precision": UNKNOWN, "covered": 0.0}
    cut = float(cuts[fits[-1]])
    covered = float((unanswered >= cut).mean()) if len(unanswered) else 1.0
    return {"wanted": wanted, "confidence": cut, "precision": share(marks[confidences >= cut]), "covered": covered}


def doubts(question: Question, answers: Sequence[Answer], held_out: np.ndarray) -> np.ndarray:
    """How far each answer lies from what a model without it expects. Above 0, that model disagrees."""
    given, expected = as_amounts(question, answers), expected_amounts(question, held_out)
    if isinstance(question, Rating):
        return np.abs(given - expected)[:, 0] - question.tolerance
    if question.kind == "multi":
        return np.abs(given - expected).max(axis=1) - 0.5
    own = (given * expected).sum(axis=1)
    return np.where(own < expected.max(axis=1), 1 - own, -own)
