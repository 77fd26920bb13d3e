"""What a strategy is given. Everything is computed when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutelage.features.blocks import Block
from tutelage.features.space import Features
from tutelage.models.trainer import Answers, Trainer
from tutelage.questions import LabelQuestion, Question


@dataclass(frozen=True)
class QueryState:
    """The learner's state at one query."""

    trainer: Trainer
    questions: list[Question]
    answers: Answers
    open: dict[str, np.ndarray]
    rng: np.random.Generator


class Candidates:
    """Some texts as the model sees them. A strategy names them by row, from 0."""

    def __init__(self, state: QueryState, positions: np.ndarray, features: Features | None = None) -> None:
        self.state, self.positions, self.known_features = state, positions, features
        self.known_outputs: dict[str, np.ndarray] = {}
        # A strategy may leave these: which rows deserve to stay on the shortlist, and why it picked a row.
        self.priorities: np.ndarray | None = None
        self.reasons: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def rng(self) -> np.random.Generator:
        """The only source of chance that a strategy may use."""
        return self.state.rng

    @property
    def texts(self) -> list[str]:
        return self.state.trainer.pool.take(self.positions)

    @property
    def beliefs(self) -> list["Belief"]:
        """One per question."""
        return [Belief(self, question) for question in self.state.questions]

    @cached_property
    def embeddings(self) -> Block:
        """A dense or sparse row per text."""
        return self.state.trainer.embeddings(self.positions, self.known_features)

    @property
    def labelled(self) -> "Candidates":
        """The texts that have an answer, oldest first."""
        return Candidates(self.state, *self.state.trainer.labelled())

    def subset(self, rows: Sequence[int] | np.ndarray) -> "Candidates":
        """Those rows, numbered from 0 again."""
        rows = np.asarray(rows, dtype=int)
        features = None if self.known_features is None else self.known_features[rows]
        subset = Candidates(self.state, self.positions[rows], features)
        subset.known_outputs = {name: outputs[rows] for name, outputs in self.known_outputs.items()}
        return subset

    @property
    def features(self) -> Features:
        given = self.known_features
        return self.state.trainer.pool.features(self.positions) if given is None else given

    @property
    def fixed_embeddings(self) -> Block:
        return self.state.trainer.fixed_embeddings(self.positions, self.known_features)


class Belief:
    """What the model makes of some candidates, for one question."""

    def __init__(self, candidates: Candidates, question: Question) -> None:
        self.name, self.kind = question.name, question.kind
        self._candidates, self.question, self.state = candidates, question, candidates.state

    @property
    def open(self) -> np.ndarray:
        """Which candidates still need an answer to this question."""
        return self.state.open[self.name][self._candidates.positions]

    @property
    def predictions(self) -> np.ndarray:
        """A row per candidate: each label's probability, or one column with the rating."""
        return self._columns(self.outputs)

    def answered(self) -> tuple[Candidates, np.ndarray]:
        """The texts with an answer to this question, and those answers as rows like `predictions`."""
        given, labelled = self.state.answers[self.name], self._candidates.labelled
        rows = np.flatnonzero(np.isin(labelled.positions, list(given)))
        answered = labelled if len(rows) == len(labelled) else labelled.subset(rows)  # A subset copies the features.
        answers = [given[position] for position in answered.positions.tolist()]
        if isinstance(self.question, LabelQuestion):
            return answered, self.question.indicators(answers).astype(float)
        return answered, np.array(answers, dtype=float).reshape(-1, 1)

    def samples(self, count: int) -> np.ndarray:
        """`count` sets of predictions that the model holds possible: with dropout, or from its posterior."""
        return self._columns(self.state.trainer.samples(*self._arguments, count, self.state.rng))

    def committee(self, count: int) -> np.ndarray:
        """The predictions of `count` models, each fitted to a bootstrap sample of the answers."""
        return self._columns(self.state.trainer.committee(*self._arguments, count, self.state.rng))

    @property
    def outputs(self) -> np.ndarray:
        known = self._candidates.known_outputs
        if self.name not in known:
            known[self.name] = self.state.trainer.outputs(*self._arguments)
        return known[self.name]

    @property
    def likeness_to_unseen(self) -> np.ndarray:
        """A column per label with no example yet: each candidate's likeness to its name."""
        question = self.question
        if isinstance(question, LabelQuestion):
            unseen = question.unseen(list(self.state.answers[self.name].values()))
            if unseen and (names := self.state.trainer.names(question)):
                return names(self._candidates.features)[:, np.isin(question.labels, unseen)]
        return np.zeros((len(self._candidates), 0))

    @property
    def _arguments(self) -> tuple[Question, np.ndarray, Features | None]:
        return self.question, self._candidates.positions, self._candidates.known_features

    def _columns(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., : len(self.question.labels) if isinstance(self.question, LabelQuestion) else 1]
