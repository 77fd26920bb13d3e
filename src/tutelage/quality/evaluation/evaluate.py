"""From a model and a labelled file to every question's analysis."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.data.examples import examples_to_judge
from tutelage.data.text_table import Missing, TextOption, TextTable, read_text_table, require_column
from tutelage.destinations import check_report
from tutelage.errors import InputError, listing, quote
from tutelage.models.model import Model, read_model
from tutelage.progress import Reporter
from tutelage.quality.evaluation import analysis, slices
from tutelage.quality.evaluation.predictions import Predictions
from tutelage.questions import LabelQuestion, Question, Rating, find
from tutelage.questions.cells import label_key
from tutelage.texts import column_named

AnyPath = str | os.PathLike[str]
_MOST_COLUMNS_UNASKED = 8


def evaluate(
    model: Model | AnyPath,
    file: Any,
    *,
    text: TextOption = None,
    missing: Missing = None,
    by: Iterable[str] | None = None,
    against: Model | AnyPath | None = None,
    report: AnyPath | None = None,
    _reporter: Reporter | None = None,
) -> dict[str, dict[str, Any]]:
    """What `tutelage evaluate --json` prints. `report` is an HTML page to write."""
    reporter = _reporter or Reporter()
    if report is not None:
        check_report(Path(report), [file, model, against])
    judged = _opened(model, reporter)
    other = None if against is None else _opened(against, reporter)
    with reporter.holding():
        taken = list(judged.questions)
        sheet = read_text_table(file, text, reporter, usual=judged.text_column, taken=taken, missing=missing)
        examples = examples_to_judge(sheet, judged.predictor.questions, reporter)
        asked = [require_column(sheet.table, name, "--by") for name in ([by] if isinstance(by, str) else by or ())]
        shared = _shared_questions(examples.questions, other, reporter) if other else []
    outputs = judged.outputs(examples.texts, reporter)
    other_outputs = other.outputs(examples.texts, reporter) if other else {}
    with_text = [row for row, content in enumerate(sheet.texts) if content]
    results = {}
    for question in examples.questions:
        positions, truth = examples.answered(question)
        rows = [with_text[position] for position in positions]
        predictions = _predictions(question, truth, judged, outputs[question.name][positions])
        results[question.name] = _analyse(predictions, sheet, rows, asked)
        if other and question.name in shared:
            theirs = _predictions(question, truth, other, other_outputs[question.name][positions])
            results[question.name]["comparison"] = analysis.comparison(predictions, theirs)
    if report is not None:
        from tutelage.reports.errors import write_report

        write_report(
            Path(report), results, _title(model, "the model"), _title(against, "the other"), sheet.table.path.name
        )
    return results


def _opened(model: Model | AnyPath, reporter: Reporter) -> Model:
    return model if isinstance(model, Model) else read_model(Path(model), reporter)


def _title(model: Model | AnyPath | None, unnamed: str) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else unnamed


def _shared_questions(questions: Sequence[Question], other: Model, reporter: Reporter) -> list[str]:
    theirs = {question.name: question for question in other.predictor.questions}
    shared = [ours.name for ours in questions if ours.name in theirs and _alike(ours, theirs[ours.name])]
    lacking = [question.name for question in questions if question.name not in shared]
    if not shared:
        raise InputError(
            f"The other model answers {listing(map(str, theirs.values()))}, which is not "
            f"{quote(str(questions[0]))}. Give --against a model of the same question."
        )
    if lacking:
        reporter.warn(f"The other model does not answer {listing(lacking)}, so that is not compared.")
    return shared


def _alike(first: Question, second: Question) -> bool:
    if isinstance(first, LabelQuestion) and isinstance(second, LabelQuestion) and first.kind == second.kind:
        return bool(set(map(label_key, first.labels)) & set(map(label_key, second.labels)))
    return first.kind == second.kind


def _predictions(question: Question, truth: list[Any], model: Model, outputs: np.ndarray) -> Predictions:
    as_trained = find(model.predictor.questions, question.name)
    predicted = as_trained.decode(outputs)
    if isinstance(question, LabelQuestion) and isinstance(as_trained, LabelQuestion):
        question = question.admitting(as_trained.labels)
        predicted = [question.validate(answer) for answer in predicted]
    elif isinstance(as_trained, Rating):
        question = as_trained  # Its confidence speaks of a tenth of the scale that it was trained on.
    return Predictions(question, truth, predicted, as_trained.confidence(outputs))


def _analyse(predictions: Predictions, sheet: TextTable, rows: list[int], asked: list[str]) -> dict[str, Any]:
    texts = [sheet.texts[row] for row in rows]
    not_sliced = (*sheet.text_columns, column_named(sheet.table.columns, predictions.question.name))
    columns = asked or [column for column in sheet.table.columns if column not in not_sliced]
    cells = {column: [sheet.table.held[row].cells.get(column) for row in rows] for column in columns}
    columns = asked or [column for column in columns if slices.tells_apart(cells[column])][:_MOST_COLUMNS_UNASKED]
    rating = isinstance(predictions.question, Rating)
    return {
        **analysis.scores(predictions),
        "kind": predictions.question.kind,
        "positive": predictions.positive,
        "baseline": analysis.baseline(predictions),
        **(
            {"residuals": analysis.residuals(predictions)} if rating else {"confusion": analysis.confusion(predictions)}
        ),
        "calibration": analysis.calibration(predictions),
        "by_length": slices.sliced(predictions, slices.group([len(text) for text in texts])),
        "by_column": {column: slices.sliced(predictions, slices.group(cells[column])) for column in columns},
        "mistakes": analysis.mistakes(predictions, texts, [row + 1 for row in rows]),
    }
