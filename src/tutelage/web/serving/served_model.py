"""A model that answers requests one at a time, and watches for texts that are unlike its training texts."""

import threading
from collections import deque
from typing import Any

from tutelage import limits
from tutelage.errors import InputError
from tutelage.features.familiarity import too_many, warning
from tutelage.models.model import CANNOT_TELL, Model
from tutelage.progress import Reporter
from tutelage.questions import LabelQuestion
from tutelage.texts import check_texts

_STEP = 256  # Texts. The model and its test for unfamiliar texts share the vectors of one step.
_FEWEST_WATCHED, _MOST_WATCHED = 20, 500  # The latest texts, over all requests.


class ServedModel:
    def __init__(self, model: Model, reporter: Reporter) -> None:
        self._model, self._reporter, self._one_at_a_time = model, reporter, threading.Lock()
        self._latest: deque[bool] = deque(maxlen=_MOST_WATCHED)
        self._quiet_for = 0  # Texts, after a warning.

    def reply(self, texts: list[str]) -> dict[str, Any]:
        """The `predictions` and which texts are `unfamiliar`, with None for a blank text, and any `warning`."""
        if any(len(text) > limits.TEXT_CHARACTERS for text in check_texts(texts)):
            raise InputError(f"A text has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or split it up.")
        familiarity, real = self._model.familiarity, [text for text in texts if text.strip()]
        predictions: list[dict[str, Any]] = []
        unfamiliar: list[bool] = []
        with self._one_at_a_time:
            for step in (real[start : start + _STEP] for start in range(0, len(real), _STEP)):
                predictions += _predictions(self._model, step)
                unfamiliar += familiarity.unfamiliar(step).tolist() if familiarity else []
            self._watch(unfamiliar)
        return {
            "predictions": _by_text(predictions, texts),
            "unfamiliar": _by_text(unfamiliar, texts) if familiarity else None,
            "warning": warning(sum(unfamiliar), len(real)) if familiarity else CANNOT_TELL,
        }

    def _watch(self, unfamiliar: list[bool]) -> None:
        """Tell whoever runs the server too, since a client may send one text at a time, or read no warnings."""
        self._latest.extend(unfamiliar)
        self._quiet_for -= len(unfamiliar)
        counts = sum(self._latest), len(self._latest)
        if self._quiet_for <= 0 and len(self._latest) >= _FEWEST_WATCHED and too_many(*counts):
            self._reporter.warn(f"In the latest requests, {warning(*counts)}")
            self._quiet_for = _MOST_WATCHED


def _by_text(results: list[Any], texts: list[str]) -> list[Any]:
    remaining = iter(results)
    return [next(remaining) if text.strip() else None for text in texts]


def _predictions(model: Model, texts: list[str]) -> list[dict[str, Any]]:
    outputs, found = model.outputs(texts), [dict[str, Any]() for _ in texts]
    for question in model.predictor.questions:
        output = outputs[question.name]
        for row, value, confidence in zip(
            found, question.decode(output), question.confidence(output).tolist(), strict=True
        ):
            row[question.name] = {"value": value, "confidence": round(confidence, 4)}
        if isinstance(question, LabelQuestion):
            for row, shares in zip(found, question.probabilities(output).round(4).tolist(), strict=True):
                row[question.name]["probabilities"] = dict(zip(question.labels, shares, strict=True))
    return found
