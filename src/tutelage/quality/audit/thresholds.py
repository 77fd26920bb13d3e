"""The confidence from which predictions for the unanswered texts reach a precision."""

from typing import Any

import numpy as np

from tutelage.errors import InputError, counted, quote
from tutelage.quality.audit.accuracy import on_unanswered
from tutelage.quality.audit.evidence import Evidence
from tutelage.quality.intervals import UNKNOWN, proportion

_FEWEST_ABOVE = 20


def check_precision(precision: object) -> None:
    if isinstance(precision, bool) or not isinstance(precision, int | float) or not 0 < precision < 1:
        raise InputError(f"{quote(precision)} is no precision. Give a number between 0 and 1, such as 0.95.")


def threshold(evidence: Evidence, wanted: float) -> dict[str, Any]:
    """The lowest confidence at which both the audit and the model's own claims reach it, taking skips for mistakes."""
    # With nothing left to answer, it can only be meant for new texts, of which the whole audit sample speaks.
    audit, claims = evidence.drawn if evidence.open_count else evidence.audited, evidence.unanswered.confidence
    # If all answers are alike, what tells their confidences from the skipped texts' is only rounding.
    varied = len(set(map(str, audit.truth))) > 1
    for cut in np.unique(audit.confidence).tolist():
        right, sure = audit.right[audit.confidence >= cut], claims[claims >= cut]
        skipped = int(np.sum(evidence.skipped.confidence >= cut * varied))
        if len(right) < _FEWEST_ABOVE or right.sum() < wanted * (len(right) + skipped) - 1e-9:
            continue
        precision = proportion(right, skipped, skipped)
        if evidence.open_count:
            (left, picked), precision = evidence.texts_reaching(cut), on_unanswered(evidence, cut)
            enough = len(right) * left / (left + picked) >= _FEWEST_ABOVE
            if not (enough and len(sure) and min(sure.mean(), precision["estimate"] or 0) >= wanted):
                continue
        covered = len(sure) / len(claims) if len(claims) else 1.0
        return {"wanted": wanted, "confidence": cut, "precision": precision, "covered": covered, "message": None}
    message = _why_none(wanted, len(audit), len(evidence.skipped))
    return {"wanted": wanted, "confidence": None, "precision": UNKNOWN, "covered": 0.0, "message": message}


def _why_none(wanted: float, audited: int, skipped: int) -> str:
    start = f"The audit cannot vouch for any predictions at a precision of {100 * wanted:g}%"
    if audited < _FEWEST_ABOVE:
        return (
            f"{start}: it has {counted(audited, 'answer')} like the unanswered texts, and needs {_FEWEST_ABOVE}. "
            "Answer more audit questions."
        )
    skips = f", with its {counted(skipped, 'skipped text')} taken for mistakes" if skipped else ""
    return f"{start} yet{skips}. Answer more, or ask for less."
