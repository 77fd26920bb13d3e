"""The share of the rows that an export with predictions would get right.

Answered rows count as right. For the others, the model's mean confidence is corrected by its mean error on the audit
sample, as a label's share is.
"""

from typing import Any

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.quality.audit.answers import exported_figure
from tutelage.quality.audit.evidence import Evidence, Scored
from tutelage.quality.audit.shares import Weighted, unanswered_means
from tutelage.store.entries import IN_BULK

_PICKED_BY_PEOPLE = (*IN_BULK, "manual")  # They may pick by what the model cannot see, such as the right answer.
_CONFIDENCE_BANDS = 5


def estimate(evidence: Evidence, rows: np.ndarray, blended: np.ndarray | None = None) -> dict[str, Any]:
    """`rows` counts each text's. `blended` are the exported outputs for the audit texts, if not the fast model's."""
    left = rows[evidence.is_open]
    facts: dict[str, Any] = {"rows": int(rows.sum()), "predicted": int(left.sum())}
    if len(left) and len(evidence.drawn) < FEWEST_AUDITED:
        return exported_figure(
            **facts,
            message=f"It takes {FEWEST_AUDITED} audit answers that are like the unanswered texts to tell how many rows "
            f"an export gets right, and there are {len(evidence.drawn)}. Answer more audit questions.",
        )
    right = _accuracy_on_open(evidence, rows, blended) if len(left) else np.ones(3)
    return exported_figure(*(1 - (1 - right) * left.sum() / rows.sum()).tolist(), **facts)


def _accuracy_on_open(evidence: Evidence, rows: np.ndarray, blended: np.ndarray | None) -> np.ndarray:
    """Its estimate, low and high.

    The audit texts also stand for the texts that have since been answered. Those that the model chose are allowed for
    by weights. On those that people picked its errors are known, and are taken out.
    """
    drawn, picked, skipped, model = evidence.drawn, evidence.picked, evidence.skipped, evidence.model
    by_people = [at for at in evidence.all_picked if evidence.answers.entries[at].reason in _PICKED_BY_PEOPLE]
    is_peoples, left = np.isin(picked.positions, by_people), rows[evidence.is_open]
    sampled = evidence.unanswered.positions
    confidences = model.mean_reference_confidence()[np.isin(model.reference.positions, sampled)]
    weights, skipped_weights = _weights(evidence, rows, confidences, by_people)
    right = drawn.right
    if blended is not None:
        outputs = blended[np.isin(evidence.audited.positions, drawn.positions)]
        right = Scored(drawn.question, drawn.positions, outputs, drawn.truth).right
    # The slow model has learnt the picked texts, so it is taken to gain as much on them as on the audit texts.
    gain = np.average(1.0 * right - drawn.right, weights=weights)
    of_peoples = Weighted(
        (picked.right + gain - picked.confidence)[is_peoples, None], rows[picked.positions[is_peoples]]
    )
    return unanswered_means(
        Weighted(confidences[:, None], rows[sampled]),
        left,
        Weighted((right - drawn.confidence)[:, None], weights),
        Weighted(skipped.confidence[:, None], skipped_weights),
        of_peoples,
        rows[by_people].sum() / left.sum(),
        np.array([right.mean()]),
        evidence.worth,
        skipped_amount=0,  # A model is often sure of a kind of text that it was never shown.
    )[:, 0]


def _weights(evidence: Evidence, rows: np.ndarray, confidences: np.ndarray, by_people: list[int]) -> list[np.ndarray]:
    """Of the drawn and the skipped audit texts. Each counts as far as the texts of its confidence were not chosen."""
    edges = np.quantile(evidence.drawn.confidence, np.arange(1, _CONFIDENCE_BANDS) / _CONFIDENCE_BANDS)

    def by_band(sample: np.ndarray, texts: float) -> np.ndarray:
        return np.bincount(np.searchsorted(edges, sample), minlength=_CONFIDENCE_BANDS) * texts / max(1, len(sample))

    picked, is_peoples = evidence.picked.confidence, np.isin(evidence.picked.positions, by_people)
    chosen = by_band(picked[~is_peoples], len(evidence.all_picked) - len(by_people))
    others = by_band(confidences, evidence.is_open.sum()) + by_band(picked[is_peoples], len(by_people)) + 1
    return [
        rows[audited.positions] * (others / (others + chosen))[np.searchsorted(edges, audited.confidence)]
        for audited in (evidence.drawn, evidence.skipped)
    ]
