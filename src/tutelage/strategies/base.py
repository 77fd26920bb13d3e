"""What a strategy is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tutelage.features.space import Features
from tutelage.questions import Question


@dataclass(frozen=True)
class Belief:
    """What the model makes of the candidates, for one question."""

    question: Question
    outputs: np.ndarray
    open: np.ndarray  # Which candidates still need an answer to this question.
    unseen: np.ndarray  # A column per label with no example yet: each candidate's likeness to its name.


@dataclass(frozen=True)
class Candidates:
    features: Features
    beliefs: list[Belief]
    labelled: Features  # Oldest first.


class Pick(NamedTuple):
    row: int
    reason: str


class Strategy(ABC):
    name: ClassVar[str]

    def check(self, questions: list[Question]) -> None:  # noqa: B027
        """Raise an InputError if the strategy cannot serve these questions."""

    @abstractmethod
    def score(self, candidates: Candidates) -> np.ndarray:
        """Higher means "ask sooner". High scorers also stay on the learner's shortlist."""

    def select(self, candidates: Candidates, count: int, rng: np.random.Generator) -> list[Pick]:
        """The highest scorers; or a random start while there is no answer for the scores to rest on."""
        if not len(candidates.labelled):
            return [Pick(int(row), "random") for row in rng.permutation(len(candidates.features))[:count]]
        return [Pick(int(row), self.name) for row in ranking(self.score(candidates), rng)[:count]]


def ranking(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows from the highest score down, ties broken at random."""
    return np.lexsort((rng.random(len(scores)), -scores))
