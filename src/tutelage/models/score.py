"""How a model did on answers that were kept out of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tutelage.questions import Answer, Question


@dataclass(frozen=True)
class Score:
    metric: str
    value: float | None
    texts: int
    method: str

    @classmethod
    def of(cls, question: Question, truth: Sequence[Answer], outputs: np.ndarray, method: str) -> Self:
        return cls(
            question.metric, question.score(truth, question.decode(outputs))[question.metric], len(truth), method
        )

    @classmethod
    def stored(cls, head: Mapping[str, Any]) -> Self | None:
        return cls(**head["score"]) if head.get("score") else None
