"""What the learner needs of any model that it trains on a pool. Texts are named by their positions there."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from tutelage.features.blocks import Block
from tutelage.features.pool import Pool
from tutelage.features.space import Features
from tutelage.models.interfaces import Predictor
from tutelage.questions import Answer, Question

Answers = dict[str, dict[int, Answer]]  # By question and position.
Scorer = Callable[[Features], np.ndarray]


class Trainer(ABC):
    """Where a method takes `features`, they are those of `positions` if the caller has them at hand."""

    refits_quickly = False

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @property
    def outdated(self) -> bool:
        """Whether the pool has moved on to features that this trainer cannot use."""
        return False

    @abstractmethod
    def update(self, answers: Answers) -> None:
        """Learn from all answers so far. Only what has changed is fitted again."""

    @abstractmethod
    def predictor(self) -> Predictor:
        """The model as it stands."""

    @abstractmethod
    def labelled(self) -> tuple[np.ndarray, Features | None]:
        """The texts that have an answer, oldest first."""

    @abstractmethod
    def names(self, question: Question) -> Scorer | None:
        """Scores features by their likeness to each label's name."""

    @abstractmethod
    def outputs(self, question: Question, positions: np.ndarray, features: Features | None) -> np.ndarray: ...

    @abstractmethod
    def embeddings(self, positions: np.ndarray, features: Features | None) -> Block: ...

    @abstractmethod
    def samples(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """`count` sets of outputs that the model itself holds possible."""

    @abstractmethod
    def committee(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The outputs of `count` models, each fitted to a bootstrap sample of the answers."""

    def measure_scores(self) -> None:  # noqa: B027
        """Give the predictor its scores, if fitting has not."""

    def fixed_embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        """Embeddings that do not change from round to round, for finding neighbours."""
        return self.embeddings(positions, features)
