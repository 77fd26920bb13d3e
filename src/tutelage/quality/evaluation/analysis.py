"""The parts of one question's error analysis, as plain values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from tutelage.quality import intervals
from tutelage.quality.evaluation.verdicts import Verdicts
from tutelage.questions import Choice, LabelQuestion, Rating

_BINS, _FEWEST_IN_A_BIN = 10, 20
_MOST_MISTAKES = 500


def scores(verdicts: Verdicts) -> dict[str, Any]:
    measure = intervals.measures(verdicts.question, verdicts.truth, verdicts.predicted)
    return {
        **verdicts.question.score(verdicts.truth, verdicts.predicted),
        "texts": len(verdicts),
        "intervals": intervals.bootstrap(measure, len(verdicts)),
    }


def baseline(verdicts: Verdicts) -> dict[str, Any]:
    """One answer for every text: these texts' commonest, or their mean. F1 for yes/no has its own, always yes."""
    question, truth = verdicts.question, verdicts.truth
    if isinstance(question, Rating):
        answer = float(np.mean(truth))
    else:
        commonest = Counter(map(str, truth)).most_common(1)[0][0]
        answer = next(own for own in truth if str(own) == commonest)
    figures = {key: value for key, value in question.score(truth, [answer] * len(truth)).items() if key != "labels"}
    if isinstance(question, Choice) and question.yes:
        figures["always_yes_f1"] = question.score(truth, [question.yes] * len(truth))["f1"]
    return {"answer": answer, **figures}


def confusion(verdicts: Verdicts) -> dict[str, Any]:
    """A true label per row and a predicted one per column. For multi-label, a table of absent and present per label."""
    question = verdicts.question
    assert isinstance(question, LabelQuestion)
    actual, guessed = question.indicators(verdicts.truth), question.indicators(verdicts.predicted)
    if isinstance(question, Choice):
        counts = np.zeros((len(question.labels),) * 2, dtype=int)
        np.add.at(counts, (actual.argmax(axis=1), guessed.argmax(axis=1)), 1)
    else:
        cells = [[(rows & columns).sum(axis=0) for columns in (~guessed, guessed)] for rows in (~actual, actual)]
        counts = np.moveaxis(np.array(cells), -1, 0)
    return {"labels": list(question.labels), "counts": counts.tolist()}


def calibration(verdicts: Verdicts) -> dict[str, Any]:
    """`error` is the mean gap between confidence and the share that is right."""
    bins: list[dict[str, Any]] = [
        {"confidence": float(verdicts.confidence[rows].mean()), "right": intervals.share(verdicts.right[rows])}
        for rows in _binned(verdicts.confidence)
    ]
    gaps = [own["right"]["texts"] * abs(own["confidence"] - own["right"]["estimate"]) for own in bins]
    return {"error": sum(gaps) / len(verdicts), "bins": bins}


def residuals(verdicts: Verdicts) -> dict[str, Any]:
    errors, predicted, truth = verdicts.residuals, np.array(verdicts.predicted), np.array(verdicts.truth)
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


def mistakes(verdicts: Verdicts, texts: Sequence[str], rows: Sequence[int]) -> dict[str, Any]:
    """The most confident ones; for a rating, the largest. `rows` are the texts' numbers in their file."""
    weight = np.abs(verdicts.residuals) if isinstance(verdicts.question, Rating) else verdicts.confidence
    wrong = [at for at in np.argsort(-weight, kind="stable").tolist() if not verdicts.right[at]]
    worst = [
        {
            "row": rows[at],
            "text": texts[at],
            "true": verdicts.truth[at],
            "predicted": verdicts.predicted[at],
            "confidence": float(verdicts.confidence[at]),
        }
        for at in wrong[:_MOST_MISTAKES]
    ]
    return {"count": len(wrong), "worst": worst}


def comparison(ours: Verdicts, theirs: Verdicts) -> dict[str, Any]:
    """Each difference is ours less theirs. `p` is McNemar's exact test on the texts that only one gets right."""
    if isinstance(ours.question, Rating):  # One tolerance for both, whatever their scales.
        theirs = replace(theirs, question=ours.question)
    pair = [intervals.measures(theirs.question, own.truth, own.predicted) for own in (ours, theirs)]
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
