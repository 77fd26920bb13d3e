"""Every model but the fast one: an estimator per question, fitted again whenever its answers have changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from tutelage.errors import InputError
from tutelage.features.blocks import Block
from tutelage.features.pool import Pool
from tutelage.features.space import Features
from tutelage.models.arrays import Arrays, nested, unnested
from tutelage.models.estimators.base import TextEstimator
from tutelage.models.estimators.catalogue import check_can_be_saved, new_estimator
from tutelage.models.estimators.fitted import FittedEstimator
from tutelage.models.estimators.neural import NeuralEstimator
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.interfaces import Predictor, State
from tutelage.models.memo import Memo
from tutelage.models.score import Score
from tutelage.models.trainer import Answers, Scorer, Trainer
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question, from_json


@dataclass(frozen=True)
class EstimatorPredictor(Predictor):
    name: str | None  # A caller's own estimator has none.
    heads: list[FittedEstimator]

    @property
    def questions(self) -> list[Question]:
        return [head.question for head in self.heads]

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        return [head.outputs(texts) for head in self.heads]

    @property
    def absorbed_encoders(self) -> list[str]:
        users = (head.estimator for head in self.heads if getattr(head.estimator, "encoder", None))
        return [str(getattr(estimator, "encoder_", estimator.encoder)) for estimator in users]

    def state(self) -> State:
        check_can_be_saved(self.name, [head.estimator for head in self.heads if head.estimator is not None])
        states = [head.state() for head in self.heads]
        arrays = {key: values for at, (_, part) in enumerate(states) for key, values in nested(at, part).items()}
        return {"model": self.name, "heads": [description for description, _ in states]}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        """The estimators are found again by the model's name, never by a path to code."""
        name, heads = description["model"], []
        for at, head in enumerate(description["heads"]):
            question = from_json(head["name"], head["question"])
            heads.append(FittedEstimator.restore(question, new_estimator(name, question), head, unnested(at, arrays)))
        return cls(name, heads)


class EstimatorTrainer(Trainer):
    def __init__(
        self, name: str | None, estimators: dict[str, Any], pool: Pool, questions: list[Question], reporter: Reporter
    ) -> None:
        """`estimators` are unfitted, and by question."""
        super().__init__(pool)
        self._name, self._estimators, self._questions, self._reporter = name, estimators, questions, reporter
        self._corpus = pool.take(np.sort(pool.order))
        self._answers: Answers = {}
        self._heads: dict[str, FittedEstimator] = {}
        self._embedded: dict[str, Memo[np.ndarray]] = {}
        self._index: Block | None = None

    def update(self, answers: Answers) -> None:
        for question in self._questions:
            name, given = question.name, dict(answers[question.name])
            if given != self._answers.get(name):
                # Weights that have learnt an answer are not carried on once it is changed or taken back.
                grown = all(given.get(at) == answer for at, answer in self._answers.get(name, {}).items())
                head = self._fit(question, list(given.items()), self._heads.get(name) if grown else None)
                self._heads[name], self._answers[name] = head, given
                self._embedded.pop(name, None)
                if isinstance(head.estimator, NeuralEstimator):
                    self._embedded[name] = Memo(head.estimator.embed)

    def predictor(self) -> EstimatorPredictor:
        return EstimatorPredictor(self._name, list(self._heads.values()))

    def measure_scores(self) -> None:
        """Score each n-gram model by fitting it again without a fifth of the answers, which costs seconds."""
        for name, head in self._heads.items():
            given = list(self._answers[name].items())
            given = [given[row] for row in np.random.default_rng(0).permutation(len(given))]
            size = len(given) // 5
            if size and isinstance(head.estimator, TextEstimator) and name not in self._embedded:
                outputs = self._fit(head.question, given[size:], None).outputs(
                    self.pool.take([at for at, _ in given[:size]])
                )
                score = Score.of(head.question, [answer for _, answer in given[:size]], outputs, "a held-out fifth")
                self._heads[name] = replace(head, score=score)

    def labelled(self) -> tuple[np.ndarray, None]:
        return np.array(list(dict.fromkeys(at for given in self._answers.values() for at in given)), dtype=int), None

    def names(self, question: Question) -> Scorer | None:
        return self._reference.names(question)

    def outputs(self, question: Question, positions: np.ndarray, features: Features | None) -> np.ndarray:
        head = self._heads[question.name]
        if isinstance(head.estimator, TextEstimator) and len(positions):
            return head.as_outputs(head.estimator.predict_embedded(self._embed(question.name, positions)))
        return head.outputs(self.pool.take(positions))

    def embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        """Those of the first question that has a fitted estimator; the texts' wording until one has."""
        for name, head in self._heads.items():
            if head.estimator is not None:
                return self._embed(name, positions)
        return self.pool.features(positions).wording

    def fixed_embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        """Those of the first fitted model that is asked, so that a network passes over the whole pool only once."""
        if self._index is None:
            if all(head.estimator is None for head in self._heads.values()):
                return self.embeddings(positions, features)
            self._index = self.embeddings(np.arange(len(self.pool.texts)), None)
        return self._index[positions]

    def samples(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        head = self._heads[question.name]
        if head.estimator is None:
            return np.array([self.outputs(question, positions, features)] * count)
        samples = head.estimator.sample_predictions(self.pool.take(positions), count, int(rng.integers(2**32)))
        if len(positions) > 1 and not np.ptp(samples, axis=0).any():  # Only the loaded encoder can show this.
            raise InputError(
                "The model has no dropout in any layer that learns, so its samples are all alike. Use committee."
            )
        return np.array([head.as_outputs(sample) for sample in samples])

    def committee(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        given, texts = list(self._answers[question.name].items()), self.pool.take(positions)
        draws = rng.integers(max(1, len(given)), size=(count, len(given)))
        return np.array([self._fit(question, [given[row] for row in rows], None).outputs(texts) for rows in draws])

    @cached_property
    def _reference(self) -> ReferenceSample:
        return ReferenceSample(self.pool)

    def _fit(
        self, question: Question, given: list[tuple[int, Answer]], earlier: FittedEstimator | None
    ) -> FittedEstimator:
        texts, answers = self.pool.take([at for at, _ in given]), [answer for _, answer in given]
        estimator = self._estimators[question.name]
        return FittedEstimator.fit(question, estimator, texts, answers, self._corpus, self._reporter, earlier)

    def _embed(self, name: str, positions: np.ndarray) -> Block:
        """A network passes over each text once per fit, however many things a strategy asks about it."""
        texts = self.pool.take(positions)
        if name in self._embedded and texts:
            return np.array(self._embedded[name](texts))
        vectors = self._heads[name].estimator.embed(texts)
        return sparse.csr_array(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
