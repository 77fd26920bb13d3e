"""Krippendorff's alpha: 1 less the disagreement within texts over the disagreement that chance would give."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from tutelage.questions import Answer, Multi, Question, Rating

Disagreement = Callable[[Sequence[Any]], float]  # Summed over all ordered pairs of values.


def alpha(question: Question, units: Iterable[Sequence[Answer]]) -> float | None:
    """A unit is the answers to one text. None where no text has two, or all answers are alike."""
    total: Disagreement = (
        _squared if isinstance(question, Rating) else _jaccard if isinstance(question, Multi) else _nominal
    )
    pairable = [unit for unit in units if len(unit) > 1]
    values = [value for unit in pairable for value in unit]
    if not values or (expected := total(values) / (len(values) - 1)) < 1e-12:
        return None
    return 1 - sum(total(unit) / (len(unit) - 1) for unit in pairable) / expected


def _nominal(values: Sequence[Hashable]) -> float:
    return len(values) ** 2 - sum(count**2 for count in Counter(values).values())


def _squared(values: Sequence[float]) -> float:
    return float(2 * len(values) ** 2 * np.var(values))


def _jaccard(values: Sequence[list[str]]) -> float:
    counts = Counter(map(frozenset, values)).items()
    return sum(m * n * (1 - len(a & b) / len(a | b)) for a, m in counts for b, n in counts if a != b)
