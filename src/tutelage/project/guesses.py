"""A project's guesses: taken from its columns, given by a program, and read back."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

from tutelage.data.guess_columns import (
    GuessColumn,
    GuessOption,
    GuessReader,
    confidence_column,
    find_guess_columns,
    questions_for,
)
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.project import importing
from tutelage.project.annotator import known_id
from tutelage.questions import Answer
from tutelage.questions.base import is_name
from tutelage.store import Store
from tutelage.store.guesses import Guess, Guesser
from tutelage.texts import column_named

_BATCH_ROWS = 500  # Every answer waits for as long as a transaction lasts.


class ProjectGuesses:
    """`project.guesses`. A guesser is named by its column or its model. `question` can be left out if there is one."""

    def __init__(self, store: Store, reporter: Reporter) -> None:
        self._store, self._reporter = store, reporter

    def of(self, guesser: str, question: str | None = None) -> dict[int, Answer]:
        """By text id."""
        guesses = (guess for _, guess in self._store.guesses.of(self._find(guesser, question)))
        return {guess.text_id: guess.answer for guess in guesses if guess.answer is not None}

    def take_column(self, guess: GuessOption) -> None:
        """Read `COL` or `QUESTION=COL` from the rows that the project has, and from those to come."""
        with self._store.transaction(write=True):
            take_columns(self._store, guess, self._reporter)

    def put(
        self,
        guesser: str,
        guesses: Mapping[int, Any],
        question: str | None = None,
        *,
        confidence: Mapping[int, float] | None = None,
    ) -> None:
        """Store guesses by text id, in place of the guesser's earlier ones for those texts: all of them, or none."""
        if not is_name(guesser):
            raise InputError(f"{quote(guesser)} cannot name a guesser. Use some text on one line.")
        with self._store.transaction(write=True):
            stored, sure = self._store.catalogue.find(question), confidence or {}
            checked = [
                Guess(known_id(self._store, id_), stored.question.validate(answer), _number(sure.get(id_)))
                for id_, answer in guesses.items()
            ]
            self._store.guesses.put(self._store.guesses.guesser(stored, guesser), checked)

    def remove(self, guesser: str, question: str | None = None) -> None:
        self._store.guesses.remove(self._find(guesser, question))

    def quality(self) -> dict[str, list[dict[str, Any]]]:
        """By question, how well each guesser agrees with people."""
        from tutelage.quality.guesses import judge_guesses  # It imports SciPy.

        return judge_guesses(self._store)

    def add_to(self, status: dict[str, Any]) -> dict[str, Any]:
        for name, guessers in self.quality().items() if self._store.guesses.guessers() else ():
            status["questions"][name]["guesses"] = guessers
        return status

    def _find(self, name: str, question: str | None) -> Guesser:
        stored = self._store.catalogue.find(question)
        guessers = {each.name: each for each in self._store.guesses.guessers() if each.stored.id == stored.id}
        if name not in guessers:
            way_out = f"Name one of {listing(guessers)}." if guessers else "It has no guesses."
            raise InputError(f"{quote(stored.question.name)} has no guesser {quote(name)}. {way_out}")
        return guessers[name]


def guesses_as_columns(store: Store, text_ids: Sequence[int]) -> dict[int, dict[str, object]]:
    """By text, cells for the guesses that are in no column of a file."""
    cells: dict[int, dict[str, object]] = {}
    for guesser in (each for each in store.guesses.guessers() if each.files_read is None):
        question = guesser.stored.question
        for text_id, guess in store.guesses.of_texts(guesser, text_ids).items():
            assert guess.answer is not None
            cells.setdefault(text_id, {})[f"{question.name} by {guesser.name}"] = question.write_cell(guess.answer)
    return cells


def guesses_to_export(store: Store) -> Iterator[tuple[str, dict[int, object]]]:
    """The names and the cells, by text, of columns for the guesses that are in no column of a file."""
    for guesser in (each for each in store.guesses.guessers() if each.files_read is None):
        question, guesses = guesser.stored.question, [guess for _, guess in store.guesses.of(guesser)]
        name = f"{question.name}_guess_{guesser.name}"
        yield name, {each.text_id: question.write_cell(each.answer) for each in guesses if each.answer is not None}
        if sure := {each.text_id: each.confidence for each in guesses if each.confidence is not None}:
            yield f"{name}_confidence", dict(sure)


def _number(confidence: Any) -> float | None:
    if confidence is not None and not (isinstance(confidence, Real) and math.isfinite(confidence)):
        raise InputError(f"{quote(confidence)} is not a confidence. Give a number.")
    return None if confidence is None else float(confidence)


def take_columns(store: Store, guess: GuessOption, reporter: Reporter) -> None:
    """Note the columns that `--guess` names, and read the files that any column has not been read from yet."""
    tables, new = list(importing.stored_tables(store).values()) if guess else [], []
    found = list(_still_wanted(store, find_guess_columns(guess, tables)))
    for question in questions_for(found, store.catalogue.questions(), tables, reporter):
        importing.declare_question(store, question, reporter)
    for guessed in found:
        stored = store.catalogue.find(guessed.of([question.name for question in store.catalogue.questions()]))
        new.append(store.guesses.guesser(stored, guessed.column, column=True))
    for guesser in store.guesses.guessers():
        _read_column(store, guesser, reporter, named=guesser in new)


def _still_wanted(store: Store, found: list[GuessColumn]) -> Iterator[GuessColumn]:
    """The command that began a project must go on resuming it, whatever has become of its questions."""
    known = [each.name for each in store.guesses.guessers() if each.files_read is not None]
    by_name = {name: stored for stored in store.catalogue.stored(removed=True) for name in stored.former_names}
    by_name |= {stored.question.name: stored for stored in store.catalogue.stored()}
    for guessed in found:
        if stored := by_name.get(guessed.question or ""):
            yield from () if stored.removed else [replace(guessed, question=stored.question.name)]
        elif guessed.question or not column_named(known, guessed.column):
            yield guessed


def _read_column(store: Store, guesser: Guesser, reporter: Reporter, *, named: bool) -> None:
    """A file counts as read only at its end, so a killed command leaves the rest to the next."""
    if guesser.files_read is None:
        return
    read = GuessReader(guesser.stored.question, guesser.name, store.catalogue.setting("missing") or ())
    having = (source for source in store.corpus.sources() if column_named(source.columns, guesser.name))
    # A file may gain its column of confidences later.
    marks = {f"{source.digest} {confidence_column(source.columns, guesser.name)}": source for source in having}
    unread = {mark: source for mark, source in marks.items() if mark not in guesser.files_read}
    for mark, source in unread.items():
        columns, rows = read.columns_in(source.columns), store.corpus.rows(source)
        while batch := list(islice(rows, _BATCH_ROWS)):
            guesses = [Guess(row.text_id, *read(row.cells, *columns)) for row in batch if row.text_id]
            store.guesses.put(guesser, [guess for guess in guesses if guess.answer is not None])
        store.guesses.mark_read(guesser, mark)
    if named:
        read.check()
    if unread:
        read.report(reporter)
