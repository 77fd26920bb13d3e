"""Linear models on word n-grams: `svm`, `nblr` and `linear`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.svm import LinearSVC, LinearSVR

from tutelage.models.arrays import Arrays
from tutelage.models.calibration import Calibration
from tutelage.models.estimators.base import TextClassifier, TextEstimator, TextRegressor, TrainingSet
from tutelage.models.estimators.vocabulary import Vocabulary, vocabulary_of
from tutelage.questions import DEFAULT_NAME, Choice, Multi
from tutelage.specs import Count, NotNegative, Positive

_FOLDS = 3
_ENOUGH_HELD_OUT = 1000
_CERTAIN = 5.0  # The score of a class that every answer has, and minus that of a class that none has.

Line = tuple[np.ndarray, float]


class _OnNgrams(TextEstimator):
    """One line per column of the targets: each class against the rest, or the rating."""

    ngrams: int
    max_features: int
    _tf_idf: ClassVar[bool]

    @abstractmethod
    def _line(self, rows: sparse.csr_array, targets: np.ndarray) -> Line: ...

    def _learn(self, data: TrainingSet) -> None:
        self.vocabulary_ = vocabulary_of(tuple(data.corpus), self.ngrams, self.max_features, self._tf_idf)
        rows = self.vocabulary_(data.texts)
        self.coef_, self.intercept_ = self._lines(rows, data, slice(None))

    def _lines(self, rows: sparse.csr_array, data: TrainingSet, chosen: Any) -> tuple[np.ndarray, np.ndarray]:
        rows, targets = rows[chosen], data.targets[chosen]
        coef, intercept = np.zeros((rows.shape[1], targets.shape[1]), dtype=np.float32), np.zeros(targets.shape[1])
        used = np.union1d(rows.indices, [0])  # The others would get no weight, and slow the solver.
        rows = rows[:, used].astype(float)
        for index, column in enumerate(targets.T):
            if data.kind == "choice" and targets.shape[1] == 2 and index:
                coef[:, 1], intercept[1] = -coef[:, 0], -intercept[0]
            elif np.ptp(column):
                coef[used, index], intercept[index] = self._line(rows, column)
            else:
                intercept[index] = column[0] if data.kind == "rating" else _CERTAIN * (2 * column[0] - 1)
        return coef.T, intercept

    def _cross_validate(self, data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        """Scores from fits that the texts played no part in, and those texts' targets."""
        rows, order = self.vocabulary_(data.texts), np.random.default_rng(0).permutation(len(data.texts))
        scores = np.zeros((0, data.targets.shape[1]))
        for fold in np.array_split(order, _FOLDS):
            if len(scores) < _ENOUGH_HELD_OUT:
                coef, intercept = self._lines(rows, data, np.setdiff1d(order, fold))
                scores = np.concatenate([scores, rows[fold] @ coef.T + intercept])
        return scores, data.targets[order[: len(scores)]]

    def _embed(self, texts: list[str]) -> sparse.csr_array:
        return self.vocabulary_(texts)

    def _state(self) -> Arrays:
        return self.vocabulary_.to_arrays()

    def _restore(self, arrays: Arrays) -> None:
        self.vocabulary_ = Vocabulary.from_arrays(arrays)


class _NgramRegressor(_OnNgrams, TextRegressor):
    def _learn(self, data: TrainingSet) -> None:
        super()._learn(data)
        if len(data.texts) >= _FOLDS:
            self.held_out_error_ = float(np.sqrt(np.mean(np.subtract(*self._cross_validate(data)) ** 2)))


def _sigmoids_summing_to_one(scores: np.ndarray) -> np.ndarray:
    return special.softmax(special.log_expit(scores), axis=1)


@dataclass(eq=False, repr=False)
class SVMClassifier(_OnNgrams, TextClassifier):
    """A linear support-vector machine on tf-idf.

    With `calibrate`, the margins are scaled on held-out texts so that probabilities mean what they say. Without it
    they are sigmoids of the margins, rescaled to sum to 1. With `balance`, the texts that have a label weigh as much
    in all as those that lack it.
    """

    C: Positive = 1.0
    ngrams: Count = 2
    max_features: Count = 50_000
    calibrate: bool = True
    balance: bool = False

    _tf_idf = True

    def _line(self, rows: sparse.csr_array, targets: np.ndarray) -> Line:
        machine = LinearSVC(C=self.C, class_weight="balanced" if self.balance else None, random_state=0).fit(
            rows, targets
        )
        return machine.coef_[0], machine.intercept_[0]

    def _learn(self, data: TrainingSet) -> None:
        super()._learn(data)
        classes = data.targets.shape[1]
        if self.calibrate and len(data.texts) >= _FOLDS and (classes > 1 or data.kind == "multi"):
            margins, targets = self._cross_validate(data)
            question = (Multi if data.kind == "multi" else Choice)(DEFAULT_NAME, tuple(map(str, range(classes))))
            scores = np.clip(margins, -2, 2) / 2  # Calibration expects targets one apart; margins aim at two.
            fitted = Calibration.fit(question, scores, targets, scores)
            self.coef_ *= fitted.slope / 2
            self.intercept_ = self.intercept_ * fitted.slope / 2 + fitted.offset

    def _normalise(self, scores: np.ndarray) -> np.ndarray:
        return super()._normalise(scores) if self.calibrate else _sigmoids_summing_to_one(scores)


@dataclass(eq=False, repr=False)
class SVMRegressor(_NgramRegressor):
    """Linear support-vector regression on tf-idf. Errors within `epsilon` deviations of the ratings cost nothing."""

    C: Positive = 1.0
    epsilon: NotNegative = 0.1
    ngrams: Count = 2
    max_features: Count = 50_000

    _tf_idf = True

    def _line(self, rows: sparse.csr_array, targets: np.ndarray) -> Line:
        loss = "squared_epsilon_insensitive"
        machine = LinearSVR(C=self.C, epsilon=self.epsilon, loss=loss, random_state=0).fit(rows, targets)
        return machine.coef_, machine.intercept_[0]


def log_count_ratio(rows: sparse.csr_array, positive: np.ndarray, smoothing: float) -> np.ndarray:
    """Naive Bayes' weight for each n-gram: the logarithm of its share among positives over that among the rest."""
    inside, outside = (smoothing + rows[side].sum(axis=0) for side in (positive, ~positive))
    return np.log(inside / inside.sum()) - np.log(outside / outside.sum())


@dataclass(eq=False, repr=False)
class NBLRClassifier(_OnNgrams, TextClassifier):
    """Logistic regression on binarised n-grams, each scaled by its naive Bayes weight (Wang and Manning 2012)."""

    C: Positive = 1.0
    smoothing: Positive = 1.0
    ngrams: Count = 3
    max_features: Count = 800_000

    _tf_idf = False

    def _line(self, rows: sparse.csr_array, targets: np.ndarray) -> Line:
        weights = log_count_ratio(rows, targets > 0, self.smoothing)
        # This solver shrinks the intercept too; a large stand-in feature keeps that slight.
        regression = LogisticRegression(C=self.C, solver="liblinear", intercept_scaling=10, random_state=0)
        regression.fit(sparse.csr_array(rows * weights), targets)
        return regression.coef_[0] * weights, regression.intercept_[0]

    def _normalise(self, scores: np.ndarray) -> np.ndarray:
        return _sigmoids_summing_to_one(scores)


@dataclass(eq=False, repr=False)
class LinearRegressor(_NgramRegressor):
    """Linear regression on binarised n-grams. `penalty` is on the squared weights; 0 gives ordinary least squares."""

    penalty: NotNegative = 10.0
    ngrams: Count = 3
    max_features: Count = 800_000

    _tf_idf = False

    def _line(self, rows: sparse.csr_array, targets: np.ndarray) -> Line:
        regression = (Ridge(self.penalty) if self.penalty else LinearRegression()).fit(rows, targets)
        return regression.coef_, regression.intercept_
