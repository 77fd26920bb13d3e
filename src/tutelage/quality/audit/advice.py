"""The learning curve so far, and what more answers would probably bring.

A hundred audit answers cannot show a gain of one point. Thousands of unanswered texts can: where the model of half the
answers and today's model differ, today's probabilities say how much better its own answer is.
"""

from typing import Any

import numpy as np

from tutelage.quality.audit import estimates
from tutelage.quality.audit.assessment import Assessment
from tutelage.questions import LabelQuestion, Question, Rating

STEP = 100
_CURVE = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_FEWEST_ON_CURVE = 10
_FEWEST_TO_ADVISE, _FEWEST_TO_STOP = 50, 200
_NEXT_DOUBLING = 0.8  # What it brings, as a share of what the last one seems to have brought.
_WORTHWHILE = 0.002  # Of accuracy or F1, or of a rating's scale times five.


def curve(assessment: Assessment) -> list[dict[str, Any]]:
    """Every point is judged on today's whole audit sample."""
    question, points = assessment.question, []
    for share in (own for own in _CURVE if own * len(assessment.answers) >= _FEWEST_ON_CURVE):
        own = assessment.after(share)
        points.append(
            {"answers": own.answers, **estimates.scores(question, assessment.truth, own.audit, False)[question.metric]}
        )
    return points


def last_gain(assessment: Assessment) -> float:
    """In the question's metric, from half of the answers to all; for a rating, the fall in RMSE."""
    question, reference = assessment.question, assessment.reference
    fresh = ~np.isin(reference.positions, list(assessment.answers))
    if not fresh.any():
        return 0.0
    before, now = (assessment.after(share).reference[fresh] for share in (0.5, 1))
    if isinstance(question, Rating):
        error = float(np.mean((assessment.audit_outputs[:, 0] - np.array(assessment.truth)) ** 2))
        return float(np.sqrt(error + np.mean((now[:, 0] - before[:, 0]) ** 2)) - np.sqrt(error))
    return max(0.0, _expected_f1(question, now, now) - _expected_f1(question, before, now))


def _expected_f1(question: Question, outputs: np.ndarray, beliefs: np.ndarray) -> float:
    """For a choice, that is the expected accuracy."""
    assert isinstance(question, LabelQuestion)
    chosen, probabilities = question.indicators(question.decode(outputs)), question.probabilities(beliefs)
    return float(2 * probabilities[chosen].sum() / (chosen.sum() + probabilities.sum() + 1e-9))


def advise(assessment: Assessment) -> dict[str, Any] | None:
    question, answers = assessment.question, len(assessment.answers)
    if answers < _FEWEST_TO_ADVISE:
        return None
    gain = _NEXT_DOUBLING * last_gain(assessment) * float(np.log2(1 + STEP / answers))
    unseen = question.unseen(list(assessment.answers.values())) if isinstance(question, LabelQuestion) else []
    relative = 5 * gain / question.span if isinstance(question, Rating) else gain
    stop = relative < _WORTHWHILE and answers >= _FEWEST_TO_STOP
    amount = f"lower RMSE by about {gain:.2g}" if isinstance(question, Rating) else f"add about {100 * gain:.1f} points"
    verdict = (
        "You could stop here."
        if stop
        else "It is worth going on."
        if answers >= _FEWEST_TO_STOP
        else "It is too early to stop."
    )
    if stop and unseen:
        verdict = "You could stop here, but some labels have no example: search or hunt for them first."
    return {"gain": gain, "stop": stop, "message": f"Another {STEP} answers would probably {amount}. {verdict}"}
