"""Scores by the length of the text, and by the file's other columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tutelage.quality import intervals
from tutelage.quality.evaluation.predictions import Predictions
from tutelage.questions import Multi, Rating
from tutelage.questions.cells import cell_text, read_number
from tutelage.texts import cell_as_text

Groups = list[tuple[str, np.ndarray]]  # A title, and which rows belong to it.

_RANGES, _FEW_NUMBERS, _MOST_VALUES = 5, 7, 12
_RESAMPLES = 500


def group(cells: Sequence[object], most_values: int = _MOST_VALUES, few_numbers: int = _FEW_NUMBERS) -> Groups:
    """Numbers go into ranges of like size; other values each have a group, the rarer ones a shared one."""
    filled = np.array([bool(cell_as_text(cell)) for cell in cells], dtype=bool)
    numbers = np.array([read_number(cell) if known else None for cell, known in zip(cells, filled, strict=True)], float)
    if filled.any() and not np.isnan(numbers[filled]).any():
        groups = _ranges(numbers, few_numbers)
    else:
        values = np.array([cell_text(cell) for cell in cells], dtype=object)
        counts = Counter(values[filled])
        common = counts.most_common(most_values if len(counts) <= most_values else most_values - 1)
        groups = [(value, filled & (values == value)) for value, _ in common]
        if rarer := len(counts) - len(common):
            groups.append((f"({rarer:,} other values)", filled & ~np.any([rows for _, rows in groups], axis=0)))
    return groups + ([] if filled.all() else [("(blank)", ~filled)])


def tells_apart(cells: Sequence[object]) -> bool:
    """Whether a column is worth slicing by unasked. An id, free text or a constant is not."""
    values = [cell_text(cell) for cell in cells if cell_as_text(cell)]
    distinct = set(values)
    if len(distinct) + (len(values) < len(cells)) < 2:
        return False
    numbers = [read_number(value) for value in distinct]
    measured = None not in numbers and any(isinstance(number, float) for number in numbers)
    return measured or 2 * len(distinct) <= len(values)


def sliced(predictions: Predictions, groups: Groups) -> list[dict[str, Any]]:
    return [
        {
            "title": title,
            "texts": int(rows.sum()),
            **_scores(predictions.subset(np.flatnonzero(rows)), predictions.positive),
        }
        for title, rows in groups
    ]


def _ranges(numbers: np.ndarray, few_numbers: int) -> Groups:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    edges = list(range(len(values) + 1)) if len(values) <= few_numbers else [0]
    # One range at a time, so that a common value such as zero fills its own and the rest share the others.
    while edges[-1] < len(values):
        left = np.cumsum(counts[edges[-1] :])
        edges.append(edges[-1] + 1 + int(np.searchsorted(left, left[-1] / (_RANGES + 1 - len(edges)))))
    bounds = [(values[start], values[end - 1]) for start, end in pairwise(edges)]
    return [
        (f"{low:.10g}" + (f" to {high:.10g}" if high > low else ""), (numbers >= low) & (numbers <= high))
        for low, high in bounds
    ]


def _scores(predictions: Predictions, positive: str | None) -> dict[str, Any]:
    question = predictions.question
    if isinstance(question, Rating | Multi):
        measure = intervals.measures(question, predictions.truth, predictions.predicted)
        scores = {question.metric: intervals.bootstrap(measure, len(predictions), _RESAMPLES)[question.metric]}
        return scores | ({"bias": float(predictions.residuals.mean())} if isinstance(question, Rating) else {})
    scores = {"accuracy": intervals.share(predictions.right)}
    if positive is not None:
        positives = np.array([answer == positive for answer in predictions.truth])
        called = np.array([guess == positive for guess in predictions.predicted])
        scores["false_positive_rate"] = intervals.share(called[~positives])
        scores["false_negative_rate"] = intervals.share(~called[positives])
    return scores
