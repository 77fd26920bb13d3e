"""The classic uncertainty strategies."""

from abc import abstractmethod

import numpy as np
from scipy import special

from tutelage.errors import InputError
from tutelage.questions import LabelQuestion, Multi, Question
from tutelage.strategies.base import Candidates, Strategy


class Uncertainty(Strategy):
    """A text is as uncertain as its most uncertain open decision: a choice, or yes or no to one of several labels."""

    @abstractmethod
    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        """The uncertainty of each distribution along the last axis; never negative."""

    def check(self, questions: list[Question]) -> None:
        if not any(isinstance(question, LabelQuestion) for question in questions):
            raise InputError(f"The strategy {self.name} needs labels, and cannot serve ratings. Use auto or random.")

    def score(self, candidates: Candidates) -> np.ndarray:
        scores = np.zeros(len(candidates.features))
        for belief in candidates.beliefs:
            if isinstance(belief.question, Multi):
                yes = belief.question.probabilities(belief.outputs)
                uncertainty = self.measure(np.stack([yes, 1 - yes], axis=-1)).max(axis=1)
            elif isinstance(belief.question, LabelQuestion):
                uncertainty = self.measure(belief.outputs)
            else:
                continue
            scores = np.maximum(scores, uncertainty * belief.open)
        return scores


class Entropy(Uncertainty):
    """Prediction entropy."""

    name = "entropy"

    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        return special.entr(probabilities).sum(axis=-1)


class BreakingTies(Uncertainty):
    """One minus the gap between the two likeliest labels."""

    name = "breaking-ties"

    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        top = np.partition(probabilities, -2, axis=-1)
        return 1 - (top[..., -1] - top[..., -2])


class LeastConfidence(Uncertainty):
    """One minus the probability of the likeliest label."""

    name = "least-confidence"

    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        return 1 - probabilities.max(axis=-1)
