"""How common each label is, or a rating's mean, by prediction-powered inference (Angelopoulos et al. 2023).

Answered texts count as they are. For the others, the model's mean is corrected by its mean error on the audit sample.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from tutelage.quality.audit.evidence import Evidence, amounts
from tutelage.quality.intervals import UNKNOWN
from tutelage.questions import LabelQuestion, Rating
from tutelage.store.positions import position_of

MOST_GROUPS = 30


@dataclass(frozen=True)
class Weighted:
    values: np.ndarray  # A row per text.
    weights: np.ndarray  # How many rows of the file hold each text.

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def mean(self) -> np.ndarray:
        return self.weights @ self.values / (self.total or 1)

    @property
    def variance(self) -> np.ndarray:
        return self.weights**2 @ (self.values - self.mean) ** 2 / (self.weights**2).sum()


def groups(cells: Sequence[tuple[int, str]], texts: int) -> Iterator[tuple[str, np.ndarray]]:
    """A column's commonest values, each with how many of its rows hold each text. `cells` have their text's id."""
    commonest = Counter(value for _, value in cells).most_common(MOST_GROUPS)
    numbers = {value: number for number, (value, _) in enumerate(commonest)}
    group_of_row = np.array([numbers.get(value, len(numbers)) for _, value in cells])
    position_of_row = position_of(np.array([text_id for text_id, _ in cells], dtype=int))
    for number, value in enumerate([*numbers, "(all others)"]):
        if len(positions := position_of_row[group_of_row == number]):
            yield value, np.bincount(positions, minlength=texts).astype(float)


def estimate(evidence: Evidence, weights: np.ndarray) -> dict[str, Any]:
    """For the rows that `weights` counts, text by text."""
    question = evidence.question

    def weighted(values: np.ndarray, positions: np.ndarray) -> Weighted:
        return Weighted(values[weights[positions] > 0], weights[positions][weights[positions] > 0])

    given = {at: answer for at, answer in evidence.answers.given.items() if at < len(weights) and weights[at]}
    known, unknown = (
        Weighted(amounts(question, list(given.values())), weights[list(given)]),
        evidence.open_weights(weights),
    )
    errors = weighted(evidence.drawn.errors, evidence.drawn.positions)
    columns = [UNKNOWN] * known.values.shape[1]
    if rows := known.total + unknown.sum():
        means = np.array([known.mean] * 3)
        if len(unknown):
            of_unknown = unanswered_means(
                weighted(evidence.unanswered_for_shares.expected, evidence.unanswered.positions),
                unknown,
                errors,
                weighted(evidence.skipped.expected, evidence.skipped.positions),
                weighted(evidence.picked.errors, evidence.picked.positions),
                weights[evidence.all_picked].sum() / unknown.sum(),
                known.mean,
                evidence.worth,
            )
            means += (of_unknown - means) * unknown.sum() / rows
        means = question.low + question.span * means if isinstance(question, Rating) else means
        columns = [dict(zip(UNKNOWN, column, strict=True)) for column in means.T.tolist()]
    found: dict[str, Any] = {"rows": round(rows), "audited": int(np.count_nonzero(weights[evidence.audited.positions]))}
    if isinstance(question, LabelQuestion):
        return found | {"shares": dict(zip(question.labels, columns, strict=True))}
    return found | {"mean": columns[0]}


def unanswered_means(
    expected: Weighted,
    unknown: np.ndarray,
    errors: Weighted,
    skipped: Weighted,
    picked: Weighted,
    leverage: float,
    otherwise: np.ndarray,
    worth: float = 1,
) -> np.ndarray:
    """Rows of estimates, lows and highs for the unanswered texts, whose weights are `unknown`.

    The model has `expected` of a random sample of them. It made `errors` on the drawn audit texts, and expects
    `skipped` of those that were skipped. The drawn texts also stand for those answered outside the audit, on which its
    errors are `picked`, and which weigh `leverage` times as much as the unanswered ones. With nothing to go by, the
    estimate is `otherwise`. An audit text is `worth` that much of an independent draw.
    """
    if not expected.total or len(errors.weights) < 2 or (leverage and not picked.total):
        guess = expected.mean if expected.total else otherwise
        return np.array([guess, 0 * guess, 0 * guess + 1])
    # A skipped text's amount may be anything from 0 to 1. The estimate takes the model's word for it.
    weights = np.concatenate([errors.weights, skipped.weights])
    estimate, low, high = (
        Weighted(np.concatenate([errors.values, amount - skipped.values]), weights) for amount in (skipped.values, 0, 1)
    )
    size = _effective_size(weights)
    of_sample = expected.variance / _effective_size(expected.weights) * max(0, 1 - expected.total / unknown.sum())

    def end(case: Weighted, side: int) -> np.ndarray:
        # One imagined mistake each way keeps a sample that happens to have none from giving an interval of no width.
        spread = (size * case.variance + 2) / (size + 2)
        variance = of_sample + spread * (1 + leverage) * (
            (1 + leverage) / (worth * size) + 1 / _effective_size(unknown)
        )
        correction = case.mean + leverage * (case.mean - picked.mean)
        return expected.mean + correction + side * special.stdtrit(size + 1, 0.975) * np.sqrt(variance)

    return np.clip([end(estimate, 0), end(low, -1), end(high, 1)], 0, 1)


def _effective_size(weights: np.ndarray) -> float:
    """The number of equally weighted texts that would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum())
