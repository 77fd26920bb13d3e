"""What a strategy is given. Everything is computed when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutelage.features.space import Block, Features
from tutelage.models.trainer import Answers, Trainer
from tutelage.questions import LabelQuestion, Question


@dataclass(frozen=True)
class Scene:
    """The learner's state at one query."""

    trainer: Trainer
    questions: list[Question]
    answers: Answers
    open: dict[str, np.ndarray]
    rng: np.random.Generator


class Candidates:
    """Some texts as the model sees them. A strategy names them by row, from 0."""

    def __init__(self, scene: Scene, positions: np.ndarray, features: Features | None = None) -> None:
        self._scene, self._positions, self._given_features = scene, positions, features
        self._outputs: dict[str, np.ndarray] = {}
        self._scores: np.ndarray | None = None  # Left by the strategy, for the shortlist.

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def rng(self) -> np.random.Generator:
        """The only source of chance that a strategy may use."""
        return self._scene.rng

    @property
    def texts(self) -> list[str]:
        return self._scene.trainer.pool.take(self._positions)

    @property
    def beliefs(self) -> list["Belief"]:
        """One per question."""
        return [Belief(self, question) for question in self._scene.questions]

    @cached_property
    def embeddings(self) -> Block:
        """A dense or sparse row per text."""
        return self._scene.trainer.embeddings(self._positions, self._given_features)

    @property
    def labelled(self) -> "Candidates":
        """The texts that have an answer, oldest first."""
        return Candidates(self._scene, *self._scene.trainer.labelled())

    def subset(self, rows: Sequence[int] | np.ndarray) -> "Candidates":
        """Those rows, numbered from 0 again."""
        rows = np.asarray(rows, dtype=int)
        features = None if self._given_features is None else self._given_features[rows]
        subset = Candidates(self._scene, self._positions[rows], features)
        subset._outputs = {name: outputs[rows] for name, outputs in self._outputs.items()}
        return subset

    @property
    def _features(self) -> Features:
        given = self._given_features
        return self._scene.trainer.pool.features(self._positions) if given is None else given

    @property
    def _fixed_embeddings(self) -> Block:
        return self._scene.trainer.fixed_embeddings(self._positions, self._given_features)


class Belief:
    """What the model makes of some candidates, for one question."""

    def __init__(self, candidates: Candidates, question: Question) -> None:
        self.name, self.kind = question.name, question.kind
        self._candidates, self._question, self._scene = candidates, question, candidates._scene

    @property
    def open(self) -> np.ndarray:
        """Which candidates still need an answer to this question."""
        return self._scene.open[self.name][self._candidates._positions]

    @property
    def predictions(self) -> np.ndarray:
        """A row per candidate: each label's probability, or one column with the rating."""
        return self._columns(self._outputs)

    def answered(self) -> tuple[Candidates, np.ndarray]:
        """The texts with an answer to this question, and those answers as rows like `predictions`."""
        given, labelled = self._scene.answers[self.name], self._candidates.labelled
        rows = np.flatnonzero(np.isin(labelled._positions, list(given)))
        answers = [given[position] for position in labelled._positions[rows].tolist()]
        if isinstance(self._question, LabelQuestion):
            return labelled.subset(rows), self._question.indicators(answers).astype(float)
        return labelled.subset(rows), np.array(answers, dtype=float).reshape(-1, 1)

    def samples(self, count: int) -> np.ndarray:
        """`count` sets of predictions that the model holds possible: with dropout, or from its posterior."""
        return self._columns(self._scene.trainer.samples(*self._arguments, count, self._scene.rng))

    def committee(self, count: int) -> np.ndarray:
        """The predictions of `count` models, each fitted to a bootstrap sample of the answers."""
        return self._columns(self._scene.trainer.committee(*self._arguments, count, self._scene.rng))

    @property
    def _outputs(self) -> np.ndarray:
        known = self._candidates._outputs
        if self.name not in known:
            known[self.name] = self._scene.trainer.outputs(*self._arguments)
        return known[self.name]

    @property
    def _likeness_to_unseen(self) -> np.ndarray:
        """A column per label with no example yet: each candidate's likeness to its name."""
        question = self._question
        if isinstance(question, LabelQuestion):
            unseen = question.unseen(list(self._scene.answers[self.name].values()))
            if unseen and (names := self._scene.trainer.names(question)):
                return names(self._candidates._features)[:, np.isin(question.labels, unseen)]
        return np.zeros((len(self._candidates), 0))

    @property
    def _arguments(self) -> tuple[Question, np.ndarray, Features | None]:
        return self._question, self._candidates._positions, self._candidates._given_features

    def _columns(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., : len(self._question.labels) if isinstance(self._question, LabelQuestion) else 1]
