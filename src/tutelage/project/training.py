"""Train on a project's answers, and use what its shelf holds already."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from tutelage.dataset import Examples
from tutelage.models import saved
from tutelage.models.catalogue import Recipe
from tutelage.models.model import Model
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.training import train
from tutelage.project.shelf import Record, Shelf, due, suits
from tutelage.questions import Question
from tutelage.reporting import Reporter


def train_and_keep(
    examples: Examples, recipe: Recipe, questions: list[Question], shelf: Shelf, cache: Path, reporter: Reporter
) -> Model:
    """`questions` are all of the project's. A slow model is kept, and never trained twice on the same."""
    if not recipe.slow:
        return train(examples, recipe, reporter, cache=cache)
    asked = [question.to_json() for question in examples.questions]
    identity = [version("tutelage"), examples.texts, asked, examples.answers, asdict(recipe)]
    key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    if same := [record for record in shelf.records() if record["key"] == key]:
        reporter.note(f"The project's model {same[-1]['number']} has learnt just these answers, so it is used.")
        return saved.read(shelf.path(same[-1]["number"]), reporter, cache)
    model = train(examples, recipe, reporter, cache=cache)
    if isinstance(model._predictor, BlendPredictor):
        # One that had to do without its reader must not pass for the real thing later.
        record: Record = {"key": key if model._predictor.slow.whole else None, "effort": recipe.effort.name}
        shelf.add(model, record | {"encoder": recipe.encoder}, questions)
    return model


def best_model(examples: Examples, recipe: Recipe, shelf: Shelf, cache: Path, reporter: Reporter) -> Model:
    """A fresh fast model with the served slow one, which is trained first only if it is well behind the answers."""
    questions, records = examples.questions, shelf.records()
    counts = {question.name: len(examples.answered(question)[0]) for question in questions}
    served = shelf.served(records)
    usual = recipe.slow and recipe.reader == "auto" and recipe.effort.name == "normal"
    if not usual or not served or not suits(served, questions, recipe.encoder):
        return train_and_keep(examples, recipe, questions, shelf, cache, reporter)
    if due(records, questions, recipe.encoder, counts):
        train_and_keep(examples, recipe, questions, shelf, cache, reporter)
        served = shelf.served(shelf.records()) or served
    reporter.note(f"Using the slow part of the project's model {served['number']}.")
    stored = saved.read(shelf.path(served["number"]), reporter, cache)._predictor
    assert isinstance(stored, BlendPredictor)
    return train(examples, recipe, reporter, cache=cache, slow=stored.slow)
