"""95% intervals: Wilson's for a share, and by resampling the texts for a question's other measures."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.questions import LabelQuestion, Question

Interval = dict[str, float | None]
Measures = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From a row of weights per resample, with a column per text, to each measure per resample. NaN is "not defined"."""

RESAMPLES = 2000
UNKNOWN: Interval = {"estimate": None, "low": None, "high": None}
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
        return {"accuracy": weights @ right / len(right), **question.f1_scores(weights @ hits, weights @ marks)}

    return weighted


def difference(first: Measures, second: Measures) -> Measures:
    """Both are measured on the same resamples, so what the texts have in common cancels."""

    def weighted(weights: np.ndarray) -> dict[str, np.ndarray]:
        others = second(weights)
        return {name: values - others[name] for name, values in first(weights).items()}

    return weighted


def bootstrap(measure: Measures, texts: int, resamples: int = RESAMPLES) -> dict[str, Interval]:
    """By measure, its `estimate` and the `low` and `high` ends of the percentile interval."""
    parts = [measure(weights) for weights in _resampled(texts, resamples)]
    figures: dict[str, Interval] = {}
    for name, (estimate,) in measure(np.ones((1, texts))).items():
        values = np.concatenate([part[name] for part in parts])
        figures[name] = {"estimate": None if np.isnan(estimate) else float(estimate), "low": None, "high": None}
        if texts > 1 and len(values := values[~np.isnan(values)]):
            figures[name]["low"], figures[name]["high"] = np.quantile(values, [0.025, 0.975]).tolist()
    return figures


def proportion(marks: np.ndarray, may_hit: int = 0, may_miss: int = 0, worth: float = 1) -> Interval:
    """The share of true marks, with Wilson's interval: resampling a few texts without a mistake would give none.

    The interval allows for up to `may_hit` more marks that are true, or up to `may_miss` more that are false.
    Marks that depend on each other are `worth` less than 1 each.
    """
    if not len(marks):
        return dict(UNKNOWN)
    hits, estimate = int(marks.sum()), float(marks.mean())
    low = _wilson(worth * hits, worth * (len(marks) + may_miss), -1)
    high = _wilson(worth * (hits + may_hit), worth * (len(marks) + may_hit), 1)
    return {"estimate": estimate, "low": max(0.0, min(low, estimate)), "high": min(1.0, max(high, estimate))}


def share(marks: np.ndarray) -> dict[str, Any]:
    return proportion(marks) | {"texts": len(marks)}


def _wilson(hits: float, texts: float, side: int) -> float:
    estimate, pull = hits / texts, Z**2 / texts
    return float((estimate + pull / 2 + side * (pull * estimate * (1 - estimate) + pull**2 / 4) ** 0.5) / (1 + pull))


def _resampled(texts: int, resamples: int) -> Iterator[np.ndarray]:
    rng, step = np.random.default_rng(0), max(1, _CELLS_AT_ONCE // texts)
    for start in range(0, resamples, step):
        draws = rng.integers(texts, size=(min(step, resamples - start), texts))
        yield np.array([np.bincount(row, minlength=texts) for row in draws], dtype=float)
