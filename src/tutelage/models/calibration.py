"""From a head's raw scores to probabilities that mean what they say, fitted on held-out scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from tutelage.questions import Choice, Question, Rating

_USUAL_SLOPE = 5.0
_LOG_SLOPE_SPREAD = 0.5
_ANSWERS_PER_LABEL = 2  # With fewer, how often a label was given is mostly chance.
_SHARPNESS = 3.0  # Per deviation of the scores. A softmax so sharp nearly counts the winners.


@dataclass(frozen=True)
class Calibration:
    """Logits are `slope * score + offset`: of the labels, or for a rating of being close to the truth.

    A choice can have an offset per label. For multi-label, `none_offset` corrects the odds that no label applies, which
    independent labels get wrong.
    """

    slope: float = _USUAL_SLOPE
    offset: float | list[float] = 0.0
    none_offset: float = 0.0

    def outputs(self, question: Question, scores: np.ndarray) -> np.ndarray:
        probabilities = self.probabilities(question, scores)
        if isinstance(question, Choice):
            return probabilities
        if isinstance(question, Rating):
            values = np.clip(question.middle + question.span * scores, question.low, question.high)
            return np.hstack([values, probabilities])
        none = _none_logits(self.slope * scores + self.offset) + self.none_offset
        return np.column_stack([probabilities, special.expit(none)])

    def probabilities(self, question: Question, scores: np.ndarray) -> np.ndarray:
        """One for each score."""
        logits = self.slope * scores + self.offset
        return special.softmax(logits, axis=1) if isinstance(question, Choice) else special.expit(logits)

    @classmethod
    def fit(cls, question: Question, scores: np.ndarray, targets: np.ndarray, pool: np.ndarray) -> "Calibration":
        """`pool` holds the scores of a fair sample of texts. A few lucky answers do not bring certainty, since each
        setting is drawn towards its default."""
        if isinstance(question, Rating):
            close = np.abs(np.clip(scores, -0.5, 0.5) - targets) <= question.tolerance
            slope, offset = _minimise(lambda slope, offset: _binary_loss(slope * scores + offset, close), [10, 2])
            return cls(slope, offset)
        truth = targets > 0
        if isinstance(question, Choice):
            (log_slope,) = _minimise(lambda log: _choice_loss(_slope(log) * scores, truth), [_LOG_SLOPE_SPREAD])
            return cls(_slope(log_slope) * _selection_correction(scores, pool))
        log_slope, offset = _minimise(
            lambda log, offset: _binary_loss(_slope(log) * scores + offset, truth), [_LOG_SLOPE_SPREAD, 2]
        )
        none = _none_logits(_slope(log_slope) * scores + offset)
        (none_offset,) = _minimise(lambda offset: _binary_loss(none + offset, truth.sum(axis=1) == 0), [2])
        return cls(_slope(log_slope), offset, none_offset)

    @classmethod
    def balanced(cls, question: Question, scores: np.ndarray, targets: np.ndarray, pool: np.ndarray) -> "Calibration":
        """For a choice's centred scores: like `fit`, but each label wins about as often as it was given."""
        counts = (targets > 0).sum(axis=0)
        given = counts > 0
        shifts = np.full(len(counts), -1 / given.sum())  # As far behind the others as its targets are.
        shifts[given] = balancing_shifts(scores[:, given], counts[given])
        slope = cls.fit(question, scores + shifts, targets, pool + shifts).slope
        return cls(slope, (slope * shifts).tolist())


def can_balance(question: Question, targets: np.ndarray) -> bool:
    labels_given = (targets > 0).any(axis=0).sum()
    return isinstance(question, Choice) and labels_given > 1 and len(targets) >= _ANSWERS_PER_LABEL * targets.shape[1]


def balancing_shifts(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """What to add to each column so that it is the highest in about `counts` rows. The shifts add up to 0."""
    means, shares = scores.mean(axis=0), (counts + 0.5) / (counts + 0.5).sum()
    scale = (scores - means).std() / _SHARPNESS + 1e-9
    odds, factors = special.softmax((scores - means) / scale, axis=1) + 1e-30, np.ones(len(counts))
    for _ in range(100):  # Sinkhorn's scaling, of the rows to a sum of 1 and of the columns to their shares.
        factors = shares * len(odds) / (odds.T @ (1 / (odds @ factors)))
    shifts = scale * np.log(factors) - means
    return shifts - shifts.mean()


def _selection_correction(scores: np.ndarray, pool: np.ndarray) -> float:
    """Texts that were asked for being close calls make a model look less reliable than it is, even when held out.

    The bias grows with how much closer their two leading labels are than the pool's, and fades with the number of
    labels, since the others played no part in the choice. It is 1 for a random sample. The exponent is empirical.
    """
    asked, usual = (np.ptp(np.sort(values, axis=1)[:, -2:], axis=1).mean() for values in (scores, pool))
    return float(np.clip(usual / (asked + 1e-9), 1, 4) ** (0.1 + 0.6 / scores.shape[1]))


def _slope(log_ratio: float) -> float:
    return float(_USUAL_SLOPE * np.exp(log_ratio))


def _none_logits(logits: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(special.expit(-logits).prod(axis=1), 1e-9, 1 - 1e-9))


def _choice_loss(logits: np.ndarray, truth: np.ndarray) -> float:
    return float(-(truth * special.log_softmax(logits, axis=1)).sum())


def _binary_loss(logits: np.ndarray, truth: np.ndarray) -> float:
    return float(-(special.log_expit(-logits) + truth * logits).sum())


def _minimise(loss: Callable[..., float], spreads: list[float]) -> list[float]:
    """The best settings, under normal priors around zero."""
    best = optimize.minimize(
        lambda steps: loss(*steps * spreads) + steps @ steps / 2,
        np.zeros(len(spreads)),
        bounds=[(-8, 8)] * len(spreads),
    )
    return (best.x * spreads).tolist()
