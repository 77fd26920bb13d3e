"""The answers that a model fitted without them would not give."""

from typing import Any

import numpy as np

from tutelage.quality.audit.answers import Answers
from tutelage.quality.audit.evidence import Scored, amounts
from tutelage.quality.audit.model import AuditedModel
from tutelage.questions import Rating
from tutelage.store.entries import FINAL
from tutelage.store.positions import text_id_at

FEWEST_TO_REVIEW = 20


def doubted(answers: Answers, model: AuditedModel) -> list[dict[str, Any]]:
    """Without those that someone has confirmed."""
    question, given = answers.question, model.answers
    scored = Scored(question, np.array(list(given)), model.smoothed_outputs(), list(given.values()))
    return [
        {
            "text_id": text_id_at(position),
            "question": question.name,
            "answer": answer,
            "expected": guess,
            "doubt": doubt,
        }
        for (position, answer), guess, doubt in zip(
            given.items(), scored.predicted, _doubts(scored).tolist(), strict=True
        )
        if doubt > 0 and answers.entries[position].reason not in FINAL
    ]


def _doubts(scored: Scored) -> np.ndarray:
    """How far each answer lies from what the model expects. Above 0, the model disagrees."""
    if isinstance(scored.question, Rating):
        return np.abs(scored.errors)[:, 0] - scored.question.tolerance
    if scored.question.kind == "multi":
        return np.abs(scored.errors).max(axis=1) - 0.5
    probability = (amounts(scored.question, scored.truth) * scored.expected).sum(axis=1)
    return np.where(probability < scored.expected.max(axis=1), 1 - probability, -probability)
