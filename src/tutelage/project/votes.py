"""What a file says about one question, gathered in a few bytes per row."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tutelage.dataset import warn_of_conflicts
from tutelage.errors import counted, quote
from tutelage.files import printable_name
from tutelage.formats import Record
from tutelage.questions import Answer, Question
from tutelage.reporting import Reporter
from tutelage.sheet import Sheet
from tutelage.store import Store
from tutelage.store.log import State

_SKIP, _NOBODY = 0, 0


class Votes:
    def __init__(self, sheet: Sheet, question: Question) -> None:
        self._question, self._file = question, printable_name(sheet.table.path)
        self._column, self._read = sheet.answer_column(question.name), sheet.answer_reader(question)
        self._answers: dict[object, int] = {None: _SKIP}
        self._annotators: dict[str | None, int] = {None: _NOBODY}
        self._votes = array("i")  # A text, an answer and an annotator each.

    def add(self, records: Iterable[Record], text_ids: Iterable[int | None]) -> None:
        column = self._column
        for record, text_id in zip(records, text_ids, strict=True):
            attributed = False
            for own in record.responses:
                if own.question is None and text_id:
                    self._votes.extend((text_id, _SKIP, self._number_of(own.annotator)))
                elif column is not None and own.question == column:
                    for _ in range(len(record.responses) if own.final else 1):  # So that it outvotes the others.
                        self._add(text_id, self._read(record.line, own.value), own.annotator)
                    attributed = True
            if column is not None and not attributed:
                self._add(text_id, self._read(record.line, record.cells.get(column)), None)

    def _number_of(self, annotator: str | None) -> int:
        return self._annotators.setdefault(annotator, len(self._annotators))

    def _add(self, text_id: int | None, answer: Answer | None, annotator: str | None) -> None:
        if answer is not None and text_id:
            code = self._answers.setdefault(tuple(answer) if isinstance(answer, list) else answer, len(self._answers))
            self._votes.extend((text_id, code, self._number_of(annotator)))

    def log(self, store: Store, reporter: Reporter) -> None:
        """Everyone's answer is logged, the commonest last, so that it stands. The project's own are never replaced."""
        if not self._votes:
            return
        name = self._question.name
        answers: list[Any] = [list(own) if isinstance(own, tuple) else own for own in self._answers]
        votes = np.frombuffer(self._votes, dtype=np.intc).reshape(-1, 3)
        winners, conflicts = _winners(votes)
        warn_of_conflicts(conflicts, name, reporter)
        standing = {own.text_id: own for own in store.log.standing() if own.question == name}
        settled = {text: own.value for text, own in standing.items() if own.state != State.SKIPPED}
        known = votes[winners[np.isin(votes[winners, 0], list(settled))]].tolist()
        if differing := sum(code != _SKIP and settled[text] != answers[code] for text, code, _ in known):
            reporter.warn(
                f"{self._file} differs from the project on {quote(name)} for {counted(differing, 'text')}. "
                "The project's answers stand."
            )
        order = np.concatenate([_other_voices(votes, winners), winners])
        new = votes[order[~np.isin(votes[order, 0], list(settled))]]
        store.log.take_in(name, answers, _entries(new, [own or self._file for own in self._annotators]))
        reporter.note(_summary(name, votes[winners[~np.isin(votes[winners, 0], list(settled))]], self._annotators))


def _winners(votes: np.ndarray) -> tuple[np.ndarray, int]:
    """For each text the first vote for its commonest answer, and how many texts have several answers."""
    _, first, counts = np.unique(
        votes[:, 0].astype(np.int64) << 32 | votes[:, 1], return_index=True, return_counts=True
    )
    texts, answered = votes[first, 0], votes[first, 1] != _SKIP
    ranked = first[np.lexsort((first, -counts * answered, texts))]
    conflicts = np.count_nonzero(np.unique(texts[answered], return_counts=True)[1] > 1)
    return ranked[np.unique(votes[ranked, 0], return_index=True)[1]], int(conflicts)


def _other_voices(votes: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """One vote for each named annotator of a text, but for the winner's."""
    order = np.concatenate([winners, np.flatnonzero(votes[:, 2] != _NOBODY)])
    first = np.unique(votes[order, 0].astype(np.int64) << 32 | votes[order, 2], return_index=True)[1]
    return np.sort(order[first[first >= len(winners)]])


def _entries(votes: np.ndarray, annotators: list[str]) -> Iterator[tuple[int, int, str]]:
    for part in np.array_split(votes, 1 + len(votes) // 10_000):
        yield from ((text, code, annotators[who]) for text, code, who in part.tolist())


def _summary(name: str, winners: np.ndarray, annotators: Mapping[str | None, int]) -> str:
    skips = int((winners[:, 1] == _SKIP).sum())
    also = f", and {counted(skips, 'skip')}" if skips else ""
    by = f", by {counted(len(annotators) - 1, 'annotator')}" if len(annotators) > 1 else ""
    return f"Read {counted(len(winners) - skips, 'answer')} to {quote(name)}{also}{by}."
