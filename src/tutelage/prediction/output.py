"""A file of rows with answers and predictions, written as the rows come."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage.data.formats import output_format, write_records
from tutelage.data.formats.table import Labels, Layout, Outgoing, Record
from tutelage.data.text_table import TextTable
from tutelage.errors import InputError, listing
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.store.database import FILE_NAME

if TYPE_CHECKING:
    from tutelage.prediction.predicting import Predicting

Guess = tuple[Answer | None, float | None]
_BATCH_ROWS = 512


@dataclass
class Output:
    path: Path
    format: str | None

    def __post_init__(self) -> None:
        self.format = output_format(self.path, self.format)
        if self.path.resolve().name == FILE_NAME:
            raise InputError(f"{self.path} is where a project keeps its answers. Choose another name.")

    def write(self, layout: Layout, rows: Iterable[Outgoing], reporter: Reporter) -> None:
        for warning in write_records(self.path, layout, rows, self.format):
            reporter.warn(warning)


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


def predict(model: Model, sheet: TextTable, output: Output, how: "Predicting", reporter: Reporter) -> None:
    """Only a few batches of rows are in memory at a time."""
    table = sheet.table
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
        output.write(Layout(columns, sheet.text_column, {}, predicted, table.types), rows(results), reporter)
