"""The fast model, fitted so that every audit answer can judge it.

Its settings, prior and calibration are chosen without the answers that judge it. Given those, a ridge regression's
leave-one-out scores have a closed form, so each audit text is scored by a fit to every answer but its own.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutelage.models.calibration import Calibration
from tutelage.models.fast.head import Head
from tutelage.models.fast.head_settings import Tuner
from tutelage.models.fast.priors import Reference
from tutelage.models.fast.ridge import Adjustment, LinearMap, Problem, Ridge
from tutelage.questions import Answer, Question
from tutelage.questions.cells import label_key

_FOLDS = 4


@dataclass(frozen=True)
class Fit:
    head: Head
    problem: Problem
    prior: LinearMap
    unseen: np.ndarray  # The rows that played no part in its settings.


@dataclass(frozen=True)
class Stage:
    """The model of the first so many answers. Where most are audit answers, each half of those tunes for the other."""

    answers: int
    fits: list[Fit]

    @property
    def head(self) -> Head:
        return self.fits[0].head


@dataclass(frozen=True)
class Outlook:
    """A stage's outputs for the audit sample and for the reference sample."""

    answers: int
    audit: np.ndarray
    reference: np.ndarray


class Assessment:
    def __init__(
        self,
        question: Question,
        reference: Reference,
        texts: Sequence[str] | Mapping[int, str],
        answers: Mapping[int, Answer],
        audit: Sequence[int],
    ) -> None:
        """`answers` are by position in `texts`, oldest first, and `audit` is those of them that are a random sample."""
        self.question, self.reference, self.answers, self.audit = question, reference, answers, list(audit)
        self.truth = [answers[position] for position in audit]
        self._tuner = Tuner(question, reference, Adjustment())
        # Of texts that differ only in case or punctuation, one is learnt from, or the others would give it away.
        keys = {position: _loose_key(texts[position]) for position in (*audit, *answers)}
        firsts: dict[str, int] = {}
        for position, key in keys.items():
            firsts.setdefault(key, position)
        self._kept = [position for position in answers if firsts[keys[position]] == position]
        rows = {position: row for row, position in enumerate(self._kept)}
        self._rows = {position: rows[firsts[key]] for position, key in keys.items()}
        self._features = reference.featuriser([texts[position] for position in self._kept])
        self._audit_rows = np.array([self._rows[position] for position in audit], dtype=int)
        self._outlooks: dict[int, Outlook] = {}

    @cached_property
    def audit_outputs(self) -> np.ndarray:
        return self._held_out(self.stage, self._audit_rows)

    @property
    def head(self) -> Head:
        return self.stage.head

    @cached_property
    def stage(self) -> Stage:
        return self._stage(len(self._kept))

    def after(self, share: float) -> Outlook:
        """That share of the answers. Only the outputs are kept: with many labels, a model takes hundreds of MB."""
        count = max(1, round(share * len(self._kept)))
        if count not in self._outlooks:
            stage = self.stage if count == len(self._kept) else self._stage(count)
            audit = self.audit_outputs if count == len(self._kept) else self._held_out(stage, self._audit_rows)
            self._outlooks[count] = Outlook(stage.answers, audit, stage.head.outputs(self.reference.features))
        return self._outlooks[count]

    def held_out_outputs(self) -> np.ndarray:
        """For every answer, to find slips. A smoother fit is less misled by the other slips, and a less sure one ranks
        them above the texts that are merely hard."""
        fit, ridge = self.stage.fits[0], self.stage.fits[0].problem.ridge
        smoother = Problem(replace(ridge, noise=3 * ridge.noise), self._features, fit.problem.targets, fit.problem.gram)
        scores = left_out_scores(smoother, fit.prior, np.arange(len(self._kept)))
        calibration = Calibration(3.0) if self.question.kind == "choice" else fit.head.calibration
        return calibration.outputs(self.question, scores[[self._rows[position] for position in self.answers]])

    def _stage(self, count: int) -> Stage:
        audited = np.unique(self._audit_rows[self._audit_rows < count])
        folds = [audited] if 2 * len(audited) <= count else [audited[::2], audited[1::2]]
        answers = round(count * len(self.answers) / len(self._kept))
        return Stage(answers, [self._fit(count, fold, answers) for fold in folds])

    def _fit(self, count: int, unseen: np.ndarray, answers: int) -> Fit:
        features, rows = self._features[:count], np.setdiff1d(np.arange(count), unseen)
        targets = self.question.encode([self.answers[position] for position in self._kept[:count]])
        ridge, calibration = Ridge.usual(list(features.groups)), Calibration()
        prior = LinearMap({}, np.zeros(targets.shape[1]))
        if len(rows):
            tuning = self._tuner.tune({self._kept[row]: self.answers[self._kept[row]] for row in rows}, features[rows])
            ridge, prior, calibration = tuning.ridge, tuning.prior, tuning.calibration
        problem = Problem(ridge, features, targets, ridge.gram(features))
        return Fit(Head(self.question, problem.fit(prior), calibration, answers), problem, prior, unseen)

    def _held_out(self, stage: Stage, rows: np.ndarray) -> np.ndarray:
        outputs, left = stage.head.outputs(self._features[rows]), rows < len(stage.fits[0].problem.targets)
        for fit in reversed(stage.fits):
            own = left if fit is stage.fits[0] else np.isin(rows, fit.unseen)
            if own.any():
                distinct, where = np.unique(rows[own], return_inverse=True)
                scores = left_out_scores(fit.problem, fit.prior, distinct)[where]
                outputs[own], left = fit.head.calibration.outputs(self.question, scores), left & ~own
        return outputs


def left_out_scores(problem: Problem, prior: LinearMap, rows: np.ndarray) -> np.ndarray:
    """Each row's scores from a fit without it; with thousands of answers, without its fold."""
    size, features = len(problem.targets), problem.features
    if problem.gram is not None:
        unit = np.zeros((size, len(rows)), dtype=np.float32)
        unit[rows, np.arange(len(rows))] = 1
        diagonal = problem.solve(unit)[rows, np.arange(len(rows))]
        return problem.targets[rows] - problem.solve(problem.targets - prior(features))[rows] / diagonal[:, None]
    scores, folds = np.zeros((len(rows), problem.targets.shape[1])), -(-_FOLDS * len(rows) // size)
    for fold in (np.arange(start, len(rows), folds) for start in range(folds)):
        scores[fold] = problem.subset(np.setdiff1d(np.arange(size), rows[fold])).fit(prior)(features[rows[fold]])
    return scores


def _loose_key(text: str) -> str:
    return " ".join(re.findall(r"\w+", label_key(text))) or text
