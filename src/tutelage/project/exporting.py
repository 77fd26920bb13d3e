"""A project's rows out: the user's own columns, then the answers, then the predictions."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage.audit_sample import AuditOrder
from tutelage.compute.placement import Placement
from tutelage.data.formats import Response
from tutelage.data.formats.output import Output
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.formats.writing import OUTPUT_FORMATS
from tutelage.errors import InputError, counted, listing, quote
from tutelage.files import digest
from tutelage.machine import shell_word
from tutelage.models.model import Model
from tutelage.prediction.rows import Predict, Prediction, Predictions, RowToPredict, as_cell
from tutelage.progress import Reporter
from tutelage.project.auditing import Auditor
from tutelage.project.certified import certificates_for
from tutelage.project.goals import Certificate, StoredGoals
from tutelage.project.guesses import guesses_to_export
from tutelage.project.importing import recognise
from tutelage.project.provenance import Column, provenance_columns
from tutelage.project.source_files import inputs_of, renamed_sources_at, sources_at
from tutelage.project.team import Team
from tutelage.questions import DEFAULT_NAME, Answer, Choice, Question
from tutelage.store import Store
from tutelage.store.corpus import Row
from tutelage.store.entries import FINAL, IMPORT, Entry, State
from tutelage.texts import column_named

if TYPE_CHECKING:
    from tutelage.prediction.options import PredictionOptions

_PROGRESS_STEP = 50_000


def export(
    store: Store,
    path: Path,
    reporter: Reporter,
    auditor: Auditor,
    best_model: Callable[[Any], Model],
    *,
    predictions: bool,
    format: str | None,
    model: Any,
    precision: float | None,
    cascade: bool | None,
    disagreement: float | None,
    executor: str,
    address: str | None,
    workers: int | None,
    provenance: bool,
) -> int:
    """`Project.export`."""
    output = Output(path, format, [place for place in inputs_of(store, path) if place.is_dir()])
    asks_for_cascade, how = cascade or disagreement is not None, None
    if precision is not None and (asks_for_cascade or model not in ("auto", "fast")):
        unwanted = "the cascade" if asks_for_cascade else "--model"
        raise InputError(f"--precision holds for the fast model only, which the audit judges. Leave out {unwanted}.")
    if predictions or precision is not None:
        from tutelage.prediction.options import PredictionOptions  # The models take seconds to import.

        how = PredictionOptions(precision is None and cascade, disagreement, Placement(executor, address, workers))
    elif asks_for_cascade or executor != "local" or address or workers:
        raise InputError("The cascade and the executor are for predictions. Add --predictions, or leave them out.")
    if output.is_file and (sources := sources_at(store, path) or renamed_sources_at(store, path, output.format)):
        rows = (row.cells for source in sources for row in store.corpus.rows(source))
        output.check_replacing(None if digest(path) in (store.catalogue.setting("same_as") or []) else rows)
    met = StoredGoals(store).certificates()
    certified = certificates_for(met, predictions, model, precision, reporter)
    rows_out = Export(store, output, reporter, certified, provenance=provenance)
    trained, floors = None, dict[str, float]()
    if how and rows_out.needs_model:
        trained, floors = (
            (best_model(model), floors) if precision is None else auditor.sure_enough(precision, certified)
        )
    if provenance:
        audited = store.catalogue.questions() if how and model in ("auto", "fast") else []
        blended = trained is not None and model == "auto" and precision is None
        rows_out.add_provenance(met, {each.name: auditor.left_out(each.name, blended=blended) for each in audited})
    written = rows_out.write(trained, floors, how)
    if disputed := len(Team(store, "").disagreements()):
        reporter.warn(
            f"The project has {counted(disputed, 'unsettled disagreement')}, where the export holds the answer that "
            "stands for now. Settle them under Team in the page, and export again."
        )
    return written


class Export:
    """Of the project as it stands when this is made, however long the writing takes."""

    def __init__(
        self, store: Store, output: Output, reporter: Reporter, certified: dict[str, Certificate], *, provenance: bool
    ) -> None:
        self._store, self._output, self._reporter, self._certified = store, output, reporter, certified
        # Where answers alone have met an accuracy goal, any prediction will do for the other rows.
        self._frozen = {
            name: certificate.predictions
            for name, certificate in certified.items()
            if certificate.predictions or certificate.goal.kind == "precision"
        }
        with store.transaction():
            self._questions, self._sources = store.catalogue.questions(), store.corpus.sources()
            self._size, self._types = store.corpus.counts()["rows"], store.catalogue.setting("types") or {}
            self._conditions = {stored.question.name: stored.only_if for stored in store.catalogue.stored()}
            self._columns, read_standing = store.corpus.columns(), store.log.fold()
            opinions = store.log.opinions() if OUTPUT_FORMATS[output.format].for_tool else None
            self._drawing = (store.log.opinions(without=FINAL), AuditOrder.of(store.corpus)) if provenance else None
        self._standing = read_standing()
        standing = list(self._standing)
        self._responses = {} if opinions is None else _responses(opinions, standing)
        self._entries: dict[int, dict[str, Entry]] = {}  # By text and question.
        for entry in standing:
            if entry.state != State.SKIPPED:
                self._entries.setdefault(entry.text_id, {})[entry.question] = entry
        self._blanks = any(entry.value is None for entry in standing)
        self._answered: dict[str, Question] = {}
        self._spellings: dict[tuple[int, str], str] = {}
        for question in self._questions:
            self._place(question)
        self._added: dict[str, Column] = {}

    @property
    def needs_model(self) -> bool:
        answered = (question.name for question in self._questions if self._standing.answers(question.name))
        return not self._frozen or any(name not in self._frozen for name in answered)

    def add_provenance(self, met: dict[str, Certificate], left_out: dict[str, dict[int, Answer]]) -> None:
        assert self._drawing
        for question in self._questions:
            chances = met[question.name].chances if question.name in met else {}
            known = chances, left_out.get(question.name, {})
            for column in provenance_columns(question, self._standing, *self._drawing, *known):
                self._added[self._unused(column.name)] = column
        for name, cells in guesses_to_export(self._store):
            self._added[self._unused(name)] = Column(name, cells)

    def _unused(self, name: str) -> str:
        """A column of the user's is never overwritten for the sake of one that only explains."""
        names = chain([name], (f"{name}_{number}" for number in count(2)))
        unused = next(each for each in names if each not in self._columns and each not in self._added)
        if unused != name:
            self._reporter.warn(f"The rows already have a column {quote(name)}, so the new one is {quote(unused)}.")
        return unused

    def _place(self, question: Question) -> None:
        """Files may spell a column differently; it is still one question."""
        column = column_named(self._columns, question.name) or question.name
        spelt = {source.id: column_named(source.columns, question.name) or column for source in self._sources}
        self._columns = [
            name for name in dict.fromkeys([*self._columns, column]) if name == column or name not in spelt.values()
        ]
        self._spellings |= {(source, column): name for source, name in spelt.items() if name != column}
        self._answered[column] = question

    def write(self, model: Model | None, floors: dict[str, float], how: "PredictionOptions | None") -> int:
        """A prediction below its question's floor of confidence is left blank."""
        text_columns = list(dict.fromkeys(source.text_column for source in self._sources))
        layout = Layout([*self._columns, *self._added], text_columns[0], self._answered, types=self._types)
        if how:
            written = self._write_predicted(layout, model, floors, how)
        else:
            written = self._output.write(layout, self._with_progress(row for _, row in self._rows()), self._reporter)
        if self._output.is_file and sources_at(self._store, self._output.path):
            recognise(self._store, digest(self._output.path))
        if not OUTPUT_FORMATS[self._output.format].for_tool:
            self._say_what_is_lost(text_columns)
        return written

    def _write_predicted(
        self, layout: Layout, model: Model | None, floors: dict[str, float], how: "PredictionOptions"
    ) -> int:
        texts = self._store.corpus.texts()
        questions = [question for question in self._questions if question.name in self._frozen]
        predict: Predict = _predict_nothing
        if model:
            model = how.prepared(model, list(texts.values()))
            questions, predict = model.predictor.questions, partial(how.outputs, model, self._reporter)
        explained = questions if self._certified or self._added else []
        sources = {question.name: self._unused(f"{question.name}_source") for question in explained}
        predictions = Predictions(questions, predict, floors, self._conditions, remember=True, sources=sources)
        rows = (
            RowToPredict(row, texts.get(text_id, ""), self._answers(text_id), self._frozen_for(text_id))
            for text_id, row in self._rows()
        )
        return predictions.write(self._output, layout, rows, self._size, self._reporter)

    def _frozen_for(self, text_id: int) -> dict[str, Prediction]:
        found = ((name, predictions.get(text_id)) for name, predictions in self._frozen.items())
        return {name: (each[0], round(each[1], 4)) if each else (None, None) for name, each in found}

    def _answers(self, text_id: int) -> dict[str, Answer | None]:
        return {name: entry.value for name, entry in self._entries.get(text_id, {}).items()}

    def _rows(self) -> Iterator[tuple[int, Outgoing]]:
        """Each with its text's id, or 0 if it has no text."""
        for row in self._store.corpus.rows(last=self._size):
            self._add_answers(row)
            text_id = row.text_id or 0
            for name, column in self._added.items():
                row.cells[name] = column.cell(text_id)
            yield text_id, Outgoing(row.cells, row.text, self._responses.get(text_id, ()))

    def _with_progress(self, rows: Iterator[Outgoing]) -> Iterator[Outgoing]:
        for done, row in enumerate(rows, 1):
            yield row
            if done % _PROGRESS_STEP == 0 or done == self._size:
                self._reporter.progress("Writing", done, self._size)

    def _add_answers(self, row: Row) -> None:
        for column, question in self._answered.items():
            if (spelt := self._spellings.get((row.source.id, column))) in row.cells:
                row.cells[column] = row.cells.pop(spelt)
            entry = self._entries.get(row.text_id or 0, {}).get(question.name)
            if not _keeps_its_cell(row.cells, column, question, entry):
                row.cells[column] = as_cell(entry.value if entry else None)

    def _say_what_is_lost(self, text_columns: list[str]) -> None:
        if len(text_columns) > 1:
            self._reporter.warn(f"Each text is under its own file's column: {listing(text_columns)}.")
        if self._blanks:
            self._reporter.warn("A skipped or not applicable question is blank, just like an unanswered one.")
        if OUTPUT_FORMATS[self._output.format].binary:  # It records the questions.
            return
        first = self._sources[0]
        options = [f"--text {shell_word(first.text_column)}"] if len(first.text_columns) > 1 else []
        if any(question.name != DEFAULT_NAME or not isinstance(question, Choice) for question in self._questions):
            options += [f"--question {shell_word(question)}" for question in self._questions]
        if options:
            self._reporter.warn(
                f"This format does not record what its columns mean. To import it again, give: {' '.join(options)}"
            )


def _predict_nothing(chunks: Iterable[list[str]]) -> Generator[list[np.ndarray], None, None]:
    yield from ([] for _ in chunks)


def _responses(opinions: Sequence[Entry], standing: Sequence[Entry]) -> dict[int, list[Response]]:
    """By text. Where anyone differs from what stands, that comes last, as final."""
    responses: dict[int, list[Response]] = {}
    settled, disputed = {(entry.text_id, entry.question): entry for entry in standing}, set()
    for said in opinions:
        stands = settled.get((said.text_id, said.question))
        if stands and said.state == State.SKIPPED:
            responses.setdefault(said.text_id, []).append(Response(said.annotator))
        elif stands and stands.value is not None and said.value is not None:
            responses.setdefault(said.text_id, []).append(Response(said.annotator, said.question, said.value))
            disputed |= {said.text_id} if said.value != stands.value else set()
    for said in standing:
        if said.text_id in disputed and said.value is not None:
            responses[said.text_id].append(Response("(settled)", said.question, said.value, final=True))
    return responses


def _keeps_its_cell(cells: dict[str, Any], column: str, question: Question, entry: Entry | None) -> bool:
    """A column that answers were read from comes back as it was, except where someone has since changed the answer."""
    if entry is None:
        return column in cells
    said = question.literal_answer(cells.get(column))  # None for a blank, a mark such as NA, a former name or a vector.
    imported = entry.reason == IMPORT and entry.action != "answer"  # An undo can restore an import.
    return said is not None and (imported or said == entry.value)
