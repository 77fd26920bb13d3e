"""The one path from a model's outputs to written rows."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np

from tutelage.data.formats.output import Output
from tutelage.data.formats.table import Labels, Layout, Outgoing
from tutelage.errors import listing
from tutelage.prediction.unfamiliar import COLUMN, UnfamiliarRows
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.store.catalogue import Condition

Prediction = tuple[Answer | None, float | None]  # With its confidence.
Predict = Callable[[Iterable[list[str]]], Generator[list[np.ndarray], None, None]]  # Per chunk, outputs by question.

_NONE: Prediction = None, None
_BATCH_ROWS, _BATCH_CHARACTERS = 512, 10_000_000


@dataclass(slots=True)
class RowToPredict:
    row: Outgoing
    text: str  # What the model is to read.
    answers: Mapping[str, Answer | None]  # By question. What people have said stands in for a prediction.
    certified: Mapping[str, Prediction] = field(default_factory=dict)  # Failing that, these do.


@dataclass(frozen=True)
class Predictions:
    """Two more columns per question."""

    questions: Sequence[Question]
    predict: Predict
    floors: Mapping[str, float] = field(default_factory=dict)  # Below this confidence, a prediction is left blank.
    conditions: Mapping[str, Condition | None] = field(default_factory=dict)
    remember: bool = False  # To predict each text once. Otherwise only a few batches are in memory at a time.
    sources: Mapping[str, str] = field(default_factory=dict)  # By question, a column for where each label came from.
    unfamiliar: UnfamiliarRows | None = None  # With this, `predict` ends its outputs with which texts are.

    @property
    def columns(self) -> list[str]:
        names = [f"{question.name}_{part}" for question in self.questions for part in ("predicted", "confidence")]
        return [*names, COLUMN] if self.unfamiliar and self.unfamiliar.marks else names

    def write(self, output: Output, layout: Layout, rows: Iterable[RowToPredict], size: int, reporter: Reporter) -> int:
        names = self.columns
        if stale := [name for name in names if name in layout.columns]:
            reporter.warn(f"The rows already had {listing(stale)}; the output holds the new predictions there.")
        names += self.sources.values()
        predicted = {f"{question.name}_predicted": question for question in self.questions}
        layout = replace(layout, columns=list(dict.fromkeys([*layout.columns, *names])), predicted=predicted)
        with closing(self._rows(rows, size, reporter)) as finished:
            return output.write(layout, finished, reporter)

    def _rows(self, rows: Iterable[RowToPredict], size: int, reporter: Reporter) -> Generator[Outgoing, None, None]:
        waiting: deque[tuple[list[RowToPredict], list[str]]] = deque()  # A cluster reads several batches ahead.
        known: dict[str, tuple[Prediction, ...]] = {}
        names = {question.name for question in self.questions}

        def chunks() -> Iterator[list[str]]:
            if size > _BATCH_ROWS:
                reporter.progress("Predicting", 0, size)
            for batch in _batches(rows):
                wanted = (row.text for row in batch if row.text and not names <= row.answers.keys())
                texts = [text for text in dict.fromkeys(wanted) if text not in known]
                known.update(dict.fromkeys(texts, ()) if self.remember else {})
                waiting.append((batch, texts))
                yield texts

        done = 0
        with closing(self.predict(chunks())) as results:
            for outputs in results:
                (batch, texts), by_text = waiting.popleft(), known if self.remember else {}
                by_text.update(zip(texts, zip(*map(self._decoded, self.questions, outputs), strict=True), strict=False))
                filled = [self._filled(row, by_text.get(row.text)) for row in batch]
                if self.unfamiliar:
                    marks = dict(zip(texts, outputs[-1].tolist(), strict=True))
                    filled = list(map(self.unfamiliar.seen, filled, (marks.get(row.text) for row in batch)))
                yield from filled
                reporter.progress("Predicting", done := done + len(batch), size)

    def _decoded(self, question: Question, outputs: np.ndarray) -> list[Prediction]:
        confidences = question.confidence(outputs)
        sure = confidences >= self.floors.get(question.name, 0)
        answers = (answer if keep else None for answer, keep in zip(question.decode(outputs), sure, strict=True))
        return list(zip(answers, confidences.round(4).tolist(), strict=True))

    def _filled(self, source: RowToPredict, predictions: Sequence[Prediction] | None) -> Outgoing:
        cells, shown, predicted = dict(source.row.cells), dict[str, Answer | None](), {}
        for question, (answer, confidence) in zip(self.questions, predictions or repeat(_NONE), strict=False):
            name, condition = question.name, self.conditions.get(question.name)
            answer, confidence = source.certified.get(name, (answer, confidence))
            if name in source.answers:
                answer = source.answers[name]
                confidence = None if answer is None else 1.0
            elif condition and condition.question in shown and not condition.holds(shown[condition.question]):
                answer, confidence = _NONE
            elif answer is not None:
                predicted[name] = answer, confidence
            shown[name] = cells[f"{name}_predicted"] = as_cell(answer)
            cells[f"{name}_confidence"] = confidence
            if name in self.sources:
                made_by = "certified" if name in source.certified else "model"
                cells[self.sources[name]] = "answer" if name in source.answers else None if answer is None else made_by
        return Outgoing(cells, source.row.text, source.row.responses, predicted)


def _batches(rows: Iterable[RowToPredict]) -> Iterator[list[RowToPredict]]:
    """Fewer at a time where texts are long."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.text)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def as_cell(answer: Answer | None) -> Any:
    return Labels(answer) if isinstance(answer, list) else answer
