"""What a head can believe beyond its answers: the labels' names, and the shape of the unlabelled texts."""

import re
from functools import cached_property

import numpy as np

from tutelage.features.pool import Pool
from tutelage.features.space import CHARACTERS, LOWER, MIDDLE, UPPER
from tutelage.models.ridge import LinearMap, Ridge, Solver
from tutelage.questions import Choice, LabelQuestion, Question

_PUPIL_NOISE = 3.0


def name_texts(question: Question) -> list[str]:
    """The labels as phrases: `late_delivery` and `lateDelivery` read "late delivery"."""
    labels = question.labels if isinstance(question, LabelQuestion) else ()
    return [re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", label).strip() or label for label in labels]


class Reference:
    """A fair sample of the pool, shared by the heads of all questions."""

    def __init__(self, pool: Pool) -> None:
        self.featuriser, self.positions = pool.featuriser, pool.reference
        self.features = pool.features(self.positions)
        self.has_encoder = UPPER in self.features.groups

    def names(self, question: Question) -> LinearMap | None:
        """Scores each text by its likeness to each label's name, with mean 0 and deviation 1 over the sample."""
        names = name_texts(question)
        if not any(letter.isalpha() for name in names for letter in name):
            return None
        group = UPPER if self.has_encoder else CHARACTERS
        block = self.featuriser(names).groups[group]
        directions = (block if self.has_encoder else block.toarray()).T
        if len(names) > 1 and (self.has_encoder or isinstance(question, Choice)):
            # What all names share is only that they are short phrases.
            directions = directions - directions.mean(axis=1, keepdims=True)
        scores = self.features.groups[group] @ directions
        if scores.std() < 1e-6:
            return None
        return LinearMap({group: np.ascontiguousarray(directions)}, -scores.mean(axis=0)).scaled(1 / scores.std())

    def imitate(self, targets: np.ndarray) -> LinearMap:
        """A smooth map that gives the sample these targets.

        Fitted to a head's own guesses, it keeps what agrees with the way that the pool clusters and drops the rest.
        """
        centre = targets.mean(axis=0)
        return self._pupil.expand(self.features, self._solve(targets - centre)) + LinearMap({}, centre)

    @cached_property
    def _pupil(self) -> Ridge:
        return Ridge.usual([LOWER, MIDDLE, UPPER], _PUPIL_NOISE)

    @cached_property
    def _solve(self) -> Solver:
        return self._pupil.solver(self.features, self.features.gram(self.features, self._pupil.weights))


def name_strength(solve: Solver, likeness: np.ndarray, targets: np.ndarray) -> float:
    """How much of the likeness to names belongs in the scores: generalised least squares, drawn towards a little."""
    spread = max(float(targets.std()), 0.05)
    expected, error_variance = 0.25 * spread, 0.4 * spread**2
    weighted = solve(likeness)
    evidence = (weighted * targets).sum() / error_variance + 1 / expected
    precision = (weighted * likeness).sum() / error_variance + 1 / expected**2
    return max(0.0, float(evidence / precision))
