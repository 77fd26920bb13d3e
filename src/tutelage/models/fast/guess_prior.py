"""Guesses as part of a head's prior: a guess counts for the answer that it names, as far as the answers bear that out.

Their feature groups alone would have to learn label by label what each guess means.
"""

from collections.abc import Sequence

import numpy as np

from tutelage.features.guesses import GuessSource
from tutelage.features.space import Features
from tutelage.models.fast.ridge import LinearMap, Solver
from tutelage.questions import Question

_USUAL_TRUST, _TRUST_SPREAD = 0.5, 0.25


class GuessPrior:
    """`trust` has a number for each guesser: how much of its guess's distance from its mean guess is in the scores."""

    def __init__(self, question: Question, sources: Sequence[GuessSource]) -> None:
        self._sources, self._outputs = sources, question.encode([]).shape[1]
        pick = np.eye(2 * self._outputs, self._outputs, dtype=np.float32) if sources else np.zeros(0)
        self._maps = [LinearMap({each.group.name: each.length * pick}, np.zeros(self._outputs)) for each in sources]

    def each(self, features: Features) -> np.ndarray:
        """By text, output and guesser."""
        scores = [linear(features) for linear in self._maps]
        return np.stack(scores, axis=2) if scores else np.zeros((len(features), self._outputs, 0))

    def scores(self, trust: np.ndarray) -> LinearMap:
        scaled = (linear.scaled(share) for linear, share in zip(self._maps, trust.tolist(), strict=True))
        return sum(scaled, LinearMap({}, np.zeros(self._outputs)))

    def before_answers(self, names: LinearMap) -> LinearMap:
        if not self._sources:
            return names
        trust = np.full(len(self._sources), _USUAL_TRUST / len(self._sources))
        mean = trust @ np.array([source.mean for source in self._sources])
        return self.scores(trust) + LinearMap({}, mean) + names.scaled(0.25)

    def trust(self, solve: Solver, guessed: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if not (guessers := len(self._sources)):
            return np.zeros(0)
        error_variance = 0.4 * max(float(targets.std()), 0.05) ** 2 * min(self._outputs, 2)
        weighted = solve(guessed.reshape(len(targets), -1)).reshape(guessed.shape)
        evidence = (
            np.einsum("tog,to->g", weighted, targets) / error_variance + _USUAL_TRUST / guessers / _TRUST_SPREAD**2
        )
        precision = np.einsum("tog,toh->gh", weighted, guessed) / error_variance + np.eye(guessers) / _TRUST_SPREAD**2
        return np.maximum(np.linalg.solve(precision, evidence), 0)
