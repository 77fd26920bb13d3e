"""What `status` and `report` say about a project."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tutelage.destinations import check_report
from tutelage.errors import InputError
from tutelage.files import printable_name
from tutelage.project.assessment_cache import Summary
from tutelage.project.auditing import Auditor
from tutelage.project.origins import count_origins
from tutelage.project.source_files import inputs_of
from tutelage.project.team import Team
from tutelage.quality.audit.answers import exported_figure
from tutelage.questions import Answer, LabelQuestion, find
from tutelage.reports.method import method
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.standing import Standing

SUFFIX = ".tutelage"
USUAL_PRECISION = 0.95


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
    for question in questions.values():
        if not (goal := question.get("goal")) or not goal["met"]:
            continue
        question["advice"] = None  # The goal has said when to stop.
        if goal["kind"] == "accuracy" and "checks" in goal:  # The export holds frozen predictions, not today's.
            rows = status["rows"] - status["empty"]
            question["exported"] = exported_figure(None, goal["bound"], 1.0, model="certified", rows=rows)
    return status | {"questions": questions}


def report(
    store: Store,
    auditor: Auditor,
    status: Callable[[Summary], dict[str, Any]],
    team: Team,
    path: Path | None,
    by: list[str],
    precision: float | Mapping[str, float],
    coders: Iterable[str],
) -> dict[str, Any]:
    """`precision` is for all questions, or by name."""
    if path is not None:
        check_report(path, inputs_of(store, path))
    if not (asked := store.catalogue.questions()):
        raise InputError(f"{store.folder} has no question yet. Add one with `tutelage label`, and answer it.")
    by_name = precision if isinstance(precision, Mapping) else {question.name: precision for question in asked}
    precisions = {find(asked, name).name: wanted for name, wanted in by_name.items()}
    agreement, origins = team.agreement(coders), count_origins(store)
    found: dict[str, Any] = status(auditor.summary()) | {"encoder": None}
    for name, question in found["questions"].items():
        question.update(agreement=agreement[name], origins=origins[name])
        if not question["audit"]["message"]:
            figures = auditor.figures()
            question["corpus"], found["encoder"] = figures.shares(name)[0], figures.encoder
            question["threshold"] = figures.threshold(precisions.get(name, USUAL_PRECISION), name)
            question["by_column"] = {column: figures.shares(name, column) for column in by}
        question["method"] = method(found, name)
    if path is not None:
        from tutelage.reports.quality import write_report  # It imports matplotlib.

        write_report(path, found)
    return found
