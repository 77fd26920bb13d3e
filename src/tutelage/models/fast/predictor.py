"""The fast model: one head per question, on the features of a pool."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from tutelage.features.blocks import Block
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.pool import Pool
from tutelage.features.space import Features, FeatureSpace
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.models.fast.head import Head, HeadTrainer
from tutelage.models.fast.posterior import ScoreDraws
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.fast.ridge import Adjustment, LinearMap
from tutelage.models.interfaces import Arrays, Predictor, State
from tutelage.models.trainer import Answers, Trainer
from tutelage.questions import Question


@dataclass(frozen=True)
class FastPredictor(Predictor):
    space: FeatureSpace
    heads: list[Head]
    fit_without_guesses: Callable[[], list[Head]] | None = None

    @property
    def questions(self) -> list[Question]:
        return [head.question for head in self.heads]

    @property
    def encoders(self) -> list[EncoderFiles]:
        return self.space.encoders

    @property
    def runtime(self) -> str | None:
        return next((source.info.runtime for source in self.space.sources), None)

    @property
    def uses_guesses(self) -> bool:
        return bool(self.space.guesses)

    def without_guesses(self) -> Self:
        if not self.uses_guesses:
            return self
        assert self.fit_without_guesses
        return type(self)(self.space.without_guesses(), self.fit_without_guesses())

    def storing_nothing(self) -> Self:
        return replace(self, space=self.space.storing_nothing())

    def prepare(self, texts: list[str]) -> None:
        self.space.prepare(texts)

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        features = self.space.transform(texts)
        return [head.outputs(features) for head in self.heads]

    def state(self) -> State:
        if self.uses_guesses:
            description, arrays = self.without_guesses().state()
            return description | {"had_guesses": True}, arrays
        arrays = self.space.to_arrays()
        for index, head in enumerate(self.heads):
            arrays |= head.to_arrays(index)
        encoder = next((asdict(source.info) for source in self.space.sources), None)
        return {"model": "fast", "encoder": encoder, "heads": [head.describe() for head in self.heads]}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays, encoders: EncoderFolder) -> Self:
        heads = [Head.restore(index, stored, arrays) for index, stored in enumerate(description["heads"])]
        source = encoders.embeddings(Encoder, description["encoder"]) if description["encoder"] else None
        space = FeatureSpace.restore(arrays, source)
        if not {size for head in description["heads"] for size in head["groups"].items()} <= space.sizes().items():
            raise ValueError("its features do not match its heads")
        return cls(space, heads)


class FastTrainer(Trainer):
    """Keeps the heads up to date with the answers, in one feature space of a pool."""

    refits_quickly = True

    def __init__(
        self,
        pool: Pool,
        questions: list[Question],
        adjustments: Mapping[str, Adjustment],
        background: Executor | None = None,
    ) -> None:
        super().__init__(pool)
        self.reference = reference = ReferenceSample(pool)
        self._trainers = {
            question.name: HeadTrainer(question, reference, adjustments.get(question.name, Adjustment()), background)
            for question in questions
        }
        self._questions, self._adjustments = questions, adjustments
        self._heads: dict[str, Head] = {}
        self._labelled: Features = reference.features[:0]
        self._rows: dict[int, int] = {}
        self._incomplete: set[int] = set()
        self._fitted_on: Answers = {}

    @property
    def outdated(self) -> bool:
        return self.reference.space is not self.pool.space

    def update(self, answers: Answers) -> None:
        if any(self.pool.ready[position] for position in self._incomplete):
            self._forget()
        self._gather(dict.fromkeys(position for given in answers.values() for position in given))
        for name, trainer in self._trainers.items():
            if answers[name] != self._fitted_on.get(name):
                rows = [self._rows[position] for position in answers[name]]
                whole = rows == list(range(len(self._labelled)))
                given = dict(answers[name])
                self._heads[name] = trainer.fit(given, self._labelled if whole else self._labelled[rows])
                self._fitted_on[name] = given

    def predictor(self) -> FastPredictor:
        space, heads = self.reference.space_for(*self._questions), list(self._heads.values())
        later = cache(partial(self.heads_without_guesses, dict(self._fitted_on))) if space.guesses else None
        return FastPredictor(space, heads, later)

    def heads_without_guesses(self, answers: Answers) -> list[Head]:
        """Fitted anew: what the guesses say of a text must now be learnt from its words."""
        heads = []
        for question in self._questions:
            adjustment, given = self._adjustments.get(question.name, Adjustment()), answers[question.name]
            trainer = HeadTrainer(question, self.reference, adjustment, use_guesses=False)
            heads.append(trainer.fit(given, self.reference.space.transform(self.pool.take(list(given)))))
        return heads

    def labelled(self) -> tuple[np.ndarray, Features]:
        return np.array(list(self._rows), dtype=int), self._labelled

    def names(self, question: Question) -> LinearMap | None:
        return self._trainers[question.name].names

    def outputs(self, question: Question, positions: np.ndarray, features: Features | None) -> np.ndarray:
        head = self._heads[question.name]
        return self.pool.map(head.outputs, positions) if features is None else head.outputs(features)

    def embeddings(self, positions: np.ndarray, features: Features | None) -> Block:
        return self.pool.map(lambda part: part.meaning, positions) if features is None else features.meaning

    def samples(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self._draw(ScoreDraws.posterior, question, positions, features, count, rng)

    def committee(
        self, question: Question, positions: np.ndarray, features: Features | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self._draw(ScoreDraws.resampled, question, positions, features, count, rng)

    def _draw(
        self,
        method: Callable[[ScoreDraws, int, np.random.Generator], np.ndarray],
        question: Question,
        positions: np.ndarray,
        features: Features | None,
        count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        head, features = self._heads[question.name], self.pool.features(positions) if features is None else features
        if not head.answers:
            return np.array([head.outputs(features)] * count)
        draws = method(self._trainers[question.name].draws(features), count, rng)
        return np.array([head.calibration.outputs(question, scores) for scores in draws])

    def _gather(self, wanted: dict[int, None]) -> None:
        if not wanted.keys() >= self._rows.keys():
            kept = [position for position in self._rows if position in wanted]
            self._labelled = self._labelled[np.array([self._rows[position] for position in kept], dtype=int)]
            self._rows = {position: row for row, position in enumerate(kept)}
        new = [position for position in wanted if position not in self._rows]
        if new:
            self._incomplete.update(position for position in new if not self.pool.ready[position])
            features = self.pool.features(new)
            self._labelled = self._labelled + features if self._rows else features
            self._rows.update(zip(new, range(len(self._rows), len(self._labelled)), strict=True))

    def _forget(self) -> None:
        """Some labelled texts have been encoded since they were learnt from."""
        self._labelled = self._labelled[:0]
        self._rows, self._incomplete, self._fitted_on = {}, set(), {}
        for trainer in self._trainers.values():
            trainer.forget_features()
