"""What `status` says of one question: its scores, and whatever limits them."""

from typing import Any

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.errors import counted
from tutelage.quality.audit import accuracy
from tutelage.quality.audit.evidence import Evidence
from tutelage.quality.intervals import UNKNOWN
from tutelage.questions import LabelQuestion
from tutelage.store.entries import IN_BULK

_MUCH_IN_BULK = 0.05  # Of the texts. Fewer cannot make the rest very unlike the whole.


def scores(evidence: Evidence) -> dict[str, Any]:
    question, audited, answers = evidence.question, evidence.audited, evidence.answers
    judged = audited.truth, audited.predicted, evidence.skipped.predicted
    in_bulk = sum(answers.entries[at].reason in IN_BULK for at in answers.given if at < answers.sample.texts)
    on_unanswered = None
    if in_bulk > _MUCH_IN_BULK * answers.sample.texts and evidence.open_count:
        on_unanswered = accuracy.on_unanswered(evidence) if len(evidence.drawn) >= FEWEST_AUDITED else UNKNOWN
    return {
        **accuracy.scores(question, *judged, evidence.worth),
        **({"by_label": accuracy.by_label(question, *judged)} if isinstance(question, LabelQuestion) else {}),
        "baseline": accuracy.baseline(question, audited.truth, len(evidence.skipped)),
        "accuracy_unanswered": on_unanswered,
        "audit": {"answers": len(audited), "message": None},
        "audit_sample": {
            "skipped": len(evidence.skipped),
            "reviewed": len(evidence.first_given),
            "missing": len(answers.sample.missing),
            "rows": None if answers.covers_all_rows else answers.sample.rows,
        },
        "caveats": _caveats(evidence, in_bulk, on_unanswered),
    }


def _caveats(evidence: Evidence, in_bulk: int, on_unanswered: dict[str, Any] | None) -> list[str]:
    answers, caveats = evidence.answers, []
    if not answers.covers_all_rows:
        caveats.append(
            f"These figures hold for the first {answers.sample.rows:,} rows, not for those added since. To cover all, "
            f"the audit needs {counted(len(answers.sample.missing), 'more answer')}. Those texts are asked first."
        )
    if on_unanswered:
        caveats.append(
            f"{counted(in_bulk, 'answer')} came from a file, a list or a hunt, so the unanswered texts may be unlike "
            "the rest. "
            + (
                "Too few audit answers tell how the model does on them: answer more audit questions."
                if on_unanswered["estimate"] is None
                else "On them the model is right for {estimate:.0%} ({low:.0%} to {high:.0%}).".format(**on_unanswered)
            )
        )
    if skipped := answers.skipped:
        retired = any(answers.entries[position].value is not None for position in skipped)
        caveats.append(
            f"The audit sample has {counted(len(skipped), 'skipped text')}"
            f"{', counting those with a retired label' if retired else ''}. The intervals allow for any answer to a "
            "skipped text, so answering narrows them."
        )
    if evidence.first_given:
        caveats.append(
            f"Review has changed {counted(len(evidence.first_given), 'audit answer')}. The model learns a correction, "
            "but is scored against the answer as first given: correcting only where it disagrees would flatter it."
        )
    return caveats
