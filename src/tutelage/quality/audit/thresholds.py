"""The confidence from which predictions for the unanswered texts reach a precision."""

from typing import Any

import numpy as np

from tutelage.errors import InputError, counted, quote
from tutelage.quality.audit.evidence import Evidence
from tutelage.quality.intervals import UNKNOWN, proportion, without_part

_FEWEST_ABOVE = 20


def check_precision(precision: object) -> None:
    if isinstance(precision, bool) or not isinstance(precision, int | float) or not 0 < precision < 1:
        raise InputError(f"{quote(precision)} is no precision. Give a number between 0 and 1, such as 0.95.")


def threshold(evidence: Evidence, wanted: float) -> dict[str, Any]:
    """The lowest confidence at which both the audit and the model's own claims reach it, taking skips for mistakes."""
    # With nothing left to answer, it can only be meant for new texts, of which the whole audit sample speaks.
    audit = evidence.drawn if evidence.open_count else evidence.audited
    confidence, right, unanswered = audit.confidence, audit.right, np.sort(evidence.unanswered.confidence)[::-1]
    picked, picked_right, cuts = evidence.picked.confidence, evidence.picked.right, np.unique(confidence)
    judged, skipped, sampled = (_reaching(cuts, part) for part in (confidence, evidence.skipped.confidence, unanswered))
    covered = sampled / len(unanswered) if len(unanswered) else np.ones(len(cuts))
    claimed = np.append(1.0, unanswered.cumsum() / np.arange(1, len(unanswered) + 1))[sampled]
    reached = _reaching(cuts, confidence[right]) / (judged + skipped)
    # The drawn texts stand for the picked ones too. Where those were the easy ones, the rest fare worse.
    per_picked = len(evidence.selection.picked) / max(len(picked), 1) if evidence.open_count else 0
    per_picked /= np.maximum(covered * evidence.open_count, 1)
    on_the_rest = reached + per_picked * (reached * _reaching(cuts, picked) - _reaching(cuts, picked[picked_right]))
    leverage = per_picked * _reaching(cuts, picked)
    fitting = (np.minimum.reduce([reached, on_the_rest, claimed]) >= wanted) & (
        judged >= _FEWEST_ABOVE * (1 + leverage)
    )
    if not fitting.any():
        message = _why_none(wanted, len(audit), len(evidence.skipped))
        return {"wanted": wanted, "confidence": None, "precision": UNKNOWN, "covered": 0.0, "message": message}
    at = fitting.argmax()
    precision = proportion(right[confidence >= cuts[at]], skipped[at], skipped[at])
    return {
        "wanted": wanted,
        "confidence": float(cuts[at]),
        "precision": without_part(precision, picked_right[picked >= cuts[at]], leverage[at]),
        "covered": float(covered[at]),
        "message": None,
    }


def _reaching(cuts: np.ndarray, confidences: np.ndarray) -> np.ndarray:
    """For each cut, how many of the confidences are at least that."""
    return len(confidences) - np.searchsorted(np.sort(confidences), cuts)


def _why_none(wanted: float, audited: int, skipped: int) -> str:
    start = f"The audit cannot vouch for any predictions at a precision of {100 * wanted:g}%"
    if audited < _FEWEST_ABOVE:
        return (
            f"{start}: it has {counted(audited, 'answer')} like the unanswered texts, and needs {_FEWEST_ABOVE}. "
            "Answer more audit questions."
        )
    skips = f", with its {counted(skipped, 'skipped text')} taken for mistakes" if skipped else ""
    return f"{start} yet{skips}. Answer more, or ask for less."
