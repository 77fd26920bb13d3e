"""The fast model's head for one question, of any kind."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.fast.head_settings import Tuner, Tuning
from tutelage.models.fast.posterior import Doubts
from tutelage.models.fast.priors import Reference
from tutelage.models.fast.ridge import EXACT_UP_TO, Adjustment, LinearMap, Problem
from tutelage.models.score import Score
from tutelage.questions import Answer, Question

_RETUNE_SHARE = 0.05
_NAMES_ALONE = 0.08


@dataclass(frozen=True)
class Head:
    question: Question
    scores: LinearMap
    calibration: Calibration
    answers: int
    score: Score | None = None

    def outputs(self, features: Features) -> np.ndarray:
        return self.calibration.outputs(self.question, self.scores(features))


class HeadTrainer:
    """Fits a head again and again as answers arrive.

    A fit solves one ridge regression, in milliseconds. Tuning costs more, so it waits until the answers have grown by
    a twentieth; given a `background` executor it runs there, and fits go on with the last tuning meanwhile.
    """

    def __init__(
        self, question: Question, reference: Reference, adjustment: Adjustment, background: Executor | None = None
    ) -> None:
        self._question, self._tuner, self._background = question, Tuner(question, reference, adjustment), background
        self.names = self._tuner.names
        self._tuning: Tuning | None = None
        self._coming: Future[Tuning] | None = None
        self._gram: np.ndarray | None = None
        self._gram_ids: list[int] = []
        self._problem: Problem | None = None
        self._duals: dict[int, np.ndarray] = {}  # By text, of the last fit that had to iterate.

    def fit(self, answers: dict[int, Answer], features: Features) -> Head:
        """`answers` are by text, in the order of the rows of `features`. They must not change afterwards."""
        targets = self._question.encode(list(answers.values()))
        if not answers:
            self._problem = None
            guess = self.names.scaled(_NAMES_ALONE) if self.names else LinearMap({}, np.zeros(targets.shape[1]))
            return Head(self._question, guess, Calibration(), 0)
        tuning = self._current_tuning(answers, features)
        if tuning is not self._tuning:
            self._tuning, self._gram, self._gram_ids = tuning, tuning.gram, list(tuning.answers)
        ids = list(answers)
        self._gram = tuning.ridge.gram(features, self._gram if ids[: len(self._gram_ids)] == self._gram_ids else None)
        self._gram_ids = ids
        self._problem = Problem(tuning.ridge, features, targets, self._gram)
        resume = self._background and self._gram is None
        scores = self._resumed(self._problem, tuning.prior, ids) if resume else self._problem.fit(tuning.prior)
        return Head(self._question, scores, tuning.calibration, len(answers), tuning.score)

    def _resumed(self, problem: Problem, prior: LinearMap, ids: list[int]) -> LinearMap:
        """One more answer moves the solution little, so the last one is the best start."""
        unknown = np.zeros(problem.targets.shape[1])
        start = np.array([self._duals.get(at, unknown) for at in ids])
        duals = problem.ridge.iterate(problem.features, problem.targets - prior(problem.features), start)
        self._duals = dict(zip(ids, duals, strict=True))
        return prior + problem.ridge.expand(problem.features, duals)

    def doubts(self, features: Features) -> Doubts:
        """How else the latest fit might have scored these texts. There must be an answer."""
        assert self._problem and self._tuning
        return Doubts(self._problem, self._tuning.prior, features)

    def forget_features(self) -> None:
        """The features of texts that it has seen have changed."""
        self._gram = self._coming = None

    def _current_tuning(self, answers: dict[int, Answer], features: Features) -> Tuning:
        known = [self._tuning] if self._tuning else []
        if self._coming and self._coming.done():
            finished, self._coming = self._coming, None
            known.insert(0, finished.result())
        tuning = next((own for own in known if self._holds(own, answers)), None)
        if tuning and len(answers) < (1 + _RETUNE_SHARE) * len(tuning.answers) - 1e-9:
            return tuning
        if tuning and self._background:
            self._coming = self._coming or self._background.submit(self._tuner.tune, answers, features)
            return tuning
        return self._tuner.tune(answers, features)

    def _holds(self, tuning: Tuning, answers: dict[int, Answer]) -> bool:
        """A prior has absorbed the answers that it was tuned on, so it goes if one of them is changed or taken back.
        Thousands of answers have no prior, and take too long to tune on while someone labels."""
        if self._background and min(len(answers), len(tuning.answers)) > EXACT_UP_TO:
            return True
        return all(answers.get(at) == given for at, given in tuning.answers.items())
