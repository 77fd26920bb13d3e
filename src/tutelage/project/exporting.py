"""Rows out: the user's own columns, then the answers, then the predictions."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tutelage.dataset import column_named
from tutelage.errors import InputError, listing
from tutelage.files import digest, printable_name
from tutelage.formats import output_format, write_table
from tutelage.models.model import Model
from tutelage.project.importing import recognise
from tutelage.questions import DEFAULT_NAME, Answer, Choice, Question
from tutelage.reporting import Reporter
from tutelage.store import Store
from tutelage.store.database import FILE_NAME
from tutelage.store.log import Entry, State
from tutelage.texts import cell_as_text


@dataclass
class Output:
    """A table on its way to a file."""

    path: Path
    format: str | None
    columns: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.format = output_format(self.path, self.format)
        if self.path.resolve().name == FILE_NAME:
            raise InputError(f"{self.path} is where a project keeps its answers. Choose another name.")

    def cell(self, question: Question, answer: Answer | None) -> object:
        return answer if answer is None or self.format == "jsonl" else question.write_cell(answer)

    def add_predictions(
        self,
        model: Model,
        texts: Sequence[str],
        reporter: Reporter,
        known: Sequence[dict[str, Answer | None]] | None = None,
    ) -> None:
        """`texts` has one per row. An answer in `known` stands in for the prediction, with confidence 1."""
        distinct = {text: index for index, text in enumerate(dict.fromkeys(filter(None, texts)))}
        outputs = model._outputs(list(distinct), reporter)
        for question in model._questions:
            names = [f"{question.name}_predicted", f"{question.name}_confidence"]
            if stale := [name for name in names if name in self.columns]:
                reporter.warn(f"The rows already had {listing(stale)}; the output holds the new predictions there.")
            self.columns += [name for name in names if name not in stale]
            guesses = question.decode(outputs[question.name])
            confidences = question.confidence(outputs[question.name]).round(4).tolist()
            for index, (row, text) in enumerate(zip(self.rows, texts, strict=True)):
                answer, confidence = (guesses[distinct[text]], confidences[distinct[text]]) if text else (None, None)
                if known and question.name in known[index]:
                    answer = known[index][question.name]
                    confidence = None if answer is None else 1.0
                row[names[0]], row[names[1]] = self.cell(question, answer), confidence

    def write(self, reporter: Reporter) -> None:
        for warning in write_table(self.path, self.columns, self.rows, self.format):
            reporter.warn(warning)


def export(store: Store, output: Output, model: Model | None, reporter: Reporter) -> None:
    with store.transaction():
        rows, questions, standing = store.corpus.rows(), store.catalogue.questions(), store.log.standing()
        sources = store.corpus.sources()
    entries = {(entry.text_id, entry.question): entry for entry in standing if entry.state != State.SKIPPED}
    output.columns = list(dict.fromkeys(column for source in sources for column in source.columns))
    output.rows = [dict(row.cells) for row in rows]
    for question in questions:
        column = column_named(output.columns, question.name) or question.name
        if column not in output.columns:
            output.columns.append(column)
        # Files may spell the column differently; it is still one question.
        own_columns = {source.id: column_named(source.columns, question.name) or column for source in sources}
        output.columns = [name for name in output.columns if name == column or name not in own_columns.values()]
        for row, cells in zip(rows, output.rows, strict=True):
            if (own := own_columns[row.source.id]) != column and own in cells:
                cells[column] = cells.pop(own)
            entry = entries.get((row.text_id or 0, question.name))
            if not _keeps_own_cell(cells, column, question, entry):
                cells[column] = output.cell(question, entry.value if entry else None)
    if model:
        known = [
            {q.name: entries[key].value for q in questions if (key := (row.text_id or 0, q.name)) in entries}
            for row in rows
        ]
        texts = [cell_as_text(row.cells.get(row.source.text_column)) for row in rows]
        output.add_predictions(model, texts, reporter, known)
    output.write(reporter)
    if any(source.name == printable_name(output.path) for source in sources):
        recognise(store, digest(output.path))
    if len(text_columns := list(dict.fromkeys(source.text_column for source in sources))) > 1:
        reporter.warn(f"Each text is under its own file's column: {listing(text_columns)}.")
    if any(question.name != DEFAULT_NAME or not isinstance(question, Choice) for question in questions):
        specs = " ".join(f"--question {shlex.quote(str(question))}" for question in questions)
        reporter.note(f"A file does not record its questions. To import its answers again, give: {specs}")


def _keeps_own_cell(cells: dict[str, Any], column: str, question: Question, entry: Entry | None) -> bool:
    """A column that answers were read from comes back as it was, except where someone has since changed the answer."""
    if not cell_as_text(cells.get(column)):
        return entry is None and column in cells
    if entry is None or (entry.reason == "import" and entry.action != "answer"):  # An undo can restore an import.
        return True
    return question.read_cell(cells[column]) == entry.value
