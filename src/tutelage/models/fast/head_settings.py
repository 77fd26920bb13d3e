"""The costly part of fitting a head: choosing its ridge settings, its prior and its calibration from the answers."""

from dataclasses import dataclass

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.fast.priors import Reference, name_strength
from tutelage.models.fast.ridge import EVIDENCE_SAMPLE, INTERCEPT, Adjustment, LinearMap, Problem, Ridge, Solver
from tutelage.models.score import Score
from tutelage.questions import Answer, Question

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_SELF_TRAINING = 0.8


@dataclass(frozen=True)
class Tuning:
    answers: dict[int, Answer]
    ridge: Ridge
    gram: np.ndarray | None  # Of those answers' texts, under that ridge.
    prior: LinearMap
    calibration: Calibration
    score: Score | None = None


class Tuner:
    """It changes nothing that it is given, so it can run in another thread."""

    def __init__(self, question: Question, reference: Reference, adjustment: Adjustment) -> None:
        self.names = reference.names(question)
        self._question, self._reference, self._adjustment = question, reference, adjustment

    def tune(self, answers: dict[int, Answer], features: Features) -> Tuning:
        targets = self._question.encode(list(answers.values()))
        shuffled = np.random.default_rng(0).permutation(len(targets))
        ridge, gram = _choose_ridge(features, targets, np.sort(shuffled[:EVIDENCE_SAMPLE]), self._adjustment)
        problem = Problem(ridge, features, targets, gram)
        if gram is None:
            return Tuning(answers, ridge, gram, *self._without_a_prior(problem, shuffled, answers))
        priors = _Priors(self._question, self._reference, self.names, problem, list(answers))
        if len(targets) == 1:
            return Tuning(answers, ridge, gram, priors.linear_map(self_trained=False), Calibration())
        folds = _folds(shuffled)
        held_out, scores = np.concatenate(folds), np.concatenate([priors.held_out(fold) for fold in folds], axis=1)
        best = int(((scores - targets[held_out]) ** 2).sum(axis=(1, 2)).argmin())
        prior = priors.linear_map(self_trained=bool(best))
        # A model is surer of its training texts, so those in the sample count with their held-out scores.
        labelled, sample = np.array(list(answers))[held_out], self._reference.positions
        fresh = priors.fitted_on_sample(prior)[~np.isin(sample, list(answers))]
        pool_scores = np.concatenate([fresh, scores[best][np.isin(labelled, sample)]])
        calibration = Calibration.fit(self._question, scores[best], targets[held_out], pool_scores)
        return Tuning(
            answers, ridge, gram, prior, calibration, self._score(calibration, scores[best], answers, held_out)
        )

    def _score(
        self, calibration: Calibration, scores: np.ndarray, answers: dict[int, Answer], rows: np.ndarray
    ) -> Score:
        given = list(answers.values())
        outputs = calibration.outputs(self._question, scores)
        return Score.of(self._question, [given[row] for row in rows], outputs, "cross-validation")

    def _without_a_prior(
        self, problem: Problem, shuffled: np.ndarray, answers: dict[int, Answer]
    ) -> tuple[LinearMap, Calibration, Score]:
        """Thousands of answers outweigh any prior, and need no correction for how they were chosen."""
        level, folds = LinearMap({}, np.full(problem.targets.shape[1], problem.targets.mean())), _folds(shuffled)
        fits = (problem.subset(np.setdiff1d(shuffled, fold)).fit(level)(problem.features[fold]) for fold in folds)
        scores, held_out = np.concatenate(list(fits)), np.concatenate(folds)
        calibration = Calibration.fit(self._question, scores, problem.targets[held_out], scores)
        return level, calibration, self._score(calibration, scores, answers, held_out)


class _Priors:
    """The prior from the labels' names and, with an encoder, a self-trained one.

    They are tried on inner products alone: coefficients per feature cost far more, and only the winner needs them.
    """

    def __init__(
        self, question: Question, reference: Reference, names: LinearMap | None, problem: Problem, positions: list[int]
    ) -> None:
        assert problem.gram is not None
        self._question, self._reference, self._names, self._problem = question, reference, names, problem
        self._gram, self._all = problem.gram, np.arange(len(positions))
        self._likeness, self._sample_likeness = (
            names(own) if names else np.zeros((len(own), problem.targets.shape[1]))
            for own in (problem.features, reference.features)
        )
        if reference.has_encoder:
            products = reference.products(positions, problem.features)
            self._to_sample = problem.ridge.weighted(products) + np.float32(INTERCEPT)
            self._pupil_to_sample = reference.pupil.weighted(products) + np.float32(INTERCEPT)

    def held_out(self, fold: np.ndarray) -> list[np.ndarray]:
        """Under each prior, the scores of some rows from a prior and a fit that they played no part in."""
        rows, targets = np.setdiff1d(self._all, fold), self._problem.targets
        solve = self._problem.ridge.exact_solver(self._gram[np.ix_(rows, rows)])
        level, strength = self._base(rows, solve)
        priors = [level + strength * self._likeness]
        if self._reference.has_encoder:
            duals, centre = self._pupil(rows, solve, level, strength)
            priors.append(_SELF_TRAINING * (self._pupil_to_sample @ duals + centre) + (1 - _SELF_TRAINING) * priors[0])
        kernel = self._gram[np.ix_(fold, rows)] + np.float32(INTERCEPT)
        return [prior[fold] + kernel @ solve(targets[rows] - prior[rows]) for prior in priors]

    def linear_map(self, *, self_trained: bool) -> LinearMap:
        level, strength = self._base(self._all, self._problem.solve)
        base = LinearMap({}, np.full(self._problem.targets.shape[1], level))
        if self._names:
            base += self._names.scaled(strength)
        if not self_trained:
            return base
        duals, centre = self._pupil(self._all, self._problem.solve, level, strength)
        pupil = self._reference.pupil.expand(self._reference.features, duals) + LinearMap({}, centre)
        return pupil.scaled(_SELF_TRAINING) + base.scaled(1 - _SELF_TRAINING)

    def fitted_on_sample(self, prior: LinearMap) -> np.ndarray:
        problem, sample = self._problem, self._reference.features
        if not self._reference.has_encoder:
            return problem.fit(prior)(sample)
        return prior(sample) + self._to_sample.T @ problem.solve(problem.targets - prior(problem.features))

    def _base(self, rows: np.ndarray, solve: Solver) -> tuple[float, float]:
        targets = self._problem.targets[rows]
        level = float(targets.mean())
        return level, name_strength(solve, self._likeness[rows], targets - level) if self._names else 0.0

    def _pupil(self, rows: np.ndarray, solve: Solver, level: float, strength: float) -> tuple[np.ndarray, np.ndarray]:
        duals = solve(self._problem.targets[rows] - level - strength * self._likeness[rows])
        scores = level + strength * self._sample_likeness + self._to_sample[rows].T @ duals
        guesses = self._question.decode(Calibration().outputs(self._question, scores))
        return self._reference.imitate(self._question.encode(guesses))


def _folds(shuffled: np.ndarray) -> list[np.ndarray]:
    folds = np.array_split(shuffled, min(_FOLDS, len(shuffled)))
    return folds[: -(-_ENOUGH_HELD_OUT // len(folds[0]))]


def _choose_ridge(
    features: Features, targets: np.ndarray, rows: np.ndarray, by: Adjustment
) -> tuple[Ridge, np.ndarray | None]:
    sample = features[rows]
    grams = {name: sample.gram(sample, {name: 1.0}) for name in features.groups}
    ridge = Ridge.from_evidence(grams, targets[rows] - targets.mean()).adjusted(by)
    if len(rows) < len(targets):
        return ridge, ridge.gram(features)
    return ridge, ridge.weighted(grams)
