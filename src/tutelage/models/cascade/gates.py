"""Which texts a student may settle, judged on texts where its teacher's answers are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from tutelage.models.cascade.scales import Scale, logit, split
from tutelage.questions import LabelQuestion, Question, Rating

_SAME_RATING = 0.05  # Of the scale.
_LABEL_FACTOR = 5  # A label may lose this many times the overall share of its texts.


@dataclass(frozen=True)
class RiskModel:
    """Turns a student's scores into outputs, and into the number of answers that are expected to be not the teacher's.

    Each question has a logistic regression from how clear an answer looks to whether it differs.
    """

    scales: list[Scale]
    weights: list[np.ndarray]

    @classmethod
    def fit(cls, questions: Sequence[Question], scores: np.ndarray, wanted: np.ndarray) -> Self:
        model = cls([], [])
        for question, found, theirs in zip(questions, split(questions, scores), split(questions, wanted), strict=True):
            model.scales.append(scale := Scale.fit(question, found, theirs))
            outputs = scale.outputs(question, found)
            model.weights.append(_logistic(_clues(question, outputs), _differs(question, outputs, theirs)))
        return model

    def __call__(self, questions: Sequence[Question], scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs, risks = [], np.zeros(len(scores))
        parts = zip(questions, split(questions, scores), self.scales, self.weights, strict=True)
        for question, found, scale, weights in parts:
            outputs.append(scale.outputs(question, found))
            risks += special.expit(_clues(question, outputs[-1]) @ weights)
        return np.hstack(outputs), risks


def faults(questions: Sequence[Question], outputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Per text: whether any answer is not the teacher's, and then for each label, whether it is lost."""
    parts = zip(questions, split(questions, outputs), split(questions, wanted), strict=True)
    differs = np.any([_differs(*part) for part in parts], axis=0)
    return np.column_stack([differs, _labels(questions, wanted) & ~_labels(questions, outputs)])


def allowances(questions: Sequence[Question], wanted: np.ndarray, share: float) -> np.ndarray:
    """How many of each kind of fault these texts may show.

    Counting one fault more, in one text more, keeps the expected share on new texts within the limit. Without
    the labels' own limits, a student could keep to 2% by never finding a label that 1% of the texts have.
    """
    by_label = np.maximum(_LABEL_FACTOR * share * _labels(questions, wanted).sum(axis=0), 1)
    return np.floor(np.append(share * (len(wanted) + 1) - 1, by_label) + 1e-9)


def highest_risk(risks: np.ndarray, found: np.ndarray, allowed: np.ndarray) -> float:
    """The limit that settles most of these texts within the allowances; minus infinity if it can settle none."""
    order = np.argsort(risks, kind="stable")
    too_many = (found[order].cumsum(axis=0) > allowed).any(axis=1)
    passing = risks[risks < risks[order][too_many].min(initial=np.inf)]  # Equal risks pass or fail together.
    return float(passing.max(initial=-np.inf))


def _labels(questions: Sequence[Question], outputs: np.ndarray) -> np.ndarray:
    parts = zip(questions, split(questions, outputs), strict=True)
    marks = [asked.indicators(asked.decode(columns)) for asked, columns in parts if isinstance(asked, LabelQuestion)]
    return np.hstack([np.zeros((len(outputs), 0), dtype=bool), *marks])


def _differs(question: Question, outputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if isinstance(question, Rating):
        return np.abs(outputs[:, 0] - wanted[:, 0]) > _SAME_RATING * question.span
    return (_labels([question], outputs) != _labels([question], wanted)).any(axis=1)


def _clues(question: Question, outputs: np.ndarray) -> np.ndarray:
    """A constant, the confidence, and the gap between the labels that are in and out, or the place on the scale."""
    if isinstance(question, Rating):
        place = 4 * (outputs[:, 0] - question.middle) / question.span
        more = [place, np.abs(place)]
    else:
        assert isinstance(question, LabelQuestion)
        chosen, probabilities = _labels([question], outputs), question.probabilities(outputs)
        weakest = np.where(chosen.any(axis=1), np.where(chosen, probabilities, 1).min(axis=1), outputs[:, -1])
        more = [logit(weakest), logit(np.where(chosen, 0, probabilities).max(axis=1))]
    return np.column_stack([np.ones(len(outputs)), logit(question.confidence(outputs)), *more])


def _logistic(clues: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """A prior keeps the weights finite where the student is always or never right."""

    def loss(weights: np.ndarray) -> float:
        return float(weights @ weights / 8 - special.log_expit(np.where(happened, 1, -1) * (clues @ weights)).sum())

    return optimize.minimize(loss, np.zeros(clues.shape[1])).x
