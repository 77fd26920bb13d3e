"""How far coders agree: 1 less their disagreement on the same texts, over the disagreement that chance would give.

For Krippendorff's alpha, chance draws from all answers. For Cohen's kappa, it draws from each of two coders' own.
Two labels differ by 1, two ratings by their squared difference, and two sets of labels by Jaccard's distance.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.quality.intervals import UNKNOWN, Interval, bootstrap
from tutelage.questions import Answer, Multi, Question, Rating

_MOST_PAIRS = 15  # Six coders make so many.
_FEWEST_TO_RESAMPLE = 20  # Texts.
_RESAMPLES = 1000


def agreement(question: Question, units: Iterable[Mapping[str, Answer]]) -> dict[str, Any]:
    """A unit is the answers to one text, by coder. `pairs` are those who share the most texts."""
    units = [unit for unit in units if len(unit) > 1]
    scale, shared = _Scale(question, chain.from_iterable(unit.values() for unit in units)), defaultdict(list)
    for unit in units:
        for first, second in combinations(sorted(unit), 2):
            shared[first, second].append((unit[first], unit[second]))
    interval = _alpha(scale, [list(unit.values()) for unit in units]) if units else dict(UNKNOWN)
    pairs = [
        {
            "coders": list(coders),
            "texts": len(answers),
            "agreed": float(question.right(*zip(*answers, strict=True)).mean()),
            "kappa": _kappa(scale, answers),
        }
        for coders, answers in sorted(shared.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:_MOST_PAIRS]
    ]
    sizes = {"texts": len(units), "coders": len({coder for pair in shared for coder in pair})}
    return {"alpha": interval["estimate"], "alpha_interval": interval, **sizes, "pairs": pairs}


class _Scale:
    """The distinct answers, numbered, and how far apart they are."""

    def __init__(self, question: Question, answers: Iterable[Any]) -> None:
        self._key: Callable[[Any], Any] = frozenset if isinstance(question, Multi) else lambda answer: answer
        values = list(dict.fromkeys(map(self._key, answers)))
        self._numbers = {value: number for number, value in enumerate(values)}
        self._ratings = np.array(values) - values[0] if isinstance(question, Rating) and values else None
        self._jaccard = _jaccard_distances(values) if isinstance(question, Multi) else None

    def numbers(self, answers: Iterable[Answer]) -> np.ndarray:
        return np.array([self._numbers[self._key(answer)] for answer in answers], dtype=int)

    def counts(self, units: np.ndarray, numbers: np.ndarray) -> sparse.csr_array:
        """A row per unit, and a column per distinct answer."""
        return sparse.csr_array((np.ones(len(units)), (units, numbers)), shape=(units[-1] + 1, len(self._numbers)))

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._ratings is not None:
            return (self._ratings[first] - self._ratings[second]) ** 2
        return 1.0 * (first != second) if self._jaccard is None else self._jaccard[first, second]

    def total_distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each row of counts, from every answer that the first counts to every one that the second does."""
        sizes = first.sum(axis=1), second.sum(axis=1)
        if (ratings := self._ratings) is not None:
            squares = sizes[0] * (second @ ratings**2) + sizes[1] * (first @ ratings**2)
            return squares - 2 * (first @ ratings) * (second @ ratings)
        if self._jaccard is not None:
            return (first @ self._jaccard * second).sum(axis=1)
        return sizes[0] * sizes[1] - (first * second).sum(axis=1)


def _jaccard_distances(sets: Sequence[frozenset[str]]) -> np.ndarray:
    labels = sorted(frozenset[str]().union(*sets))
    marks = np.array([[label in each for label in labels] for each in sets], dtype=float)
    marks = marks.reshape(len(sets), len(labels))
    common, sizes = marks @ marks.T, marks.sum(axis=1)
    either = sizes[:, None] + sizes - common
    return (either - common) / np.maximum(either, 1)


def _alpha(scale: _Scale, units: list[list[Answer]]) -> Interval:
    sizes, rows = np.array(list(map(len, units))), np.arange(len(units))
    counts = scale.counts(rows.repeat(sizes), scale.numbers(chain.from_iterable(units)))
    pairs = scale.numbers(answer for unit in units for pair in combinations(unit, 2) for answer in pair)
    distances = scale.distances(pairs[::2], pairs[1::2])
    observed = 2 * np.bincount(rows.repeat(sizes * (sizes - 1) // 2), distances) / (sizes - 1)

    def expected(weights: np.ndarray) -> np.ndarray:
        return scale.total_distance(totals := weights @ counts, totals) / (weights @ sizes - 1)

    return _coefficient(observed, expected)


def _kappa(scale: _Scale, answers: list[tuple[Answer, Answer]]) -> Interval:
    first, second = map(scale.numbers, zip(*answers, strict=True))
    counts = [scale.counts(np.arange(len(answers)), numbers) for numbers in (first, second)]

    def expected(weights: np.ndarray) -> np.ndarray:
        return scale.total_distance(weights @ counts[0], weights @ counts[1]) / len(answers)

    return _coefficient(scale.distances(first, second), expected)


def _coefficient(observed: np.ndarray, expected: Callable[[np.ndarray], np.ndarray]) -> Interval:
    """From each text's disagreement, and what chance would give in all for weighted texts."""

    def measure(weights: np.ndarray) -> dict[str, np.ndarray]:
        by_chance = expected(weights)
        return {"agreement": 1 - weights @ observed / np.where(by_chance > 1e-9, by_chance, np.nan)}

    # Resampling few texts, or texts without a disagreement, would give an interval that is far too narrow.
    if len(observed) >= _FEWEST_TO_RESAMPLE and observed.any():
        return bootstrap(measure, len(observed), _RESAMPLES)["agreement"]
    return bootstrap(measure, len(observed), 1)["agreement"] | {"low": None, "high": None}
