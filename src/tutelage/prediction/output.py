"""A file of rows with answers and predictions, written as the rows come."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage.data.formats import output_format, write_records
from tutelage.data.formats.replacing import what_would_be_lost
from tutelage.data.formats.table import Cells, Labels, Layout, Outgoing, Record
from tutelage.data.formats.writing import STANDARD_OUTPUT
from tutelage.data.text_table import TextTable
from tutelage.destinations import check_file, is_input
from tutelage.errors import InputError, listing
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question

if TYPE_CHECKING:
    from tutelage.prediction.predicting import Predicting

Guess = tuple[Answer | None, float | None]
_BATCH_ROWS = 512


class Output:
    """Where the rows go. Make it before long work, to fail early. `inputs` are files and folders to spare."""

    def __init__(self, path: Path, format: str | None, inputs: Iterable[object] = ()) -> None:
        self.path, self.format = path, output_format(path, format)
        self.is_file = path != STANDARD_OUTPUT
        self._checked: tuple[int, int] | None = None
        if self.is_file:
            check_file(path, inputs)

    def check_replacing(self, rows: Iterable[Cells] | None) -> None:
        """For the file that these rows came from. It is replaced only if the output holds all that it does."""
        self._checked = self._state()
        if lost := what_would_be_lost(self.path, self.format, rows):
            raise InputError(f"Writing over {self.path} would lose {lost}. Choose another name.")

    def write(self, layout: Layout, rows: Iterable[Outgoing], reporter: Reporter) -> int:
        """Returns the number of rows."""
        written = 0

        def counting() -> Iterator[Outgoing]:
            nonlocal written
            for row in rows:
                written += 1
                yield row
            if self._checked and self._checked != self._state():
                raise InputError(f"{self.path} has changed meanwhile, so it is left as it is. Choose another name.")

        for warning in write_records(self.path, layout, counting(), self.format):
            reporter.warn(warning)
        return written

    def _state(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


def as_cell(answer: Answer | None) -> Any:
    return Labels(answer) if isinstance(answer, list) else answer


def with_predictions(
    columns: Sequence[str], questions: Sequence[Question], reporter: Reporter
) -> tuple[list[str], dict[str, Question]]:
    """All columns, and the questions by the columns of their predictions."""
    names = [f"{question.name}_{part}" for question in questions for part in ("predicted", "confidence")]
    if stale := [name for name in names if name in columns]:
        reporter.warn(f"The rows already had {listing(stale)}; the output holds the new predictions there.")
    return list(dict.fromkeys([*columns, *names])), {f"{question.name}_predicted": question for question in questions}


def guesses(question: Question, outputs: np.ndarray) -> list[Guess]:
    return list(zip(question.decode(outputs), question.confidence(outputs).round(4).tolist(), strict=True))


def guess_cells(name: str, guess: Guess) -> dict[str, Any]:
    return {f"{name}_predicted": as_cell(guess[0]), f"{name}_confidence": guess[1]}


def predict(model: Model, sheet: TextTable, source: Path, output: Output, how: "Predicting", reporter: Reporter) -> int:
    """Only a few batches of rows are in memory at a time."""
    table = sheet.table
    if output.is_file and is_input(output.path, source):
        output.check_replacing(record.cells for record in table.scan())
    columns, predicted = with_predictions(table.columns, model.predictor.questions, reporter)

    waiting: deque[tuple[list[tuple[Record, str]], list[str]]] = deque()

    def chunks() -> Iterator[list[str]]:
        if table.size > _BATCH_ROWS:
            reporter.progress("Predicting", 0, table.size)
        for batch in sheet.batches(_BATCH_ROWS):
            waiting.append((batch, distinct := list(dict.fromkeys(text for _, text in batch if text))))
            yield distinct

    def rows(results: Iterable[list[np.ndarray]]) -> Iterator[Outgoing]:
        done = 0
        for outputs in results:
            batch, distinct = waiting.popleft()
            found = {
                question.name: dict(zip(distinct, guesses(question, own), strict=True))
                for question, own in zip(model.predictor.questions, outputs, strict=True)
            }
            for record, text in batch:
                cells = dict(record.cells)
                for name, by_text in found.items():
                    cells |= guess_cells(name, by_text.get(text, (None, None)))
                yield Outgoing(cells, text, (), {name: own[text] for name, own in found.items() if text})
            done += len(batch)
            reporter.progress("Predicting", done, table.size)

    with closing(how.outputs(model, (text for _, text in sheet.scan()), chunks(), reporter)) as results:
        return output.write(Layout(columns, sheet.text_column, {}, predicted, table.types), rows(results), reporter)
