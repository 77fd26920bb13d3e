"""Judge a model on answers that it has not seen."""

from typing import Any

from tutelage.dataset import Examples
from tutelage.models.model import Model
from tutelage.questions import find
from tutelage.reporting import Reporter


def evaluate(model: Model, examples: Examples, reporter: Reporter) -> dict[str, dict[str, Any]]:
    """Each question's scores, on the texts that have an answer to it."""
    outputs = model._outputs(examples.texts, reporter)
    scores = {}
    for question in examples.questions:
        rows, truth = examples.answered(question)
        scores[question.name] = {
            **question.score(truth, find(model._questions, question.name).decode(outputs[question.name][rows])),
            "texts": len(rows),
        }
    return scores
