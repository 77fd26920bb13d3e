"""Guesses as part of a head's prior: a guess counts for the answer that it names, as far as the answers bear that out.

Their feature groups alone would have to learn label by label what each guess means.
"""

from collections.abc import Sequence

import numpy as np

from tutelage.features.guesses import GuessSource
from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.fast.ridge import LinearMap, Ridge, Solver
from tutelage.questions import Question

_USUAL_TRUST, _TRUST_SPREAD = 0.5, 0.25
_ODDS_OF_USE, _ODDS_OF_MIX_UP = 2.5, 0.05  # Against guesses that say nothing, before any answer.
_FIRST_ODDS = 3
_NAMES_BESIDE_GUESSES = 0.25  # Of what they count alone, before any answer.
FEWEST_JUDGING, _MOST_JUDGING = 10, 800  # Answers.


class GuessPrior:
    """`trust` has a number for each guesser: how much of its guess is in the scores."""

    def __init__(self, question: Question, sources: Sequence[GuessSource]) -> None:
        self._question, self.sources, self._outputs = question, sources, question.encode([]).shape[1]
        pick = np.eye(2 * self._outputs + 1, self._outputs, dtype=np.float32) if sources else np.zeros(0)
        self._maps = [LinearMap({each.name: each.length * pick}, each.mean - each.mean.mean()) for each in sources]

    def each(self, features: Features) -> np.ndarray:
        """By text, output and guesser."""
        scores = [linear(features) for linear in self._maps]
        return np.stack(scores, axis=2) if scores else np.zeros((len(features), self._outputs, 0))

    def scores(self, trust: np.ndarray) -> LinearMap:
        scaled = (linear.scaled(share) for linear, share in zip(self._maps, trust.tolist(), strict=True))
        return sum(scaled, LinearMap({}, np.zeros(self._outputs)))

    def before_answers(self, names: LinearMap) -> LinearMap:
        if not self.sources:
            return names
        # A rating is the guess itself. For labels, the guess as a whole gets the same odds however many there are.
        gap = np.log(_FIRST_ODDS * self._outputs) / Calibration().slope
        trust = np.full(len(self.sources), {"choice": gap, "multi": 2 * gap, "rating": 1}[self._question.kind])
        level = np.full(self._outputs, trust @ [source.mean.mean() for source in self.sources])
        guessed = (self.scores(trust) + LinearMap({}, level)).scaled(1 / len(self.sources))
        return guessed + names.scaled(_NAMES_BESIDE_GUESSES)

    def useful(self, of_texts: Ridge, features: Features, targets: np.ndarray) -> "GuessPrior":
        """Without the guessers that more likely than not add nothing to the texts. Even a small weight would cost."""
        if not self.sources or len(targets) < FEWEST_JUDGING:
            return self
        rows = np.random.default_rng(0).permutation(len(targets))[:_MOST_JUDGING]
        sample = features[rows]
        solve = of_texts.exact_solver(sample.gram(sample, of_texts.weights))
        evidence, precision = self._fit(solve, self.each(sample), targets[rows] - targets.mean())
        for_use, for_mix_up = (_log_bayes_factor(sign * evidence, np.diag(precision)) for sign in (1, -1))
        odds = np.logaddexp(for_use + np.log(_ODDS_OF_USE), for_mix_up + np.log(_ODDS_OF_MIX_UP))
        return GuessPrior(self._question, [source for source, log in zip(self.sources, odds, strict=True) if log > 0])

    def trust(self, solve: Solver, guessed: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Generalised least squares, drawn towards the usual trust. `guessed` is what `each` gives."""
        if not (guessers := len(self.sources)):
            return np.zeros(0)
        evidence, precision = self._fit(solve, guessed, targets)
        pull = 1 / _TRUST_SPREAD**2
        return np.linalg.solve(precision + pull * np.eye(guessers), evidence + pull * _USUAL_TRUST / guessers).clip(0)

    def _fit(self, solve: Solver, guessed: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood of a trust t is t·evidence - t·precision·t / 2."""
        # Knowing how common each label is shows nothing: shuffled guesses know that too.
        guessed = guessed - np.column_stack([linear.intercept for linear in self._maps])
        weighted = solve(guessed.reshape(len(targets), -1)).reshape(guessed.shape)
        # The scale of the errors, as if the guesses explained nothing. A few answers may be alike by chance.
        unexplained = (solve(targets) * targets).sum() + 2 * self.sources[0].length ** 2
        variance = unexplained / (len(targets) + 2) / np.clip(self._outputs - 1, 1, None)
        evidence, precision = np.einsum("tog,to->g", weighted, targets), np.einsum("tog,toh->gh", weighted, guessed)
        return evidence / variance, precision / variance


def _log_bayes_factor(evidence: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """For a trust that is normal around the usual one, against none."""
    pull = 1 / _TRUST_SPREAD**2
    fit = (evidence + pull * _USUAL_TRUST) ** 2 / (precision + pull) - pull * _USUAL_TRUST**2
    return (fit - np.log1p(precision / pull)) / 2
