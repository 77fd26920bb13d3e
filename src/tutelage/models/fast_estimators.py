"""The fast model as scikit-learn estimators on lists of strings."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from tutelage.data.examples import Examples
from tutelage.models.estimators.base import MultiLabelMixin, OnTexts, read_classes, read_ratings
from tutelage.models.recipes import find_model
from tutelage.models.training import train
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Choice, Multi, Question, Rating
from tutelage.questions.cells import label_key
from tutelage.specs import Spec
from tutelage.texts import check_texts


class _FastEstimator(OnTexts):
    def __init__(self, encoder: str = "auto", *, regularisation: float = 1.0, ngram_weight: float = 1.0) -> None:
        self.encoder, self.regularisation, self.ngram_weight = encoder, regularisation, ngram_weight

    def _train(self, X: Iterable[str], question: Question, answers: list[Any]) -> Self:
        texts = check_texts(X)
        check_consistent_length(texts, answers)
        examples = Examples(texts, [question], {question.name: answers})
        self.model_ = train(
            examples, find_model(str(Spec("fast", self.get_params())), [question]), Reporter(), fall_back=False
        )
        return self


class FastClassifier(MultiLabelMixin, _FastEstimator):
    """`y` is a class per text, or a 0/1 matrix for multi-label. `encoder` is as for `--encoder`.

    Classes that are strings are also read as words, so telling names help. The fitted `model_` can be saved.
    """

    def fit(self, X: Iterable[str], y: Any) -> Self:
        kind, self.classes_, y = read_classes(y)
        self.multilabel_, names = kind == "multi", tuple(map(str, self.classes_))
        if self.multilabel_:
            return self._train(X, Multi(DEFAULT_NAME, names), [[names[at] for at in np.flatnonzero(row)] for row in y])
        if len(set(map(label_key, names)) - {""}) < len(names):  # To scikit-learn, "a" and "A" are two classes.
            names = tuple(map(str, range(len(names))))
        if len(names) == 1:
            names += (f"not {names[0]}",)
        return self._train(X, Choice(DEFAULT_NAME, names), [names[index] for index in y.argmax(axis=1)])

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        probabilities = self.model_.predict_proba(X)
        return np.ones((len(probabilities), 1)) if len(self.classes_) == 1 else probabilities

    def predict(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        if self.multilabel_:
            return Multi(DEFAULT_NAME, tuple(map(str, self.classes_))).indicators(self.model_.predict(X)).astype(int)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class FastRegressor(RegressorMixin, _FastEstimator):
    """`y` is a number per text. Predictions stay within its range. `encoder` is as for `--encoder`."""

    def fit(self, X: Iterable[str], y: Any) -> Self:
        ratings = read_ratings(y)
        low, high = float(ratings.min()), float(ratings.max())
        return self._train(X, Rating(DEFAULT_NAME, low, high if high > low else low + 1), ratings.tolist())

    def predict(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.model_.predict(X), dtype=float)
