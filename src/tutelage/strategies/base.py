"""What all strategies share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from tutelage.errors import InputError
from tutelage.strategies.candidates import Belief, Candidates

LABELS: tuple[str, ...] = ("choice", "multi")
Rows = Sequence[int] | np.ndarray


class Strategy:
    """Define `score` to judge each text by itself, or `select` to choose a batch as a whole.

    A strategy is first asked once there is an answer, and keeps nothing from one query to the next.
    """

    name: ClassVar[str] = "custom"
    kinds: ClassVar[tuple[str, ...]] = ("choice", "multi", "rating")
    """The kinds of question that it serves. At least one question must be of such a kind."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What it asks of the model beyond predictions: "embeddings", "samples"."""

    def score(self, candidates: Candidates) -> np.ndarray:
        """A number per candidate. Higher means "ask sooner"."""
        raise NotImplementedError

    def select(self, candidates: Candidates, count: int) -> Rows:
        """`count` distinct rows, the most wanted first. `count` is from 1 to the number of candidates."""
        scores = np.asarray(self.score(candidates), dtype=float)
        if scores.shape != (len(candidates),) or np.isnan(scores).any():
            raise InputError(f"The strategy {self.name} must give one number per candidate. Correct its `score`.")
        candidates.priorities = scores
        return ranking(scores, candidates.rng)[:count]

    def _served(self, candidates: Candidates) -> list[Belief]:
        return [belief for belief in candidates.beliefs if belief.kind in self.kinds]


class PerQuestion(Strategy, ABC):
    """A text is worth as much as it is worth to the open question that wants it most."""

    @abstractmethod
    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        """Never negative."""

    def score(self, candidates: Candidates) -> np.ndarray:
        return np.max([self.worth(belief, candidates) * belief.open for belief in self._served(candidates)], axis=0)


class Random(Strategy):
    """Uniformly at random."""

    name = "random"

    def score(self, candidates: Candidates) -> np.ndarray:
        return np.zeros(len(candidates))


def scores_text_by_text(strategy: Strategy) -> bool:
    return type(strategy).select is Strategy.select


def select_rows(strategy: Strategy, candidates: Candidates, count: int) -> list[int]:
    """What the strategy selects, checked, since it may be a user's."""
    rows = [int(row) for row in strategy.select(candidates, count)]
    if not len(set(rows)) == len(rows) == count or not 0 <= min(rows) <= max(rows) < len(candidates):
        raise InputError(f"The strategy {strategy.name} must give {count} distinct rows. Correct its `select`.")
    return rows


def ranking(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows from the highest score down, ties broken at random."""
    return np.lexsort((rng.random(len(scores)), -scores))


def decisions(kind: str, probabilities: np.ndarray) -> np.ndarray:
    """Distributions along the last axis: one for a choice, and yes or no to each label for multi-label."""
    return np.stack([probabilities, 1 - probabilities], axis=-1) if kind == "multi" else probabilities[..., None, :]


def sample_rows(candidates: Candidates, size: int) -> np.ndarray:
    return np.sort(candidates.rng.permutation(len(candidates))[:size])
