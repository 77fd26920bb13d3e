"""Strategies that need only the model's probabilities."""

from abc import abstractmethod

import numpy as np
from scipy import special

from tutelage.strategies.base import LABELS, PerQuestion, decisions
from tutelage.strategies.candidates import Belief, Candidates


class Uncertainty(PerQuestion):
    """A text is as uncertain as its most uncertain decision."""

    kinds = LABELS

    @abstractmethod
    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        """The uncertainty of each distribution along the last axis; never negative."""

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        return self.measure(decisions(belief.kind, belief.predictions)).max(axis=1)


def entropy(probabilities: np.ndarray) -> np.ndarray:
    return special.entr(probabilities).sum(axis=-1)


class Entropy(Uncertainty):
    """Prediction entropy."""

    name = "entropy"

    def measure(self, probabilities: np.ndarray) -> np.ndarray:
        return entropy(probabilities)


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


class LabelUncertainty(PerQuestion):
    """The entropy of each label's yes or no, averaged over the labels."""

    name = "label-uncertainty"
    kinds = ("multi",)

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        return entropy(decisions(belief.kind, belief.predictions)).mean(axis=1)


class LabelCardinality(PerQuestion):
    """How far the number of labels above one half is from the mean number in the answers (Li and Guo 2013)."""

    name = "label-cardinality"
    kinds = ("multi",)

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        _, answers = belief.answered()
        return np.abs((belief.predictions > 0.5).sum(axis=1) - answers.sum() / max(1, len(answers)))
