"""95% intervals for a question's measures, by resampling the texts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.questions import Choice, LabelQuestion, Question

Measures = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From a row of weights per resample, with a column per text, to each measure per resample. NaN is "not defined"."""

RESAMPLES = 2000
Z = 1.959963984540054
_CELLS_AT_ONCE = 4_000_000


def measures(question: Question, truth: Sequence[Any], predicted: Sequence[Any]) -> Measures:
    """The measures of `Question.score`, for weighted texts."""
    if not isinstance(question, LabelQuestion):
        errors = np.subtract(predicted, truth)
        return lambda weights: {
            "rmse": np.sqrt(weights @ errors**2 / len(errors)),
            "mae": weights @ np.abs(errors) / len(errors),
        }
    actual, guessed = question.indicators(truth), question.indicators(predicted)
    right = (actual == guessed).all(axis=1)
    hits, marks = sparse.csr_array(actual & guessed, dtype=float), sparse.csr_array(actual + guessed.astype(np.int8))

    def weighted(weights: np.ndarray) -> dict[str, np.ndarray]:
        doubled_hits, marked = 2 * (weights @ hits), weights @ marks
        with np.errstate(invalid="ignore"):
            by_label = doubled_hits / marked
            macro = np.nansum(by_label, axis=1) / (marked > 0).sum(axis=1)
            micro = doubled_hits.sum(axis=1) / marked.sum(axis=1)
        f1 = micro
        if isinstance(question, Choice):
            f1 = by_label[:, question.labels.index(question.yes)] if question.yes else macro
        return {"accuracy": weights @ right / len(right), "f1": f1, "macro_f1": macro, "micro_f1": micro}

    return weighted


def difference(first: Measures, second: Measures) -> Measures:
    """Both are measured on the same resamples, so what the texts have in common cancels."""

    def weighted(weights: np.ndarray) -> dict[str, np.ndarray]:
        others = second(weights)
        return {name: values - others[name] for name, values in first(weights).items()}

    return weighted


def bootstrap(measure: Measures, texts: int, resamples: int = RESAMPLES) -> dict[str, dict[str, float | None]]:
    """By measure, its `estimate` and the `low` and `high` ends of the percentile interval."""
    parts = [measure(weights) for weights in _resampled(texts, resamples)]
    figures: dict[str, dict[str, float | None]] = {}
    for name, (estimate,) in measure(np.ones((1, texts))).items():
        values = np.concatenate([part[name] for part in parts])
        figures[name] = {"estimate": None if np.isnan(estimate) else float(estimate), "low": None, "high": None}
        if texts > 1 and len(values := values[~np.isnan(values)]):
            figures[name]["low"], figures[name]["high"] = np.quantile(values, [0.025, 0.975]).tolist()
    return figures


def share(marks: np.ndarray) -> dict[str, Any]:
    """The share of true marks, with Wilson's interval: resampling a few texts without a mistake would give none."""
    if not len(marks):
        return {"estimate": None, "low": None, "high": None, "texts": 0}
    estimate, pull = float(marks.mean()), Z**2 / len(marks)
    centre, half = estimate + pull / 2, (pull * estimate * (1 - estimate) + pull**2 / 4) ** 0.5
    low, high = min((centre - half) / (1 + pull), estimate), max((centre + half) / (1 + pull), estimate)
    return {"estimate": estimate, "low": max(low, 0.0), "high": min(high, 1.0), "texts": len(marks)}


def _resampled(texts: int, resamples: int) -> Iterator[np.ndarray]:
    rng, step = np.random.default_rng(0), max(1, _CELLS_AT_ONCE // texts)
    for start in range(0, resamples, step):
        draws = rng.integers(texts, size=(min(step, resamples - start), texts))
        yield np.array([np.bincount(row, minlength=texts) for row in draws], dtype=float)
