"""What the estimators share: scikit-learn's conventions on lists of strings, and a linear layer on top."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from tutelage.errors import InputError
from tutelage.features.blocks import Block
from tutelage.models.arrays import Arrays, pack, unpack
from tutelage.models.interfaces import Kind
from tutelage.progress import Reporter
from tutelage.specs import check_settings
from tutelage.texts import check_texts


def read_classes(y: Any, classes: Any = None) -> tuple[Kind, np.ndarray, np.ndarray]:
    """The kind of question that `y` answers, its classes, and a 0/1 column for each."""
    kind = type_of_target(y, "y")
    y = np.asarray(y.toarray() if sparse.issparse(y) else y)
    # Only `classes` tells the one column of a single label from a column of classes.
    if kind == "multilabel-indicator" or (y.ndim == 2 and np.shape(classes) == (1,) and np.isin(y, (0, 1)).all()):
        if classes is not None and len(classes) != y.shape[1]:
            raise InputError(f"y has {y.shape[1]} columns for {len(classes)} classes. Give one class per column.")
        return "multi", np.arange(y.shape[1]) if classes is None else np.asarray(classes), y.astype(float)
    if kind not in ("binary", "multiclass"):
        raise InputError(f"y is {kind}, not classes. Give a class per text, or use a regressor.")
    classes = np.unique(y) if classes is None else np.union1d(y, classes)
    return "choice", classes, (y.reshape(-1, 1) == classes).astype(float)


def read_ratings(y: Any) -> np.ndarray:
    return column_or_1d(check_array(y, ensure_2d=False, dtype=float, input_name="y"))


@dataclass(frozen=True)
class TrainingSet:
    kind: Kind
    texts: list[str]
    targets: np.ndarray  # A 0/1 column per class, or one column of standardised ratings.
    corpus: list[str]  # What vocabularies and length limits rest on.
    reporter: Reporter


class OnTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class MultiLabelMixin(ClassifierMixin):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TextEstimator(OnTexts, ABC):
    """An embedding of the text, then a linear layer: `coef_` and `intercept_`."""

    coef_: np.ndarray
    intercept_: np.ndarray

    def embed(self, X: Iterable[str]) -> Block:
        """What the linear layer sees: a dense or sparse row per text."""
        check_is_fitted(self, "coef_")
        return self._embed(check_texts(X))

    def to_arrays(self) -> Arrays:
        """All that `fit` has learnt, as plain arrays."""
        check_is_fitted(self, "coef_")
        return {"coef": self.coef_, "intercept": self.intercept_, **self._state()}

    def from_arrays(self, arrays: Arrays) -> Self:
        """Take up what `to_arrays` gave."""
        self.coef_, self.intercept_ = arrays["coef"], arrays["intercept"]
        self._restore(arrays)
        return self

    @abstractmethod
    def predict_embedded(self, vectors: Block) -> np.ndarray:
        """Probabilities or ratings, from what `embed` gave."""

    @abstractmethod
    def _learn(self, data: TrainingSet) -> None: ...

    @abstractmethod
    def _embed(self, texts: list[str]) -> Block: ...

    @abstractmethod
    def _state(self) -> Arrays: ...

    @abstractmethod
    def _restore(self, arrays: Arrays) -> None: ...

    def check(self) -> None:
        """Refuse what can be seen to be wrong before any work."""
        check_settings(type(self), self.get_params(), type(self).__name__)

    def _fit(
        self, X: Iterable[str], kind: Kind, targets: np.ndarray, pool: Iterable[str] | None, reporter: Reporter | None
    ) -> None:
        self.check()
        texts = check_texts(X)
        check_consistent_length(texts, targets)
        if not texts:
            raise InputError("There are no texts to learn from. Give at least one.")
        corpus = texts if pool is None else list(dict.fromkeys(check_texts(pool) + texts))
        self._learn(TrainingSet(kind, texts, targets, corpus, reporter or Reporter()))

    def _scores(self, vectors: Block) -> np.ndarray:
        return np.asarray(vectors @ self.coef_.T, dtype=float) + self.intercept_


class TextClassifier(MultiLabelMixin, TextEstimator):
    def fit(
        self,
        X: Iterable[str],
        y: Any,
        *,
        classes: Any = None,
        pool: Iterable[str] | None = None,
        _reporter: Reporter | None = None,
    ) -> Self:
        """`y` is a class per text, or a 0/1 matrix for multi-label.

        `classes` may name some that `y` lacks. The texts in `pool` add to the vocabulary and set the length limit.
        """
        kind, classes, targets = read_classes(y, classes)
        self._fit(X, kind, targets, pool, _reporter)
        self.classes_, self.multilabel_ = classes, kind == "multi"
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        return self.predict_embedded(self.embed(X))

    def predict(self, X: Iterable[str]) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return (probabilities > 0.5).astype(int) if self.multilabel_ else self.classes_[probabilities.argmax(axis=1)]

    def predict_embedded(self, vectors: Block) -> np.ndarray:
        scores = self._scores(vectors)
        return special.expit(scores) if self.multilabel_ else self._normalise(scores)

    def to_arrays(self) -> Arrays:
        return {**super().to_arrays(), "classes": pack([self.classes_.tolist(), self.multilabel_])}

    def from_arrays(self, arrays: Arrays) -> Self:
        classes, self.multilabel_ = unpack(arrays["classes"])
        self.classes_ = np.array(classes)
        return super().from_arrays(arrays)

    def _normalise(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(scores, axis=1)


class TextRegressor(RegressorMixin, TextEstimator):
    held_out_error_: float
    """The RMSE on texts that were kept out of a fit; the ratings' own deviation if there were too few."""

    def fit(
        self, X: Iterable[str], y: Any, *, pool: Iterable[str] | None = None, _reporter: Reporter | None = None
    ) -> Self:
        """`y` is a number per text. The texts in `pool` add to the vocabulary and set the length limit."""
        ratings = read_ratings(y)
        mean, deviation = float(ratings.mean()), float(ratings.std())
        self.held_out_error_ = 1.0
        self._fit(X, "rating", (ratings[:, None] - mean) / (deviation or 1), pool, _reporter)
        self.coef_, self.intercept_ = self.coef_ * deviation, self.intercept_ * deviation + mean
        self.held_out_error_ *= deviation
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        return self.predict_embedded(self.embed(X))

    def predict_embedded(self, vectors: Block) -> np.ndarray:
        return self._scores(vectors)[:, 0]

    def to_arrays(self) -> Arrays:
        return {**super().to_arrays(), "error": np.array([self.held_out_error_])}

    def from_arrays(self, arrays: Arrays) -> Self:
        self.held_out_error_ = float(arrays["error"][0])
        return super().from_arrays(arrays)
