"""Train a model once, on all the answers there are."""

from pathlib import Path

import numpy as np

from tutelage.data.examples import Examples
from tutelage.errors import InputError, listing, quote
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Model
from tutelage.models.recipes import Recipe
from tutelage.models.slow.blend import SlowModel, blended
from tutelage.models.slow.training import train_slow
from tutelage.models.trainer import start_trainer
from tutelage.progress import Reporter
from tutelage.questions import LabelQuestion


def train(
    examples: Examples,
    recipe: Recipe,
    reporter: Reporter,
    *,
    cache: Path | None = None,
    fall_back: bool = True,
    slow: SlowModel | None = None,
) -> Model:
    """Unanswered texts help too: they show how the texts cluster.

    With `fall_back`, an encoder that was left to `auto` and cannot be had gives a warning and a model on n-grams.
    A `slow` model that is given is used, and none is trained.
    """
    answers = {question.name: dict(zip(*examples.answered(question), strict=True)) for question in examples.questions}
    questions = [question for question in examples.questions if answers[question.name]]
    if not questions:
        raise InputError("There are no answers to learn from yet. Label some texts with `tutelage label` first.")
    for question in examples.questions:
        if question not in questions:
            reporter.warn(f"{quote(question.name)} has no answers yet, so the model leaves it out.")
        elif isinstance(question, LabelQuestion) and (unseen := question.unseen(list(answers[question.name].values()))):
            reporter.warn(f"{quote(question.name)} has no example of {listing(unseen)}. Expect that to be missed.")
    pool = Pool(examples.texts, np.arange(len(examples.texts)) if examples.shuffled else None)
    pool.use(open_embeddings(recipe.encoder, pool.sample(), reporter, cache, fall_back=fall_back))
    if pool.source:
        pool.source.prepare(pool.sample() + pool.take(sorted({at for given in answers.values() for at in given})))
    trainer = start_trainer(recipe, pool, questions, reporter)
    trainer.update({question.name: answers[question.name] for question in questions})
    trainer.judge()
    predictor = trainer.predictor()
    del trainer  # It holds the features of all answered texts.
    if recipe.slow and pool.source and isinstance(predictor, FastPredictor):
        slow = slow or train_slow(recipe, pool, predictor, answers, reporter, cache=cache, fall_back=fall_back)
        predictor = blended(predictor, slow)
    return Model(predictor, examples.text_column)
