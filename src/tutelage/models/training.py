"""Train a model: first the fast one or an estimator, and then the slow one if the recipe has it."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from tutelage.data.examples import Examples
from tutelage.errors import InputError, listing, quote
from tutelage.features.familiarity import MOST_TEXTS, Familiarity
from tutelage.features.guesses import GuessSource
from tutelage.features.pool import Pool
from tutelage.features.vectors import VectorSource, open_vectors
from tutelage.models.fast.predictor import FastPredictor, FastTrainer
from tutelage.models.interfaces import Predictor
from tutelage.models.model import Model
from tutelage.models.recipes import Recipe
from tutelage.models.slow.blend import BlendPredictor, SlowModel
from tutelage.models.slow.holding_out import hold_out
from tutelage.models.slow.training import train_slow
from tutelage.models.trainer import Answers, Trainer
from tutelage.progress import Reporter
from tutelage.questions import LabelQuestion, Question


def train(examples: Examples, recipe: Recipe, reporter: Reporter, *, fall_back: bool = True) -> Model:
    fit = Fit.to_examples(examples, recipe, reporter, fall_back=fall_back)
    return fit.model(fit.train_slow())


def start_trainer(
    recipe: Recipe, pool: Pool, questions: list[Question], reporter: Reporter, background: Executor | None = None
) -> Trainer:
    if recipe.fast:
        return FastTrainer(pool, questions, recipe.adjustments, background)
    from tutelage.models.estimators.predictor import EstimatorTrainer

    return EstimatorTrainer(recipe.name, recipe.estimators, pool, questions, reporter)


@dataclass(frozen=True)
class Fit:
    """A predictor that has learnt all the answers, before a slow model joins it.

    With `fall_back`, an encoder or reader that was left to `auto` and cannot be had gives a warning, and is left out.
    """

    predictor: Predictor
    recipe: Recipe
    pool: Pool
    answers: Answers
    reporter: Reporter
    cache: Path | None = None
    fall_back: bool = False
    text_column: str | None = None
    began: float = field(default_factory=time.monotonic)  # When its time budget started to run.

    @classmethod
    def to_examples(
        cls,
        examples: Examples,
        recipe: Recipe,
        reporter: Reporter,
        cache: Path | None = None,
        *,
        fall_back: bool = True,
        guesses: Sequence[GuessSource] = (),
    ) -> Self:
        """Unanswered texts help too: they show how the texts cluster."""
        guesses = [source for source in guesses if recipe.fast and source.question in examples.questions]
        questions = _answered_questions(examples, [source.question for source in guesses], reporter)
        answers = {question.name: dict(zip(*examples.answered(question), strict=True)) for question in questions}
        pool = Pool(examples.texts, np.arange(len(examples.texts)) if examples.shuffled else None)
        pool.use(open_vectors(recipe.encoder, pool.sample(), reporter, cache, fall_back=fall_back))
        pool.use_guesses(guesses)
        began = time.monotonic()
        if pool.source:
            pool.source.prepare(pool.sample() + pool.take(sorted({at for given in answers.values() for at in given})))
        trainer = start_trainer(recipe, pool, questions, reporter)
        trainer.update(answers)
        trainer.measure_scores()
        return cls(trainer.predictor(), recipe, pool, answers, reporter, cache, fall_back, examples.text_column, began)

    @property
    def fast_to_blend(self) -> FastPredictor | None:
        """The predictor, if a slow model can join it."""
        wanted = self.recipe.slow and self.pool.source
        return self.predictor if wanted and isinstance(self.predictor, FastPredictor) else None

    def train_slow(self, audited: Mapping[str, int] | None = None) -> SlowModel | None:
        """None if none is wanted, fits the time or has a question that is ready. `audited` is as for `hold_out`."""
        fast = self.fast_to_blend
        if not fast or not (splits := hold_out(self.pool, fast.questions, self.answers, audited, self.reporter)):
            return None
        return train_slow(
            self.recipe, self.pool, fast, splits, self.reporter, self.cache, fall_back=self.fall_back, began=self.began
        )

    def model(self, slow: SlowModel | None) -> Model:
        """A slow model that was judged and left out stays, without its members, so that its verdict is kept."""
        fast = self.fast_to_blend
        predictor = BlendPredictor(fast, slow) if fast and slow else self.predictor
        return Model(predictor, self.text_column, familiarity=partial(Familiarity.fit, *self._known_texts()))

    def _known_texts(self) -> tuple[list[str], VectorSource | None, list[str]]:
        """As `Familiarity.fit` takes them: the pool's sample and the other answered texts, which are all encoded."""
        pool, answered = self.pool, [position for given in self.answers.values() for position in given]
        order = pool.order[len(pool.reference) :]
        return pool.take(pool.reference), pool.source, pool.take(order[np.isin(order, answered)][:MOST_TEXTS])


def _answered_questions(examples: Examples, guessed: list[Question], reporter: Reporter) -> list[Question]:
    """Guesses can stand in for a question's first answers."""
    answers = {question: examples.answered(question)[1] for question in examples.questions}
    if not any(answers.values()) and not guessed:
        raise InputError("There are no answers to learn from yet. Label some texts with `tutelage label` first.")
    for question, given in answers.items():
        if not given:
            result = "its predictions rest on the guesses" if question in guessed else "the model leaves it out"
            reporter.warn(f"{quote(question.name)} has no answers yet, so {result}.")
        elif isinstance(question, LabelQuestion) and (unseen := question.unseen(given)):
            reporter.warn(f"{quote(question.name)} has no example of {listing(unseen)}. Expect that to be missed.")
    return [question for question, given in answers.items() if given or question in guessed]
