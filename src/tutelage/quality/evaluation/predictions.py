"""A model's answers to one question, beside the true ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tutelage.questions import Choice, Question


@dataclass(frozen=True)
class Predictions:
    question: Question  # It admits every answer on either side.
    truth: list[Any]
    predicted: list[Any]
    confidence: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def subset(self, rows: np.ndarray) -> "Predictions":
        truth, predicted = ([answers[row] for row in rows] for answers in (self.truth, self.predicted))
        return Predictions(self.question, truth, predicted, self.confidence[rows])

    @cached_property
    def residuals(self) -> np.ndarray:
        """For a rating: positive where the prediction is too high."""
        return np.subtract(self.predicted, self.truth, dtype=float)

    @cached_property
    def right(self) -> np.ndarray:
        return self.question.right(self.truth, self.predicted)

    @cached_property
    def positive(self) -> str | None:
        """Of two labels, the one that a false positive wrongly gives: yes, or else the rarer."""
        if not isinstance(self.question, Choice) or len(pair := self.question.labels[: self.question.own_labels]) != 2:
            return None
        return self.question.yes or min(reversed(pair), key=self.truth.count)
