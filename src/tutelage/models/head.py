"""The fast model's head for one question, of any kind."""

from collections.abc import Sequence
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
import os

_OPT = os.environ.get("OPT", "")


@dataclass(frozen=True)
class Head:
    question: Question
    scores: LinearMap
    calibration: Calibration
    answers: int

    def outputs(self, features: Features) -> np.ndarray:
        return self.calibration.outputs(self.question, self.scores(features))


class HeadTrainer:
    """Fits a head again and again as answers arrive.

    A fit solves one ridge regression for what a prior leaves unexplained, in milliseconds. The prior, the ridge's
    settings and the calibration cost more, and are tuned only when a twentieth of the answers has changed.
    """

    def __init__(self, question: Question, reference: Reference) -> None:
        self.question = question
        self.names = reference.names(question)
        self.ridge = Ridge.usual(list(reference.features.groups))
        self._reference = reference
        self._zero = LinearMap({}, np.zeros(question.encode([]).shape[1]))
        self._prior, self._calibration = self._zero, Calibration()
        self._tuned_on: dict[int, Answer] = {}
        self._ids: list[int] = []
        self._gram: np.ndarray | None = None

    def fit(self, answers: dict[int, Answer], features: Features) -> Head:
        """`answers` are by text id, in the order of the rows of `features`."""
        if not answers:
            guess = self.names.scaled(_NAMES_ALONE) if self.names else self._zero
            return Head(self.question, guess, Calibration(), 0)
        targets = self.question.encode(list(answers.values()))
        # The prior has absorbed the answers that it was tuned on, so one that is taken back must leave it too.
        withdrawn = any(answers.get(id_) != answer for id_, answer in self._tuned_on.items())
        if withdrawn or len(answers) - len(self._tuned_on) >= _RETUNE_SHARE * len(self._tuned_on):
            self._tune(features, targets)
            self._tuned_on = dict(answers)
        else:
            self._extend_gram(list(answers), features)
        self._ids = list(answers)
        duals = self.ridge.solver(features, self._gram)(targets - self._prior(features))
        return Head(self.question, self._prior + self.ridge.expand(features, duals), self._calibration, len(answers))

    def forget_features(self) -> None:
        self._gram = None

    def _extend_gram(self, ids: Sequence[int], features: Features) -> None:
        known = len(self._ids)
        if len(ids) > EXACT_UP_TO:
            self._gram = None
        elif self._gram is None or ids[:known] != self._ids:
            self._gram = features.gram(features, self.ridge.weights)
        else:
            new = features.gram(features[known:], self.ridge.weights)
            self._gram = np.block([[self._gram, new[:known]], [new.T]])

    def _tune(self, features: Features, targets: np.ndarray) -> None:
        shuffled = np.random.default_rng(0).permutation(len(targets))
        rows = np.sort(shuffled[:_EVIDENCE_SAMPLE])
        sample = features[rows]
        grams = {name: sample.gram(sample, {name: 1.0}) for name in features.groups}
        self.ridge = Ridge.from_evidence(grams, targets[rows] - targets.mean())
        if len(rows) == len(targets):
            self._gram = np.sum([np.float32(self.ridge.weights[name]) * grams[name] for name in grams], axis=0)
        else:
            self._gram = features.gram(features, self.ridge.weights) if len(targets) <= EXACT_UP_TO else None

        held_out, held_scores = [], []
        for fold in np.array_split(shuffled, min(_FOLDS, len(targets))) if len(targets) > 1 else ():
            rest = np.setdiff1d(shuffled, fold)
            held_out.append(fold)
            held_scores.append(self._held_out_scores(features[rest], targets[rest], rest, features[fold]))
            if sum(map(len, held_out)) >= _ENOUGH_HELD_OUT:
                break
        choice = 0
        if held_out:
            truth, scores = targets[np.concatenate(held_out)], np.concatenate(held_scores, axis=1)
            choice = _better_prior(self.question, scores, truth)
            self._calibration = Calibration.fit(self.question, scores[choice], truth)
        self._prior = self._priors(features, targets, self.ridge.solver(features, self._gram))[choice]

    def _held_out_scores(
        self, features: Features, targets: np.ndarray, rows: np.ndarray, held_out: Features
    ) -> np.ndarray:
        """Under each prior, the scores of texts that played no part in the prior or the fit."""
        solve = self.ridge.solver(features, None if self._gram is None else self._gram[np.ix_(rows, rows)])
        return np.array(
            [
                prior(held_out) + self.ridge.expand(features, solve(targets - prior(features)))(held_out)
                for prior in self._priors(features, targets, solve)
            ]
        )

    def _priors(self, features: Features, targets: np.ndarray, solve: Solver) -> list[LinearMap]:
        """The names' prior, and where the pool can teach something, a self-trained one."""
        base = self._zero + LinearMap({}, targets.mean(keepdims=True)[0])
        if self.names:
            base += self.names.scaled(name_strength(solve, self.names(features), targets - targets.mean()))
        pool = self._reference.features
        if not self._reference.has_encoder or self._gram is None:
            return [base]
        teacher = base + self.ridge.expand(features, solve(targets - base(features)))
        guesses = self.question.decode(Calibration().outputs(self.question, teacher(pool)))
        pupil = self._reference.imitate(self.question.encode(guesses))
        return [base, pupil.scaled(_SELF_TRAINING) + base.scaled(1 - _SELF_TRAINING)]


def _better_prior(question: Question, scores: np.ndarray, truth: np.ndarray) -> int:
    if "never" in _OPT:
        return 0
    if "always" in _OPT:
        return len(scores) - 1
    errors = ((scores - truth) ** 2).sum(axis=2)
    gain = errors[0] - errors[-1]
    return len(scores) - 1 if gain.mean() > -float(os.environ.get("Z", 0)) * gain.std() / np.sqrt(len(gain)) else 0
