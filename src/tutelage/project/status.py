"""What `status` and `report` say about a project."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tutelage.destinations import check_report
from tutelage.errors import InputError, quote
from tutelage.files import printable_name
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.project.assessment_cache import Summary
from tutelage.project.auditing import Auditor
from tutelage.project.source_files import inputs_of
from tutelage.project.team import Team
from tutelage.questions import Answer, LabelQuestion, find
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.standing import Standing

if TYPE_CHECKING:
    from tutelage.quality.audit.figures import Figures

SUFFIX = ".tutelage"
USUAL_PRECISION = 0.95
# How an answer came about, by its reason. Any other reason names the strategy that chose the text.
_ORIGINS = {
    "import": "imported",
    "audit": "audit",
    "random": "random",
    "list": "bulk",
    "hunt": "hunted",
    "manual": "manual",
    "review": "reviewed",
    "settled": "settled",
}


def counts(store: Store, standing: Standing | None = None) -> dict[str, Any]:
    """`standing` saves reading the log."""
    with store.transaction():
        sizes, questions = store.corpus.counts(), store.catalogue.stored()
        uid, read_standing = store.catalogue.setting("uid"), store.log.fold()
    standing = standing or read_standing()
    progress, given = standing.progress(), standing.tally()
    return {
        "name": printable_name(store.folder.resolve()).removesuffix(SUFFIX),
        "uid": uid,
        **sizes,
        "answered": progress.answered,
        "skipped": progress.skipped,
        "partly_answered": progress.partly_answered,
        "done": progress.closed,
        "begun": progress.answered + progress.skipped - progress.closed,
        "remaining": sizes["texts"] - progress.closed,
        "questions": {
            stored.question.name: _question_counts(stored, given.get(stored.question.name, [])) for stored in questions
        },
    }


def _question_counts(stored: StoredQuestion, answers: list[Answer]) -> dict[str, Any]:
    question = stored.question
    found = {
        **question.to_json(),
        "answered": len(answers),
        **question.summarise(answers),
        "order": stored.id,
        "guidelines": stored.guidelines,
        "only_if": stored.only_if and asdict(stored.only_if) | {"labels": list(stored.only_if.labels)},
    }
    if not isinstance(question, LabelQuestion):
        return found
    retired = {
        label: sum(label in answer if isinstance(answer, list) else label == answer for answer in answers)
        for label in question.retired
    }
    return found | {"descriptions": stored.descriptions, "retired": list(retired), "retired_counts": retired}


def with_summary(status: dict[str, Any], summary: Summary) -> dict[str, Any]:
    questions = {name: counted | summary.get(name, {}) for name, counted in status["questions"].items()}
    return status | {"questions": questions}


def report(
    store: Store, auditor: Auditor, team: Team, path: Path | None, by: list[str], precision: float | Mapping[str, float]
) -> dict[str, Any]:
    """`precision` is for all questions, or by name."""
    if path is not None:
        check_report(path, inputs_of(store, path))
    if not (asked := store.catalogue.questions()):
        raise InputError(f"{store.folder} has no question yet. Add one with `tutelage label`, and answer it.")
    by_name = precision if isinstance(precision, Mapping) else {question.name: precision for question in asked}
    precisions = {find(asked, name).name: wanted for name, wanted in by_name.items()}
    found: dict[str, Any] = with_summary(counts(store), auditor.summary()) | {"encoder": None}
    agreement, origins = team.agreement(), _origins(store)
    for name, question in found["questions"].items():
        question.update(agreement=agreement[name], origins=origins[name])
        if not question["audit"]["message"]:
            figures = auditor.figures()
            question["corpus"], found["encoder"] = figures.shares(name)[0], figures.encoder
            question["threshold"] = figures.threshold(precisions.get(name, USUAL_PRECISION), name)
            question["by_column"] = {column: figures.shares(name, column) for column in by}
    if path is not None:
        from tutelage.reports.quality import write_report  # It imports matplotlib.

        write_report(path, found)
    return found


def _origins(store: Store) -> dict[str, dict[str, int]]:
    """By question, how its standing answers came about, and how many `people` have answered it in the project."""
    with store.transaction():
        questions, read_standing = store.catalogue.questions(), store.log.fold()
        opinions = [entry for entry in store.log.opinions(without=["import"]) if entry.value is not None]
    # A second opinion does not change why a text was asked.
    first_reasons = {(entry.text_id, entry.question): entry.reason for entry in reversed(opinions)}
    origins = Counter[tuple[str, str]]()
    for entry in (entry for entry in read_standing() if entry.value is not None):
        reason = first_reasons.get((entry.text_id, entry.question), "") if entry.reason == "overlap" else entry.reason
        origins[entry.question, _ORIGINS.get(reason, "chosen")] += 1
    people = Counter(name for name, _ in {(entry.question, entry.annotator) for entry in opinions})
    return {
        question.name: {origin: origins[question.name, origin] for origin in ("chosen", *_ORIGINS.values())}
        | {"people": people[question.name]}
        for question in questions
    }


def sure_enough(figures: "Figures", precision: float, reporter: Reporter) -> tuple[Model, dict[str, float]]:
    """The audited model, and by question the confidence below which it must keep silent."""
    model, floors = figures.model(), {}
    if not model.questions:
        raise InputError("There are no answers to learn from yet. Label some texts with `tutelage label` first.")
    for name in model.questions:
        found = figures.threshold(precision, name)
        if found["confidence"] is None:
            floors[name] = float("inf")
            reporter.warn(
                f"No predictions of {quote(name)} have been shown to reach {precision}, so all are left out. "
                + found["message"]
            )
            continue
        floors[name], reached = found["confidence"], found["precision"]
        reporter.note(
            f"{quote(name)} is predicted from a confidence of {floors[name]:.3f}, for about {found['covered']:.0%} "
            f"of the unanswered texts. On the audit sample, {reached['estimate']:.1%} of those are right "
            f"({reached['low']:.1%} to {reached['high']:.1%})."
        )
    return model, floors
