"""What a head can believe beyond its answers: the labels' names, and the shape of the unlabelled texts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutelage.features.blocks import inner
from tutelage.features.groups import UPPER
from tutelage.features.pool import Pool
from tutelage.features.space import Features, FeatureSpace
from tutelage.models.fast.likeness import likeness
from tutelage.models.fast.ridge import LinearMap, Ridge, Solver
from tutelage.questions import Question

_SMOOTHER_NOISE, _NOISE_WITH_LANDMARKS = 3.0, 1.0


@dataclass(frozen=True)
class Smoother:
    """A ridge regression on the reference sample."""

    ridge: Ridge
    solve: Solver

    def imitate(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A smooth fit that gives the sample these targets: a coefficient per text, and a constant.

        Fitted to a head's own guesses, it keeps what agrees with the way that the pool clusters and drops the rest.
        """
        centre = targets.mean(axis=0)
        return self.solve(targets - centre), centre


class ReferenceSample:
    """A fair sample of the pool, shared by the heads of all questions."""

    def __init__(self, pool: Pool) -> None:
        self.space, self.positions = pool.space, pool.reference
        self.features = pool.features(self.positions)
        self.has_encoder = UPPER in self.features.groups
        self._products: dict[tuple[int, bool], np.ndarray] = {}
        self._smoothers: dict[bool, Smoother] = {}  # By whether it has landmarks.

    def space_for(self, *questions: Question) -> FeatureSpace:
        """The groups that these questions' heads may use."""
        return (
            self.space
            if any(question.is_choice_among_many for question in questions)
            else self.space.without_landmarks()
        )

    def names(self, question: Question) -> LinearMap | None:
        """Scores each text by its likeness to each label."""
        return likeness(question, self.space_for(question), self.features)

    def products(self, positions: list[int], features: Features) -> dict[str, np.ndarray]:
        """By group, labelled texts' inner products with the sample. Each text's are computed once."""
        # A text that is encoded after it was answered counts as a new one.
        keys, known = list(zip(positions, features.groups[UPPER].any(axis=1).tolist(), strict=True)), self._products
        if new := [row for row, key in enumerate(keys) if key not in known]:
            fresh = features[new]
            rows = np.stack([inner(fresh.groups[name], block) for name, block in self.features.groups.items()], axis=1)
            known.update(zip((keys[row] for row in new), rows, strict=True))
        return {name: np.array([known[key][index] for key in keys]) for index, name in enumerate(self.features.groups)}

    @cached_property
    def centre(self) -> Features:
        """The mean of the sample, as if it were a text."""
        means = {name: block.mean(axis=0)[None] for name, block in self.features.groups.items()}
        return replace(self.features[:1], groups=means)

    def smoother(self, question: Question) -> Smoother:
        """It leaves out the n-grams, with which it could follow any guess."""
        space = self.space_for(question)
        if (landmarks := space.has_landmarks) not in self._smoothers:
            ridge = Ridge.usual(space.dense, _NOISE_WITH_LANDMARKS if landmarks else _SMOOTHER_NOISE)
            self._smoothers[landmarks] = Smoother(
                ridge, ridge.exact_solver(self.features.gram(self.features, ridge.weights))
            )
        return self._smoothers[landmarks]


def name_strength(solve: Solver, likeness: np.ndarray, targets: np.ndarray) -> float:
    """How much of the likeness to names belongs in the scores: generalised least squares, drawn towards a little."""
    spread = max(float(targets.std()), 0.05)
    expected, error_variance = 0.25 * spread, 0.4 * spread**2
    weighted = solve(likeness)
    evidence = (weighted * targets).sum() / error_variance + 1 / expected
    precision = (weighted * likeness).sum() / error_variance + 1 / expected**2
    return max(0.0, float(evidence / precision))
