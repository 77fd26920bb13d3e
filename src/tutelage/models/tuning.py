"""The costly part of fitting a head: choosing its ridge settings, its prior and its calibration from the answers."""

from dataclasses import dataclass

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.priors import Reference, name_strength
from tutelage.models.ridge import LinearMap, Problem, Ridge
from tutelage.questions import Answer, Question

_EVIDENCE_SAMPLE = 800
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


class Tuner:
    """It changes nothing that it is given, so it can run in another thread."""

    def __init__(self, question: Question, reference: Reference) -> None:
        self.names = reference.names(question)
        self._question, self._reference = question, reference

    def tune(self, answers: dict[int, Answer], features: Features) -> Tuning:
        targets = self._question.encode(list(answers.values()))
        shuffled = np.random.default_rng(0).permutation(len(targets))
        ridge, gram = _choose_ridge(features, targets, np.sort(shuffled[:_EVIDENCE_SAMPLE]))
        problem = Problem(ridge, features, targets, gram)
        priors = self._priors(problem)
        if len(targets) == 1:
            return Tuning(answers, ridge, gram, priors[0], Calibration())
        held_out, scores = self._cross_validate(problem, shuffled)
        best = int(((scores - targets[held_out]) ** 2).sum(axis=(1, 2)).argmin())
        pool_scores = scores[best]  # Without a Gram matrix a fit is slow, and so many answers need no correction.
        if gram is not None:
            # A model is surer of its training texts, so those in the sample count with their held-out scores.
            labelled, sample = np.array(list(answers))[held_out], self._reference.positions
            fresh = problem.fit(priors[best])(self._reference.features)[~np.isin(sample, list(answers))]
            pool_scores = np.concatenate([fresh, scores[best][np.isin(labelled, sample)]])
        calibration = Calibration.fit(self._question, scores[best], targets[held_out], pool_scores)
        return Tuning(answers, ridge, gram, priors[best], calibration)

    def _cross_validate(self, whole: Problem, shuffled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows, and under each prior their scores from a prior and a fit that they played no part in."""
        folds, scores = [], []
        for fold in np.array_split(shuffled, min(_FOLDS, len(shuffled))):
            problem, held_out = whole.subset(np.setdiff1d(shuffled, fold)), whole.features[fold]
            folds.append(fold)
            scores.append([problem.fit(prior)(held_out) for prior in self._priors(problem)])
            if sum(map(len, folds)) >= _ENOUGH_HELD_OUT:
                break
        return np.concatenate(folds), np.concatenate(scores, axis=1)

    def _priors(self, problem: Problem) -> list[LinearMap]:
        """The prior from the labels' names, and a self-trained one while the unlabelled sample has more to tell."""
        level = problem.targets.mean()
        base = LinearMap({}, np.full(problem.targets.shape[1], level))
        if problem.gram is None:  # Thousands of answers outweigh any prior.
            return [base]
        if self.names:
            strength = name_strength(problem.solve, self.names(problem.features), problem.targets - level)
            base += self.names.scaled(strength)
        if not self._reference.has_encoder:
            return [base]
        outputs = Calibration().outputs(self._question, problem.fit(base)(self._reference.features))
        pupil = self._reference.imitate(self._question.encode(self._question.decode(outputs)))
        return [base, pupil.scaled(_SELF_TRAINING) + base.scaled(1 - _SELF_TRAINING)]


def _choose_ridge(features: Features, targets: np.ndarray, rows: np.ndarray) -> tuple[Ridge, np.ndarray | None]:
    sample = features[rows]
    grams = {name: sample.gram(sample, {name: 1.0}) for name in features.groups}
    ridge = Ridge.from_evidence(grams, targets[rows] - targets.mean())
    if len(rows) < len(targets):
        return ridge, ridge.gram(features)
    return ridge, np.sum([np.float32(ridge.weights[name]) * grams[name] for name in grams], axis=0)
