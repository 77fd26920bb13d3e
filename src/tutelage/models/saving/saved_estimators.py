"""The estimators' part of a saved model. They are found again by the model's name, never by a path to code."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tutelage.models.estimators.answerer import Answerer
from tutelage.models.estimators.refitting import EstimatorPredictor
from tutelage.models.recipes import Recipe, new_estimator
from tutelage.models.score import Score
from tutelage.questions import from_json
from tutelage.specs import plain


def describe(predictor: EstimatorPredictor) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    predictor.recipe.check_can_be_saved()
    heads = []
    arrays: dict[str, np.ndarray] = {}
    for index, answerer in enumerate(predictor.answerers):
        fitted = answerer.estimator
        if fitted is not None:
            arrays |= {f"{index}/{name}": values for name, values in fitted.to_arrays().items()}
        heads.append(
            {
                "name": answerer.question.name,
                "question": answerer.question.to_json(),
                "answers": answerer.answers,
                "score": answerer.score and asdict(answerer.score),
                "usual": answerer.usual,
                "slack": answerer.slack,
                "settings": None if fitted is None else _settings(fitted),
            }
        )
    return {"model": predictor.recipe.name, "heads": heads}, arrays


def restore(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> EstimatorPredictor:
    answerers, estimators = [], {}
    for index, head in enumerate(description["heads"]):
        question = from_json(head["name"], head["question"])
        estimators[question.name], fitted = new_estimator(description["model"], question), None
        if head["settings"] is not None:
            own = {name.partition("/")[2]: values for name, values in arrays.items() if name.startswith(f"{index}/")}
            fitted = estimators[question.name].set_params(**head["settings"])
            fitted.from_arrays(own)
        if len(head["usual"]) != question.encode([]).shape[1]:
            raise ValueError("its labels do not match its arrays")
        answerers.append(Answerer(question, fitted, head["usual"], head["slack"], head["answers"], Score.stored(head)))
        answerers[-1].outputs(["text"])  # Arrays that do not fit together fail here, as damage, and not later.
    return EstimatorPredictor(Recipe(description["model"], "none", estimators), answerers)


def _settings(estimator: Any) -> dict[str, Any]:
    """Those that JSON can hold. Any others come back as the entry point makes them."""
    settings = {name: plain(value) for name, value in estimator.get_params().items()}
    return {name: value for name, value in settings.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)
