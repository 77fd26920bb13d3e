"""The estimators' part of a saved model. They are found again by the model's name, never by a path to code."""

import json
from typing import Any

import numpy as np

from tutelage.models.catalogue import Recipe, new_estimator
from tutelage.models.refitting import EstimatorPredictor
from tutelage.models.wrapped import Answerer
from tutelage.questions import from_json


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
                "usual": answerer.usual,
                "slack": answerer.slack,
                "settings": None
                if fitted is None
                else json.loads(json.dumps(fitted.get_params(False), default=_plain)),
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
        answerers.append(Answerer(question, fitted, head["usual"], head["slack"], head["answers"]))
        answerers[-1].outputs(["text"])  # Arrays that do not fit together fail here, as damage, and not later.
    return EstimatorPredictor(Recipe(description["model"], "none", estimators), answerers)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
