"""Every model but the fast one: an estimator per question, fitted again whenever its answers have changed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from tutelage.errors import InputError
from tutelage.features.pool import Pool
from tutelage.features.space import Block, Features
from tutelage.models.estimators.answerer import Answerer
from tutelage.models.estimators.base import TextEstimator
from tutelage.models.estimators.neural import NeuralEstimator
from tutelage.models.fast.priors import Reference
from tutelage.models.fast.ridge import LinearMap
from tutelage.models.memo import Memo
from tutelage.models.recipes import Recipe
from tutelage.models.score import Score
from tutelage.models.trainer import Answers, Trainer
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question


@dataclass(frozen=True)
class EstimatorPredictor:
    recipe: Recipe
    answerers: list[Answerer]

    @property
    def questions(self) -> list[Question]:
        return [answerer.question for answerer in self.answerers]

    def prepare(self, texts: list[str]) -> None:
        pass

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        return [answerer.outputs(texts) for answerer in self.answerers]


class EstimatorTrainer(Trainer):
    def __init__(self, recipe: Recipe, pool: Pool, questions: list[Question], reporter: Reporter) -> None:
        super().__init__(pool)
        self._recipe, self._questions, self._reporter = recipe, questions, reporter
        self._corpus = pool.take(np.sort(pool.order))
        self._answers: Answers = {}
        self._answerers: dict[str, Answerer] = {}
        self._embedded: dict[str, Memo[np.ndarray]] = {}
        self._index: Block | None = None

    def update(self, answers: Answers) -> None:
        for question in self._questions:
            name, given = question.name, dict(answers[question.name])
            if given != self._answers.get(name):
                # Weights that have learnt an answer are not carried on once it is changed or taken back.
                grown = all(given.get(at) == answer for at, answer in self._answers.get(name, {}).items())
                answerer = self._fit(question, list(given.items()), self._answerers.get(name) if grown else None)
                self._answerers[name], self._answers[name] = answerer, given
                self._embedded.pop(name, None)
                if isinstance(answerer.estimator, NeuralEstimator):
                    self._embedded[name] = Memo(answerer.estimator.embed)

    def predictor(self) -> EstimatorPredictor:
        return EstimatorPredictor(self._recipe, list(self._answerers.values()))

    def judge(self) -> None:
        """Score each n-gram model by fitting it again without a fifth of the answers, which costs seconds."""
        for name, answerer in self._answerers.items():
            given = list(self._answers[name].items())
            given = [given[row] for row in np.random.default_rng(0).permutation(len(given))]
            size = len(given) // 5
            if size and isinstance(answerer.estimator, TextEstimator) and name not in self._embedded:
                outputs = self._fit(answerer.question, given[size:], None).outputs(
                    self.pool.take([at for at, _ in given[:size]])
                )
                score = Score.of(answerer.question, [own for _, own in given[:size]], outputs, "a held-out fifth")
                self._answerers[name] = replace(answerer, score=score)

    def labelled(self) -> tuple[np.ndarray, None]:
        return np.array(list(dict.fromkeys(at for given in self._answers.values() for at in given)), dtype=int), None

    def names(self, question: Question) -> LinearMap | None:
        return self._reference.names(question)

    def outputs(self, question: Question, positions: np.ndarray, features: Features | None) -> np.ndarray:
        answerer = self._answerers[question.name]
        if isinstance(answerer.estimator, TextEstimator) and len(positions):
            return answerer.as_outputs(answerer.estimator.predict_embedded(self._embed(question.name, positions)))
        return answerer.outputs(self.pool.take(positions))

    def embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        """Those of the first question that has a fitted estimator; the texts' wording until one has."""
        for name, answerer in self._answerers.items():
            if answerer.estimator is not None:
                return self._embed(name, positions)
        return self.pool.features(positions).wording

    def fixed_embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        """Those of the first fitted model that is asked, so that a network passes over the whole pool only once."""
        if self._index is None:
            if all(answerer.estimator is None for answerer in self._answerers.values()):
                return self.embeddings(positions, features)
            self._index = self.embeddings(np.arange(len(self.pool.texts)), None)
        return self._index[positions]

    def samples(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        answerer = self._answerers[question.name]
        if answerer.estimator is None:
            return np.array([self.outputs(question, positions, features)] * count)
        samples = answerer.estimator.sample_predictions(self.pool.take(positions), count, int(rng.integers(2**32)))
        if len(positions) > 1 and not np.ptp(samples, axis=0).any():  # Only the loaded encoder can show this.
            raise InputError(
                "The model has no dropout in any layer that learns, so its samples are all alike. Use committee."
            )
        return np.array([answerer.as_outputs(sample) for sample in samples])

    def committee(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        given, texts = list(self._answers[question.name].items()), self.pool.take(positions)
        draws = rng.integers(max(1, len(given)), size=(count, len(given)))
        return np.array([self._fit(question, [given[row] for row in rows], None).outputs(texts) for rows in draws])

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self.pool)

    def _fit(self, question: Question, given: list[tuple[int, Answer]], earlier: Answerer | None) -> Answerer:
        texts, answers = self.pool.take([at for at, _ in given]), [answer for _, answer in given]
        estimator = self._recipe.estimators[question.name]
        return Answerer.fit(question, estimator, texts, answers, self._corpus, self._reporter, earlier)

    def _embed(self, name: str, positions: np.ndarray) -> Block:
        """A network passes over each text once per fit, however many things a strategy asks about it."""
        texts = self.pool.take(positions)
        if name in self._embedded and texts:
            return np.array(self._embedded[name](texts))
        vectors = self._answerers[name].estimator.embed(texts)
        return sparse.csr_array(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
