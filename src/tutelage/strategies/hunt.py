"""The texts that are likeliest to have one label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.questions import LabelQuestion, Question
from tutelage.strategies.base import Strategy
from tutelage.strategies.candidates import Candidates


@dataclass
class Hunt(Strategy):
    question: str
    column: int

    name = "hunt"

    @classmethod
    def of(cls, question: Question, label: str) -> Self:
        if not isinstance(question, LabelQuestion):
            raise InputError(f"{quote(question.name)} is a rating. Name a question with labels.")
        return cls(question.name, question.labels.index(question.offered(label)))

    def score(self, candidates: Candidates) -> np.ndarray:
        belief = next(belief for belief in candidates.beliefs if belief.name == self.question)
        return belief.open * belief.predictions[:, self.column]
