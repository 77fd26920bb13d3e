"""The parts of one question's error analysis, as plain values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from tutelage.quality import intervals
from tutelage.quality.baseline import trivial_answer
from tutelage.quality.evaluation.predictions import Predictions
from tutelage.questions import Choice, LabelQuestion, Rating

_BINS, _FEWEST_IN_A_BIN = 10, 20
_MOST_MISTAKES = 500


def scores(predictions: Predictions) -> dict[str, Any]:
    measure = intervals.measures(predictions.question, predictions.truth, predictions.predicted)
    return {
        **predictions.question.score(predictions.truth, predictions.predicted),
        "texts": len(predictions),
        "intervals": intervals.bootstrap(measure, len(predictions)),
    }


def baseline(predictions: Predictions) -> dict[str, Any]:
    """One answer for every text: these texts' commonest, or their mean. F1 for yes/no has its own, always yes."""
    question, truth = predictions.question, predictions.truth
    answer = trivial_answer(question, truth)
    figures = {key: value for key, value in question.score(truth, [answer] * len(truth)).items() if key != "labels"}
    if isinstance(question, Choice) and question.yes:
        figures["always_yes_f1"] = question.score(truth, [question.yes] * len(truth))["f1"]
    return {"answer": answer, **figures}


def confusion(predictions: Predictions) -> dict[str, Any]:
    """A true label per row and a predicted one per column. For multi-label, a table of absent and present per label."""
    question = predictions.question
    assert isinstance(question, LabelQuestion)
    actual, guessed = question.indicators(predictions.truth), question.indicators(predictions.predicted)
    if isinstance(question, Choice):
        counts = np.zeros((len(question.labels),) * 2, dtype=int)
        np.add.at(counts, (actual.argmax(axis=1), guessed.argmax(axis=1)), 1)
    else:
        cells = [[(rows & columns).sum(axis=0) for columns in (~guessed, guessed)] for rows in (~actual, actual)]
        counts = np.moveaxis(np.array(cells), -1, 0)
    return {"labels": list(question.labels), "counts": counts.tolist()}


def calibration(predictions: Predictions) -> dict[str, Any]:
    """`error` is the mean gap between confidence and the share that is right."""
    bins: list[dict[str, Any]] = [
        {"confidence": float(predictions.confidence[rows].mean()), "right": intervals.share(predictions.right[rows])}
        for rows in _binned(predictions.confidence)
    ]
    gaps = [part["right"]["texts"] * abs(part["confidence"] - part["right"]["estimate"]) for part in bins]
    return {"error": sum(gaps) / len(predictions), "bins": bins}


def residuals(predictions: Predictions) -> dict[str, Any]:
    errors, predicted, truth = predictions.residuals, np.array(predictions.predicted), np.array(predictions.truth)
    reach = float(np.abs(errors).max()) or 1.0
    counts, edges = np.histogram(errors, 21, (-reach, reach))
    by_prediction = [
        {"predicted": float(predicted[rows].mean()), "true": float(truth[rows].mean()), "texts": len(rows)}
        | dict(zip(("low", "high"), np.quantile(truth[rows], [0.1, 0.9]).tolist(), strict=True))
        for rows in _binned(predicted)
    ]
    return {
        "bias": float(errors.mean()),
        "histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
        "by_prediction": by_prediction,
    }


def mistakes(predictions: Predictions, texts: Sequence[str], rows: Sequence[int]) -> dict[str, Any]:
    """The most confident ones; for a rating, the largest. `rows` are the texts' numbers in their file."""
    weight = np.abs(predictions.residuals) if isinstance(predictions.question, Rating) else predictions.confidence
    wrong = [at for at in np.argsort(-weight, kind="stable").tolist() if not predictions.right[at]]
    worst = [
        {
            "row": rows[at],
            "text": texts[at],
            "true": predictions.truth[at],
            "predicted": predictions.predicted[at],
            "confidence": float(predictions.confidence[at]),
        }
        for at in wrong[:_MOST_MISTAKES]
    ]
    return {"count": len(wrong), "worst": worst}


def comparison(ours: Predictions, theirs: Predictions) -> dict[str, Any]:
    """Each difference is ours less theirs. `p` is McNemar's exact test on the texts that only one gets right."""
    if isinstance(ours.question, Rating):  # One tolerance for both, whatever their scales.
        theirs = replace(theirs, question=ours.question)
    pair = [intervals.measures(theirs.question, side.truth, side.predicted) for side in (ours, theirs)]
    only_ours, only_theirs = int((ours.right & ~theirs.right).sum()), int((theirs.right & ~ours.right).sum())
    return {
        "other": intervals.bootstrap(pair[1], len(ours)),
        "difference": intervals.bootstrap(intervals.difference(*pair), len(ours)),
        "only_this_right": only_ours,
        "only_other_right": only_theirs,
        "p": float(stats.binomtest(only_ours, only_ours + only_theirs).pvalue) if only_ours + only_theirs else 1.0,
    }


def _binned(values: np.ndarray) -> list[np.ndarray]:
    """Rows in bins of like size. Equal values share a bin, or the file's order would decide which looks worse."""
    count = int(np.clip(len(values) // _FEWEST_IN_A_BIN, 1, _BINS))
    places = (stats.rankdata(values, "min") - 1) * count // len(values)
    return [np.flatnonzero(places == place) for place in np.unique(places)]
