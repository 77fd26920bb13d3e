"""What a file says about one question, gathered in a few bytes per row."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from tutelage.data.answer_cells import AnswerReader
from tutelage.data.examples import warn_of_conflicts
from tutelage.data.formats import Record
from tutelage.data.text_table import TextTable
from tutelage.data.voting import commonest
from tutelage.errors import counted, quote
from tutelage.files import printable_name
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.store import Store
from tutelage.store.entries import CONDITION, State
from tutelage.store.staging import Turns
from tutelage.texts import column_named

_SKIP, _NOBODY = 0, 0


class Votes:
    def __init__(self, text_table: TextTable, question: Question, former_names: Iterable[str] = ()) -> None:
        self._question, self._file = question, printable_name(text_table.path)
        former = (column_named(text_table.columns, name) for name in former_names)
        former_column = next((column for column in former if column and column not in text_table.text_columns), None)
        self._column = text_table.answer_column(question.name) or former_column
        self._read = AnswerReader(text_table.table, question, text_table.missing)
        self._answers: dict[object, int] = {None: _SKIP}
        self._annotators: dict[str | None, int] = {None: _NOBODY}
        self._votes = array("i")  # A text, an answer and an annotator each.
        self._taken = self._skips = self._conflicts = self._differing = self._ruled_out = 0
        self.set_aside = 0  # Answers that stood, until a condition was applied to these.

    def add(self, records: Iterable[Record], text_ids: Iterable[int | None]) -> None:
        column = self._column
        for record, text_id in zip(records, text_ids, strict=True):
            if not text_id:
                continue
            attributed = False
            for response in record.responses:
                if response.question is None:
                    self._votes.extend((text_id, _SKIP, self._number_of(response.annotator)))
                elif response.question == column:
                    for _ in range(len(record.responses) if response.final else 1):  # So that it outvotes the others.
                        self._add(text_id, self._read(record.line, response.value), response.annotator)
                    attributed = True
            if column is not None and not attributed:
                self._add(text_id, self._read(record.line, record.cells.get(column)), None)

    def _number_of(self, annotator: str | None) -> int:
        return self._annotators.setdefault(annotator, len(self._annotators))

    def _add(self, text_id: int, answer: Answer | None, annotator: str | None) -> None:
        if answer is not None:
            code = self._answers.setdefault(tuple(answer) if isinstance(answer, list) else answer, len(self._answers))
            self._votes.extend((text_id, code, self._number_of(annotator)))

    @property
    def texts(self) -> np.ndarray:
        return self._table[:, 0]

    @property
    def _table(self) -> np.ndarray:
        return np.frombuffer(self._votes, dtype=np.intc).reshape(-1, 3)

    def log(self, store: Store, turns: Turns, above: int = 0, up_to: int = 2**31 - 1) -> None:
        """For the texts with such ids. Everyone's answer is logged, the commonest last, so that it stands."""
        if not self._votes:
            return
        with turns.aside():
            answers: list[Any] = [list(answer) if isinstance(answer, tuple) else answer for answer in self._answers]
            annotators = [name or self._file for name in self._annotators]
            votes = self._table[(self.texts > above) & (self.texts <= up_to)]
            winners, conflicts = _winners(votes)
            others = votes[_other_voices(votes, winners)]
            winners, others = votes[winners], others[np.argsort(others[:, 0], kind="stable")]
            other_texts = others[:, 0].copy()
        self._conflicts += conflicts
        for part in turns.split(len(winners)):
            batch = winners[part]
            start, end = np.searchsorted(other_texts, [batch[0, 0], batch[-1, 0] + 1])
            settled = {  # The project's own answers are never replaced.
                entry.text_id: entry
                for entry in store.log.standing_of(batch[:, 0].tolist())
                if entry.question == self._question.name and entry.state != State.SKIPPED
            }
            for text, code, _ in batch.tolist():
                if text not in settled:
                    self._skips, self._taken = self._skips + (code == _SKIP), self._taken + (code != _SKIP)
                elif code != _SKIP and settled[text].reason == CONDITION:
                    self._ruled_out += 1
                elif code != _SKIP and settled[text].value != answers[code]:
                    self._differing += 1
            voices = np.concatenate([others[start:end], batch]).tolist()
            new = ((text, code, annotators[who]) for text, code, who in voices if text not in settled)
            store.log.take_in(self._question.name, answers, new, turns.first_entry)

    def report(self, reporter: Reporter) -> None:
        self._read.report(reporter)
        if not self._votes:
            return
        name = self._question.name
        if self._ruled_out:
            reporter.warn(f"Left out {counted(self._ruled_out, 'answer')} to {quote(name)}, where it does not apply.")
        if self.set_aside:
            reporter.warn(
                f"Set aside {counted(self.set_aside, 'answer')} to questions that no longer apply, given the answers "
                f"to {quote(name)}."
            )
        warn_of_conflicts(self._conflicts, name, reporter)
        if self._differing:
            reporter.warn(
                f"{self._file} differs from the project on {quote(name)} for {counted(self._differing, 'text')}. "
                "The project's answers stand."
            )
        also = f", and {counted(self._skips, 'skip')}" if self._skips else ""
        by = f", by {counted(len(self._annotators) - 1, 'annotator')}" if len(self._annotators) > 1 else ""
        reporter.note(f"Read {counted(self._taken, 'answer')} to {quote(name)}{also}{by}.")


def _winners(votes: np.ndarray) -> tuple[np.ndarray, int]:
    """For each text the first vote for its commonest answer, and how many texts have several answers."""
    if (votes[1:, 0] > votes[:-1, 0]).all():  # One vote for each text, as in most files.
        return np.arange(len(votes)), 0
    order = np.argsort(votes[:, 0], kind="stable")
    answers = votes[order, 1]
    starts = np.flatnonzero(np.diff(votes[order, 0], prepend=0))
    winners, ends, conflicts = order[starts], np.append(starts[1:], len(order)), 0
    for at in np.flatnonzero(np.minimum.reduceat(answers, starts) != np.maximum.reduceat(answers, starts)):
        cast = [vote for vote in range(starts[at], ends[at]) if answers[vote] != _SKIP]
        winners[at] = order[commonest(cast, answers.item)]
        conflicts += len(set(answers[cast])) > 1
    return winners, conflicts


def _other_voices(votes: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """One vote for each named annotator of a text, but for the winner's."""
    if not len(named := np.flatnonzero(votes[:, 2] != _NOBODY)):
        return named
    order = np.concatenate([winners, named])
    first = np.unique(votes[order, 0].astype(np.int64) << 32 | votes[order, 2], return_index=True)[1]
    return np.sort(order[first[first >= len(winners)]])
