"""A model's outputs as numbers that a linear student can learn, and back as honest probabilities.

Here the outputs of all questions lie side by side in one table, with a row per text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import special

from tutelage.models.calibration import Calibration
from tutelage.questions import Choice, Question, Rating

_LEAST = 1e-5  # Smaller probabilities all mean "no", and a student should not strain to tell them apart.


def split(questions: Sequence[Question], table: np.ndarray) -> list[np.ndarray]:
    """The columns of each question. Beside a rating stands its confidence, and beside many labels that of none."""
    widths = [question.encode([]).shape[1] + (not isinstance(question, Choice)) for question in questions]
    return np.split(table, np.cumsum(widths)[:-1], axis=1)


def logit(probabilities: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(probabilities, _LEAST, 1 - _LEAST))


def to_scores(questions: Sequence[Question], outputs: np.ndarray) -> np.ndarray:
    return np.hstack(list(map(_scores, questions, split(questions, outputs))))


def _scores(question: Question, outputs: np.ndarray) -> np.ndarray:
    if isinstance(question, Choice):
        logs = np.log(np.maximum(outputs, _LEAST))
        return logs - logs.mean(axis=1, keepdims=True)
    if isinstance(question, Rating):
        return np.column_stack([(outputs[:, 0] - question.middle) / question.span, logit(outputs[:, 1])])
    return logit(outputs)


@dataclass(frozen=True)
class Scale:
    """From a student's scores for one question to outputs. `variance` is what it adds to a rating's error."""

    calibration: Calibration = field(default_factory=Calibration)
    variance: float = 0.0

    @classmethod
    def fit(cls, question: Question, scores: np.ndarray, wanted: np.ndarray) -> Self:
        """On held-out scores. The teacher's probabilities stand in for the truth, so a student is as honest as it."""
        if isinstance(question, Rating):
            errors = cls().outputs(question, scores)[:, 0] - wanted[:, 0]
            return cls(variance=float(np.mean((errors / question.span) ** 2)))
        return cls(Calibration.imitating(question, scores, wanted))

    def outputs(self, question: Question, scores: np.ndarray) -> np.ndarray:
        if not isinstance(question, Rating):
            return self.calibration.probabilities(question, scores)
        # The teacher's chance of being close implies the spread of a normal error, which the student's own widens.
        spread = question.tolerance / special.ndtri((1 + special.expit(scores[:, 1].clip(-12, 12))) / 2)
        close = 2 * special.ndtr(question.tolerance / np.sqrt(spread**2 + self.variance)) - 1
        values = np.clip(question.middle + question.span * scores[:, 0], question.low, question.high)
        return np.column_stack([values, close])
