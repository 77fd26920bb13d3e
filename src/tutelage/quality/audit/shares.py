"""How common each label is, or a rating's mean, in all rows and in groups of them.

Answered texts count as they are. For the others, the interval is that of prediction-powered inference (Angelopoulos
et al. 2023): the model's mean, corrected by its mean error on the audit sample. The estimate within it also learns
from the other answers, and `steadying` divides it among the groups.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from tutelage.quality.audit import steadying
from tutelage.quality.audit.evidence import Evidence, Scored, amounts
from tutelage.quality.audit.recalibrated import Recalibrated
from tutelage.quality.intervals import UNKNOWN, Z
from tutelage.questions import Choice, LabelQuestion, Question, Rating
from tutelage.store.positions import position_of

MOST_GROUPS = 30
_BIAS = 0.15  # In log-odds, what the recalibrated model is expected to keep. A large audit overrules it.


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


@dataclass(frozen=True)
class Estimates:
    """Arrays with a row per group, and a column per label or one for a rating's place on its scale."""

    rows: np.ndarray
    audited: np.ndarray
    means: np.ndarray
    low: np.ndarray
    high: np.ndarray
    margins: np.ndarray  # Of a group's difference from all rows, which their common error does not touch.


def groups(cells: Sequence[tuple[int, str]], texts: int) -> tuple[list[str], sparse.csr_array]:
    """A column's commonest values, and their `members_of`. `cells` have their text's id."""
    commonest = Counter(value for _, value in cells).most_common(MOST_GROUPS)
    numbers = {value: number for number, (value, _) in enumerate(commonest)}
    group_of_row = np.array([numbers.get(value, len(numbers)) for _, value in cells])
    positions = position_of(np.array([text_id for text_id, _ in cells], dtype=int))
    return [*numbers, "(all others)"][: group_of_row.max() + 1], members_of(group_of_row, positions, texts)


def members_of(group_of_row: np.ndarray, position_of_row: np.ndarray, texts: int) -> sparse.csr_array:
    """How many of each group's rows hold each text."""
    shape = group_of_row.max() + 1, texts
    return sparse.csr_array((np.ones(len(group_of_row)), (group_of_row, position_of_row)), shape)


def described(question: Question, found: Estimates, group: int) -> dict[str, Any]:
    ends = np.array([found.means[group], found.low[group], found.high[group]])
    ends = question.low + question.span * ends if isinstance(question, Rating) else ends
    columns = [dict(zip(UNKNOWN, column, strict=True)) if found.rows[group] else UNKNOWN for column in ends.T.tolist()]
    counts = {"rows": round(found.rows[group]), "audited": int(found.audited[group])}
    if isinstance(question, LabelQuestion):
        return counts | {"shares": dict(zip(question.labels, columns, strict=True))}
    return counts | {"mean": columns[0]}


def estimate(
    evidence: Evidence, members: sparse.csr_array, unanswered: Scored | None = None, shown: np.ndarray | None = None
) -> Estimates:
    """For groups that divide the rows among them. `unanswered` is a larger sample than the evidence's own.

    `shown` are lows and highs for all rows that are known otherwise. They serve where the audit's are wider.
    """
    unanswered = evidence.unanswered_for_shares if unanswered is None else unanswered
    given = {at: answer for at, answer in evidence.answers.given.items() if at < members.shape[1]}
    answered = members[:, list(given)]
    known = answered @ amounts(evidence.question, list(given.values()))
    weights = members.sum(axis=0)
    unknown = members @ evidence.is_open.astype(float)
    if unknown.any():  # The question may not apply to all.
        in_sample = np.isin(np.arange(len(weights)), unanswered.positions)
        looked_at = in_sample | np.isin(np.arange(len(weights)), evidence.model.reference.positions) & evidence.is_open
        applying = (weights @ in_sample + 1e-9) / (weights @ looked_at + 1e-9)
        unknown = unknown * (members @ in_sample + applying) / (members @ looked_at + 1) * (applying > 1e-6)
    rows = answered.sum(axis=1) + unknown
    ends = np.zeros((4, *known.shape))
    if unknown.any():
        audit = audited_means(evidence, weights, known.sum(axis=0) / max(answered.sum(), 1))
        if shown is not None:
            limits = ((shown * rows.sum() - known.sum(axis=0)) / unknown.sum()).clip(0, 1)
            audit[1:] = np.where(np.ptp(limits, axis=0) < np.ptp(audit[1:], axis=0), limits, audit[1:])
        ends = _of_unanswered(evidence, members, unanswered, unknown, audit) * unknown[:, None]
    ends[:3] += known
    audited = (members[:, evidence.audited.positions] > 0).sum(axis=1)
    return Estimates(rows, audited, *ends / np.maximum(rows, 1e-9)[:, None])


def audited_means(evidence: Evidence, weights: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """`unanswered_means` for the rows that `weights` counts, text by text, from their own audit answers alone."""

    def weighted(values: np.ndarray, positions: np.ndarray) -> Weighted:
        return Weighted(values[weights[positions] > 0], weights[positions][weights[positions] > 0])

    unknown = evidence.open_weights(weights)
    return unanswered_means(
        weighted(evidence.unanswered_for_shares.expected, evidence.unanswered.positions),
        unknown,
        weighted(evidence.drawn.errors, evidence.drawn.positions),
        weighted(evidence.skipped.expected, evidence.skipped.positions),
        weighted(evidence.picked.errors, evidence.picked.positions),
        weights[evidence.all_picked].sum() / (unknown.sum() or 1),
        otherwise,
        evidence.worth,
    )


def _of_unanswered(
    evidence: Evidence, members: sparse.csr_array, unanswered: Scored, sizes: np.ndarray, audit: np.ndarray
) -> np.ndarray:
    """The means, lows, highs and margins of the groups' unanswered rows, of which they have `sizes`.

    `audit` are the `audited_means` of all those rows.
    """
    weights, exclusive = members.sum(axis=0), isinstance(evidence.question, Choice)
    audit_mean, low, high = audit
    if not weights[unanswered.positions].any():
        return np.repeat(np.array([audit_mean, low, high, high - low])[:, None], len(sizes), axis=1)
    model = Recalibrated(evidence)
    sample = Weighted(model.expected(unanswered), weights[unanswered.positions])
    slopes = model.slopes(sample.values)
    slope = Weighted(slopes, sample.weights).mean + 1e-9
    trust = 1 / (1 + model.noise / (_BIAS**2 * slope * max(len(evidence.drawn), 1e-9)))
    overall = np.clip(sample.mean + trust * (audit_mean - sample.mean), low, high)
    overall = overall / overall.sum() if exclusive else overall

    sampled, parts = _SampledGroups(members[:, unanswered.positions], sizes), sizes / sizes.sum()
    means, group_slopes = sampled.means(sample.values, sample.mean), sampled.means(slopes, slope)
    implied = steadying.understatement(means - parts @ means, sampled.texts, sample.variance, model.noise * slope)
    shifts, variances = steadying.group_shifts(model.errors(members), implied / np.maximum(group_slopes, slope / 4))
    corrected = np.clip(means + group_slopes * shifts, means / 10, 1 - (1 - means) / 10)
    steadied = steadying.adding_up(corrected, sizes, overall, exclusive)

    # Besides its shift, a group has the luck of its own texts, and of which of them are in the sample.
    open_texts = np.maximum(sizes**2 / np.maximum(members.power(2) @ evidence.is_open.astype(float), 1e-9), 1)[:, None]
    luck = model.noise * np.maximum(group_slopes, slope) + model.noise**2 / (4 * open_texts)  # A text counts in full.
    own = group_slopes**2 * variances + luck / open_texts
    own += np.outer(sampled.unseen / np.maximum(sampled.texts, 1), sample.variance)
    margins = Z * np.sqrt(np.maximum((1 - 2 * parts[:, None]) * own + parts**2 @ own, 0))
    scale = group_slopes / (parts @ group_slopes).clip(1e-12)  # A group's part in the error of all rows.
    below, above = (np.hypot(margins, scale * np.maximum(gap, 0)) for gap in (overall - low, high - overall))
    skippable = ((1 - parts) * _most_skipped(evidence, members))[:, None]  # Such texts may have any answer.
    below, above = np.hypot(below, skippable * steadied), np.hypot(above, skippable * (1 - steadied))
    return np.clip([steadied, steadied - below, steadied + above, margins], 0, 1)


def _most_skipped(evidence: Evidence, members: sparse.csr_array) -> np.ndarray:
    """At most what share of each group people would skip. The skips may all fall into one."""
    drawn, skipped = ((members[:, audit.positions] > 0).sum(axis=1) for audit in (evidence.drawn, evidence.skipped))
    asked = drawn + skipped
    share = (skipped + 2 * skipped.sum() / max(asked.sum(), 1)) / (asked + 2)  # As if with two average texts more.
    return np.minimum(share + Z * np.sqrt(share * (1 - share) / (asked + 3)), 1)


class _SampledGroups:
    """How a random sample of the unanswered texts falls into groups that have so many such rows in all."""

    def __init__(self, members: sparse.csr_array, sizes: np.ndarray) -> None:
        self._members, self._rows = members, members.sum(axis=1)
        self.unseen = np.clip(1 - self._rows / np.maximum(sizes, 1e-9), 0, 1)
        self.texts = self._rows**2 / np.maximum(members.power(2).sum(axis=1), 1e-9)  # As if equally weighted.

    def means(self, values: np.ndarray, overall: np.ndarray) -> np.ndarray:
        """A group that is hardly in the sample is taken to hold two average texts as well."""
        imagined = 2 * self.unseen + 1e-9
        return (self._members @ values + np.outer(imagined, overall)) / (self._rows + imagined)[:, None]


def unanswered_means(
    expected: Weighted,
    unknown: np.ndarray,
    errors: Weighted,
    skipped: Weighted,
    picked: Weighted,
    leverage: float,
    otherwise: np.ndarray,
    worth: float = 1,
    skipped_amount: float | None = None,
) -> np.ndarray:
    """Rows of estimates, lows and highs for the unanswered texts, whose weights are `unknown`.

    The model has `expected` of a random sample of them. It made `errors` on the drawn audit texts, and expects
    `skipped` of those that were skipped. The drawn texts also stand for those answered outside the audit, on which its
    errors are `picked`, and which weigh `leverage` times as much as the unanswered ones. With nothing to go by, the
    estimate is `otherwise`. An audit text is `worth` that much of an independent draw.

    A skipped text's amount may be anything from 0 to 1. The estimate takes `skipped_amount`, or else the model's word.
    """
    if not expected.total or len(errors.weights) < 2 or (leverage and not picked.total):
        guess = expected.mean if expected.total else otherwise
        return np.array([guess, 0 * guess, 0 * guess + 1])
    weights = np.concatenate([errors.weights, skipped.weights])
    size, skipped_share = _effective_size(weights), min(1, skipped.total / unknown.sum())
    of_sample = expected.variance / _effective_size(expected.weights) * max(0, 1 - expected.total / unknown.sum())

    def end(amount: np.ndarray | float, side: int) -> np.ndarray:
        on_skipped = Weighted(amount - skipped.values, skipped.weights)
        case = Weighted(np.concatenate([errors.values, on_skipped.values]), weights)
        # One imagined mistake each way keeps a sample that happens to have none from giving an interval of no width.
        spread = (size * case.variance + 2) / (size + 2)
        variance = of_sample + spread * (1 + leverage) * (
            (1 + leverage) / (worth * size) + 1 / _effective_size(unknown)
        )
        correction = case.mean + leverage * (case.mean - picked.mean)
        # The skipped texts are unanswered themselves, and the sample does not stand for them.
        correction += skipped_share * (on_skipped.mean - case.mean)
        return expected.mean + correction + side * special.stdtrit(size + 1, 0.975) * np.sqrt(variance)

    estimate = end(skipped.values if skipped_amount is None else skipped_amount, 0)
    return np.clip([estimate, end(0, -1), end(1, 1)], 0, 1)


def _effective_size(weights: np.ndarray) -> float:
    """The number of equally weighted texts that would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum())
