"""Any scikit-learn estimator on texts, fitted to one question."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from tutelage.errors import InputError, quote
from tutelage.models.arrays import Arrays
from tutelage.models.interfaces import State
from tutelage.models.score import Score
from tutelage.progress import Reporter
from tutelage.questions import Answer, Choice, LabelQuestion, Multi, Question, Rating
from tutelage.specs import plain


@dataclass(frozen=True)
class FittedEstimator:
    question: Question
    estimator: Any  # None while the answers are too few to fit one.
    usual: list[float]  # What is predicted without an estimator: each label's share, or the mean rating.
    slack: float  # For a rating, the usual error. For multi-label, the most that "no label applies" can be likely.
    answers: int
    score: Score | None = None

    @classmethod
    def fit(
        cls,
        question: Question,
        estimator: Any,
        texts: list[str],
        answers: Sequence[Answer],
        pool: list[str],
        reporter: Reporter,
        earlier: "FittedEstimator | None" = None,
    ) -> Self:
        """`estimator` and `earlier` stay as they are. The latter is carried on if the former asks for `warm_start`."""
        offers: dict[str, Any] = {"pool": pool, "_reporter": reporter}
        if isinstance(question, LabelQuestion):
            marks = question.indicators(answers)
            y = marks.argmax(axis=1) if isinstance(question, Choice) else marks.astype(int)
            usual = (marks.sum(axis=0) + 1) / (len(y) + (marks.shape[1] if isinstance(question, Choice) else 2))
            # Labels taken as independent make "none" likely even where no answer ever says so.
            slack = 1 / (len(y) + 2) if marks.any(axis=1).all() else 1.0
            offers["classes"] = np.arange(marks.shape[1])
        else:
            assert isinstance(question, Rating)
            y = np.array(answers, dtype=float)
            usual = np.array([y.mean() if len(y) else question.middle])
            slack = float(y.std()) if len(y) > 1 else question.span / 4
        if len(np.unique(y, axis=0)) < 2:
            return cls(question, None, usual.tolist(), slack, len(y))
        carried = earlier.estimator if earlier and getattr(estimator, "warm_start", False) else None
        fitted: Any = clone(estimator) if carried is None else copy.deepcopy(carried)
        try:
            fitted.fit(texts, y, **{name: value for name, value in offers.items() if has_fit_parameter(fitted, name)})
        except InputError:
            raise
        except ValueError as error:  # How scikit-learn refuses settings and kinds of target.
            raise InputError(
                f"{type(fitted).__name__} cannot learn {quote(question.name)}: {error} Change it or its settings."
            ) from error
        return cls(
            question,
            fitted,
            usual.tolist(),
            getattr(fitted, "held_out_error_", slack),
            len(y),
            _validated(question, fitted),
        )

    def state(self) -> State:
        description = {
            "name": self.question.name,
            "question": self.question.to_json(),
            "answers": self.answers,
            "score": self.score and asdict(self.score),
            "usual": self.usual,
            "slack": self.slack,
            "settings": None if self.estimator is None else _settings(self.estimator),
        }
        return description, {} if self.estimator is None else self.estimator.to_arrays()

    @classmethod
    def restore(cls, question: Question, unfitted: Any, head: dict[str, Any], arrays: Arrays) -> Self:
        if len(head["usual"]) != question.encode([]).shape[1]:
            raise ValueError("its labels do not match its arrays")
        estimator = None if head["settings"] is None else unfitted.set_params(**head["settings"])
        if estimator is not None:
            estimator.from_arrays(arrays)
        return cls(question, estimator, head["usual"], head["slack"], head["answers"], Score.stored(head))

    def outputs(self, texts: list[str]) -> np.ndarray:
        if self.estimator is None or not texts:
            return self._completed(np.tile(self.usual, (len(texts), 1)))
        rating = isinstance(self.question, Rating)
        return self.as_outputs(self.estimator.predict(texts) if rating else self.estimator.predict_proba(texts))

    def as_outputs(self, predicted: Any) -> np.ndarray:
        """From the estimator's probabilities or ratings."""
        if isinstance(self.question, Choice):
            probabilities = np.zeros((len(predicted), len(self.usual)))
            probabilities[:, self.estimator.classes_] = predicted
            return probabilities
        if isinstance(self.question, Multi):
            if isinstance(predicted, list):  # Forests and their like give an array per label.
                pairs = zip(predicted, self.estimator.classes_, strict=True)
                predicted = np.column_stack([columns[:, classes == 1].sum(axis=1) for columns, classes in pairs])
            return self._completed(np.asarray(predicted)[:, -len(self.usual) :])
        return self._completed(np.reshape(predicted, (-1, 1)))

    def _completed(self, values: np.ndarray) -> np.ndarray:
        if isinstance(self.question, Multi):
            return np.column_stack([values, np.minimum((1 - values).prod(axis=1), self.slack)])
        if isinstance(self.question, Rating):
            close = special.erf(self.question.tolerance * self.question.span / (np.sqrt(2) * self.slack + 1e-12))
            return np.column_stack([values.clip(self.question.low, self.question.high), np.full(len(values), close)])
        return values


def _validated(question: Question, fitted: Any) -> Score | None:
    """A network's score on the texts that chose its best epoch."""
    epochs = [
        epoch for epoch in getattr(fitted, "history_", ()) if isinstance(epoch, dict) and "validation_texts" in epoch
    ]
    if not epochs:
        return None
    best, method = min(epochs, key=lambda epoch: epoch["validation_loss"]), "the texts that chose its best epoch"
    if isinstance(question, Rating):
        return Score(question.metric, float(fitted.held_out_error_), best["validation_texts"], method)
    return Score(Choice.metric, best["validation_accuracy"], best["validation_texts"], method)


def _settings(estimator: Any) -> dict[str, Any]:
    """Those that JSON can hold. Any others come back as the entry point makes them."""
    settings = {name: plain(value) for name, value in estimator.get_params().items()}
    return {name: value for name, value in settings.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)
