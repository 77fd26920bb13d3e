"""Labels that the same rows have more often than chance would give them."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import special

from tutelage.quality.findings.rows import Labelled

_MOST, _FEWEST_ROWS, _LEAST_LIFT = 12, 3, 1.25
_ANSWERS_A_CONFIRMATION = 200
_CONTRADICTED = 0.05  # The chance of so few pairs among people's answers, if the counted share were true.


def together(labelled: Sequence[Labelled]) -> list[dict[str, Any]]:
    """Within a multi-label question and across questions, those with the most rows beyond chance first."""
    with_labels = [each for each in labelled if each.labels]
    found = [pair for both in combinations_with_replacement(with_labels, 2) for pair in _pairs(*both)]
    return sorted(found, key=lambda pair: -pair["rows"] * (1 - 1 / pair["times_chance"]))[:_MOST]


def _pairs(first: Labelled, second: Labelled) -> list[dict[str, Any]]:
    _, in_first, in_second = np.intersect1d(first.rows, second.rows, return_indices=True)
    left, right = first.amounts[in_first], second.amounts[in_second]
    from_people = first.from_people[in_first] & second.from_people[in_second]
    both, confirmed = left.T @ right, left[from_people].T @ right[from_people]
    by_chance = np.outer(left.sum(axis=0), right.sum(axis=0)) / max(len(left), 1)
    kept = (both >= _FEWEST_ROWS) & (both >= _LEAST_LIFT * by_chance) & (special.pdtrc(both - 1, by_chance) < 0.01)
    # A model that is torn between two labels gives both, though no person would.
    kept &= confirmed >= min(2, from_people.sum() / _ANSWERS_A_CONFIRMATION)
    pairs = []
    for row, column in np.argwhere(np.triu(kept, 1) if first is second else kept):
        sides = [(first, row, left[:, row]), (second, column, right[:, column])]
        (rarer, at, has_rarer), (commoner, other, _) = sorted(sides, key=lambda side: side[2].sum())
        share, answered = both[row, column] / has_rarer.sum(), int(has_rarer[from_people].sum())
        if special.bdtr(int(confirmed[row, column]), answered, share) < _CONTRADICTED:
            continue
        pairs.append(
            {
                "questions": [rarer.question.name, commoner.question.name],
                "labels": [rarer.labels[at], commoner.labels[other]],
                "rows": int(both[row, column]),
                "share_of_first": float(share),
                "times_chance": float(both[row, column] / by_chance[row, column]),
                "from_people": int(confirmed[row, column]),
                "first_from_people": answered,
            }
        )
    return pairs
