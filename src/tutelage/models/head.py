"""The fast model's head for one question, of any kind."""

from dataclasses import dataclass

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.priors import Reference, name_strength
from tutelage.models.ridge import EXACT_UP_TO, LinearMap, Ridge, Solver
from tutelage.questions import Answer, Question

_RETUNE_SHARE = 0.05
_EVIDENCE_SAMPLE = 800
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_SELF_TRAINING = 0.8
_NAMES_ALONE = 0.08


@dataclass(frozen=True)
class Head:
    question: Question
    scores: LinearMap
    calibration: Calibration
    answers: int

    def outputs(self, features: Features) -> np.ndarray:
        return self.calibration.outputs(self.question, self.scores(features))


@dataclass(frozen=True)
class _Problem:
    """Labelled texts, ready to be fitted under any prior."""

    ridge: Ridge
    features: Features
    targets: np.ndarray
    solve: Solver

    def fit(self, prior: LinearMap) -> LinearMap:
        return prior + self.ridge.expand(self.features, self.solve(self.targets - prior(self.features)))


class HeadTrainer:
    """Fits a head again and again as answers arrive.

    A fit solves one ridge regression for what a prior leaves unexplained, in milliseconds. The prior, the ridge's
    settings and the calibration cost more, and are tuned only once the answers have grown by a twentieth.
    """

    def __init__(self, question: Question, reference: Reference) -> None:
        self.question = question
        self.names = reference.names(question)
        self.ridge = Ridge.usual(list(reference.features.groups))
        self._reference = reference
        self._zero = LinearMap({}, np.zeros(question.encode([]).shape[1]))
        self._prior, self._calibration = self._zero, Calibration()
        self._tuned_on: dict[int, Answer] = {}
        self._gram: np.ndarray | None = None
        self._gram_ids: list[int] = []

    def fit(self, answers: dict[int, Answer], features: Features) -> Head:
        """`answers` are by text, in the order of the rows of `features`."""
        if not answers:
            guess = self.names.scaled(_NAMES_ALONE) if self.names else self._zero
            return Head(self.question, guess, Calibration(), 0)
        targets = self.question.encode(list(answers.values()))
        # The prior has absorbed the answers that it was tuned on, so one that is taken back must leave it too.
        withdrawn = any(answers.get(id_) != answer for id_, answer in self._tuned_on.items())
        if withdrawn or len(answers) - len(self._tuned_on) >= _RETUNE_SHARE * len(self._tuned_on):
            scores = self._tune(features, targets)
            self._tuned_on = dict(answers)
        else:
            self._extend_gram(list(answers), features)
            scores = self._problem(features, targets, self._gram).fit(self._prior)
        self._gram_ids = list(answers)
        return Head(self.question, scores, self._calibration, len(answers))

    def forget_features(self) -> None:
        self._gram = None

    def _problem(self, features: Features, targets: np.ndarray, gram: np.ndarray | None) -> _Problem:
        return _Problem(self.ridge, features, targets, self.ridge.solver(features, gram))

    def _extend_gram(self, ids: list[int], features: Features) -> None:
        known = len(self._gram_ids)
        if self._gram is None or ids[:known] != self._gram_ids or len(ids) > EXACT_UP_TO:
            self._gram = self._whole_gram(features)
        else:
            new = features.gram(features[known:], self.ridge.weights)
            self._gram = np.block([[self._gram, new[:known]], [new.T]])

    def _whole_gram(self, features: Features) -> np.ndarray | None:
        return features.gram(features, self.ridge.weights) if len(features) <= EXACT_UP_TO else None

    def _tune(self, features: Features, targets: np.ndarray) -> LinearMap:
        shuffled = np.random.default_rng(0).permutation(len(targets))
        rows = np.sort(shuffled[:_EVIDENCE_SAMPLE])
        sample = features[rows]
        grams = {name: sample.gram(sample, {name: 1.0}) for name in features.groups}
        self.ridge = Ridge.from_evidence(grams, targets[rows] - targets.mean())
        if len(rows) == len(targets):
            self._gram = np.sum([np.float32(self.ridge.weights[name]) * grams[name] for name in grams], axis=0)
        else:
            self._gram = self._whole_gram(features)

        problem = self._problem(features, targets, self._gram)
        priors = self._priors(problem)
        if len(targets) == 1:
            self._prior, self._calibration = priors[0], Calibration()
            return problem.fit(self._prior)
        held_out, scores = self._cross_validate(problem, shuffled)
        best = int(((scores - targets[held_out]) ** 2).sum(axis=(1, 2)).argmin())
        self._prior = priors[best]
        fitted = problem.fit(self._prior)
        pool_scores = fitted(self._reference.features)
        self._calibration = Calibration.fit(self.question, scores[best], targets[held_out], pool_scores)
        return fitted

    def _cross_validate(self, whole: _Problem, shuffled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows, and under each prior their scores from a prior and a fit that they played no part in."""
        folds, scores = [], []
        for fold in np.array_split(shuffled, min(_FOLDS, len(shuffled))):
            rest = np.setdiff1d(shuffled, fold)
            gram = None if self._gram is None else self._gram[np.ix_(rest, rest)]
            problem, held_out = self._problem(whole.features[rest], whole.targets[rest], gram), whole.features[fold]
            folds.append(fold)
            scores.append([problem.fit(prior)(held_out) for prior in self._priors(problem)])
            if sum(map(len, folds)) >= _ENOUGH_HELD_OUT:
                break
        return np.concatenate(folds), np.concatenate(scores, axis=1)

    def _priors(self, problem: _Problem) -> list[LinearMap]:
        """The prior from the labels' names, and a self-trained one while the unlabelled sample has more to tell."""
        level = problem.targets.mean()
        base = LinearMap({}, self._zero.intercept + level)
        if self.names:
            strength = name_strength(problem.solve, self.names(problem.features), problem.targets - level)
            base += self.names.scaled(strength)
        if not self._reference.has_encoder or self._gram is None:
            return [base]
        outputs = Calibration().outputs(self.question, problem.fit(base)(self._reference.features))
        pupil = self._reference.imitate(self.question.encode(self.question.decode(outputs)))
        return [base, pupil.scaled(_SELF_TRAINING) + base.scaled(1 - _SELF_TRAINING)]
