"""The learning curve so far, and what more answers would probably bring.

A hundred audit answers cannot show a gain of one point. Thousands of unanswered texts can: where the model of half the
answers and today's model differ, today's probabilities say how much better its own answer is.
"""

from typing import Any

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.errors import listing
from tutelage.quality.audit import accuracy
from tutelage.quality.audit.evidence import Evidence
from tutelage.questions import LabelQuestion, Rating

STEP = 100
_CURVE = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_FEWEST_ON_CURVE = 10
_FEWEST_TO_ADVISE, _FEWEST_TO_STOP = 50, 200
_NEXT_DOUBLING = 0.8  # What it brings, as a share of what the last one seems to have brought.
_WORTHWHILE = 0.002  # Of accuracy or F1, or of a rating's scale times five.


def progress(evidence: Evidence) -> dict[str, Any]:
    return {"curve": curve(evidence), "advice": advise(evidence)}


def curve(evidence: Evidence) -> list[dict[str, Any]]:
    """Every point is judged on today's whole audit sample."""
    question, model, points = evidence.question, evidence.model, []
    for share in _CURVE:
        if share * len(model.answers) >= _FEWEST_ON_CURVE:
            answers, outputs = model.audit_outputs_after(share)
            predicted = question.decode(outputs)
            scores = accuracy.scores(
                question, evidence.audited.truth, predicted, evidence.skipped.predicted, evidence.worth
            )
            points.append({"answers": answers, **scores[question.metric]})
    return points


def advise(evidence: Evidence) -> dict[str, Any] | None:
    question, answers = evidence.question, len(evidence.model.answers)
    if answers < _FEWEST_TO_ADVISE:
        return None
    gain = _NEXT_DOUBLING * _last_gain(evidence) * float(np.log2(1 + STEP / answers))
    amount = f"lower RMSE by about {gain:.2g}" if isinstance(question, Rating) else f"add about {100 * gain:.1f} points"
    if answers < _FEWEST_TO_STOP:
        objection: str | None = "It is too early to stop."
    elif (5 * gain / question.span if isinstance(question, Rating) else gain) >= _WORTHWHILE:
        objection = "It is worth going on."
    else:
        objection = _objection(evidence)
    message = f"Another {STEP} answers would probably {amount}. {objection or 'You could stop here.'}"
    return {"gain": gain, "stop": objection is None, "message": message}


def _objection(evidence: Evidence) -> str | None:
    """A model also stops gaining when it has failed to learn."""
    if not evidence.answers.covers_all_rows:
        return "Do not stop yet: the added rows have not been audited."
    if labels := _unlearnt(evidence):
        return f"Do not stop yet: the model has not learnt {listing(labels, 5)}. Search or hunt for more examples."
    judges = [evidence.audited, evidence.drawn] if evidence.open_count else [evidence.audited]
    if any(len(scored) < FEWEST_AUDITED for scored in judges):
        return "Do not stop yet: too few of the audit answers are like the unanswered texts."
    if not all(map(accuracy.beats_baseline, judges)):
        return "Do not stop yet: the audit does not show the model to be better than giving every text the same answer."
    return None


def _unlearnt(evidence: Evidence) -> list[str]:
    """The labels that the model finds in none of their audit texts or, if they have none, of their other examples."""
    question, model = evidence.question, evidence.model
    if not isinstance(question, LabelQuestion):
        return []
    actual = question.indicators(evidence.audited.truth)
    found = (actual & question.indicators(evidence.audited.predicted)).any(axis=0)
    examples = question.indicators(list(model.answers.values())) & ~actual.any(axis=0)
    if len(rows := np.flatnonzero(examples.any(axis=1))):
        predicted = question.decode(model.left_out_outputs(np.array(list(model.answers))[rows].tolist()))
        found |= (examples[rows] & question.indicators(predicted)).any(axis=0)
    return [label for label, learnt in zip(question.labels, found, strict=True) if not learnt]


def _last_gain(evidence: Evidence) -> float:
    """In the question's metric, from half of the answers to all; for a rating, the fall in RMSE."""
    question, model = evidence.question, evidence.model
    fresh = ~np.isin(model.reference.positions, list(model.answers))
    if not fresh.any():
        return 0.0
    before, now = model.reference_outputs_at_half()[fresh], model.reference_outputs[fresh]
    if isinstance(question, LabelQuestion):
        return max(0.0, _expected_f1(question, now, now) - _expected_f1(question, before, now))
    error = float(np.mean((evidence.audited.outputs[:, 0] - np.array(evidence.audited.truth)) ** 2))
    return float(np.sqrt(error + np.mean((now[:, 0] - before[:, 0]) ** 2)) - np.sqrt(error))


def _expected_f1(question: LabelQuestion, outputs: np.ndarray, beliefs: np.ndarray) -> float:
    """For a choice, that is the expected accuracy."""
    chosen, probabilities = question.indicators(question.decode(outputs)), question.probabilities(beliefs)
    return float(2 * probabilities[chosen].sum() / (chosen.sum() + probabilities.sum() + 1e-9))
