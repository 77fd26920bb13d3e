"""A project's findings: the rows that it exports, with shares that the audit has corrected."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.data.formats import Table, read_table
from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.project.auditing import Auditor
from tutelage.project.pooling import CORE
from tutelage.project.source_files import inputs_of, sources_at
from tutelage.quality.audit import shares
from tutelage.quality.audit.evidence import Evidence
from tutelage.quality.findings.gathering import Basis, Request, gather
from tutelage.quality.findings.rows import PREDICTED, Labelled, LabelledRows
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.store.positions import position_of
from tutelage.texts import column_named


def of_project(
    store: Store,
    auditor: Auditor,
    request: Request,
    model: str,
    get_status: Callable[[], dict[str, Any]],
    export: Callable[..., int],
    reporter: Reporter,
) -> dict[str, Any]:
    if model not in ("auto", "fast"):
        raise InputError(f"The audit cannot judge the model {quote(model)}. Give --model auto or fast.")
    _check(store, request)
    standing = store.log.current()
    if not (answered := {name for name, answers in standing.tally().items() if answers}):
        raise InputError(f"{store.folder} has no answers yet. Label some texts with `tutelage label` first.")
    with tempfile.TemporaryDirectory(prefix="tutelage-", ignore_cleanup_errors=True) as folder:
        # Reading a real export is what keeps the two from ever differing.
        complete = not standing.skipped and len(standing.done) == store.corpus.size()
        export(path := Path(folder, "rows.parquet"), predictions=not complete, model=model, cascade=None)
        table = read_table(path)
        stored = [
            (row.text_id or 0, row.text if row.text_id else "") for row in store.corpus.rows(last=len(table.held))
        ]
    positions, texts = position_of(np.array([text_id for text_id, _ in stored])), [text for _, text in stored]
    questions = store.catalogue.questions()
    labelled = [_labelled(question, table, texts, not complete) for question in questions if question.name in answered]
    labelled = [each for each in labelled if len(each.rows)]
    if left_out := [question.name for question in questions if question not in (each.question for each in labelled)]:
        reporter.warn(f"The findings leave out {listing(left_out)}, which has no answers yet.")
    if not all(each.from_people.all() for each in labelled):
        auditor.summary()  # `status` alone would not fetch an encoder for it.
    status = get_status()
    bases = {
        each.question.name: _basis(each, status["questions"][each.question.name], model, positions, auditor, reporter)
        for each in labelled
    }
    rows = LabelledRows(table, texts, store.corpus.sources()[0].text_column, labelled)
    return gather(status["name"], rows, bases, request, reporter)


def _check(store: Store, request: Request) -> None:
    """What can be refused before the export, which may train a model first."""
    if request.path:
        request.check_path(
            [*inputs_of(store, request.path), *([request.path] if sources_at(store, request.path) else [])]
        )
    questions = [question.name + end for question in store.catalogue.questions() for end in ("", PREDICTED)]
    checks = [(name, request.by_column) for name in request.by if not column_named(questions, name)]
    for name, check in checks + ([] if request.over is None else [(request.over, request.over_column)]):
        check(name, [cell for _, cell in store.corpus.column(name)], _Silent())


class _Silent(Reporter):
    def warn(self, message: str) -> None:
        pass


def _labelled(question: Question, table: Table, texts: list[str], predicted: bool) -> Labelled:
    own = column_named(table.columns, question.name) or question.name
    column = question.name + PREDICTED if predicted else own
    cells = (record.cells.get(column) if text else None for record, text in zip(table.held, texts, strict=True))
    found = Labelled.of(question, column, [question.current(question.literal_answer(cell)) for cell in cells], table)
    answered = [question.literal_answer(table.held[row].cells.get(own)) is not None for row in found.rows]
    return replace(found, from_people=np.array(answered, dtype=bool) & ((found.confidence == 1) | (not predicted)))


def _basis(
    labelled: Labelled, status: dict[str, Any], model: str, positions: np.ndarray, auditor: Auditor, reporter: Reporter
) -> Basis:
    name, descriptions = labelled.question.name, status.get("descriptions", {})
    if labelled.from_people.all():
        return Basis({"state": "answered"}, None, descriptions)
    checked = {key: status.get(key) for key in ("accuracy", "goal", "only_if")}
    exported = status["exported"]
    of_these_rows = not exported["message"] and (model == "auto" or exported["model"] == "fast")
    checked["exported"] = exported if of_these_rows and exported["estimate"] is not None else None
    checked |= {"audited": status["audit"]["answers"], "skipped": status["audit_sample"]["skipped"]}
    needed = status["audit_sample"]["missing"] or FEWEST_AUDITED - status["audit"]["answers"]
    if not status["audit"]["message"]:
        figures = auditor.figures()
        evidence = figures.evidence(name)
        if evidence.answers.sample.rows < len(positions):
            state = "added"
        elif len(evidence.drawn) < FEWEST_AUDITED:  # The sample came with the file, and tells nothing of the rest.
            state, needed = "unaudited", FEWEST_AUDITED - len(evidence.drawn)
        else:
            unanswered, shown = figures.unanswered(name, CORE), _certified_limits(labelled, status)

            def estimator(group_of_row: np.ndarray) -> shares.Estimates:
                members = shares.members_of(group_of_row, positions[labelled.rows], evidence.answers.sample.texts)
                return shares.estimate(evidence, members, unanswered, shown)

            return Basis(
                checked | {"state": "audited"}, estimator, descriptions, _left_out(evidence, positions[labelled.rows])
            )
    else:
        state = "unaudited"
    reporter.warn(
        f"The shares of {quote(name)} are not corrected, and have no intervals. Those need "
        f"{counted(max(needed, 1), 'more audit answer')}: ask for them on the Quality page of `tutelage label`."
    )
    return Basis(checked | {"state": state}, None, descriptions)


def _left_out(evidence: Evidence, positions: np.ndarray) -> np.ndarray:
    """For answered texts, how surely the model gives the same answer without having learnt it."""
    agreement = np.zeros(len(evidence.is_open))
    for scored in (evidence.audited, evidence.picked):
        agreement[scored.positions] = scored.right * scored.confidence
    return agreement[positions]


def _certified_limits(labelled: Labelled, status: dict[str, Any]) -> np.ndarray | None:
    """If at most 5% of the rows are wrong, no label's share is off by more than five points."""
    goal = status.get("goal")
    if not (goal and goal["met"] and goal["kind"] == "accuracy" and labelled.labels) or status["only_if"]:
        return None
    return labelled.amounts.mean(axis=0) + (1 - goal["target"]) * np.array([[-1], [1]])
