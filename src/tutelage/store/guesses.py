"""Machines' answers. They are kept apart from the log, which holds only what people have said."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tutelage.questions import Answer
from tutelage.store.catalogue import Catalogue, StoredQuestion
from tutelage.store.database import Database, insert_many

_PAGE = 2000
_OF_GUESSER = """
SELECT text_id, value, confidence, prompt, key FROM guesses CROSS JOIN main.texts ON texts.id = text_id
WHERE guesser_id = ? AND text_id > ? ORDER BY text_id LIMIT ?
"""
_OF_TEXTS = """
SELECT text_id, value, confidence, prompt FROM guesses
WHERE guesser_id = ? AND value IS NOT NULL AND text_id IN (SELECT value FROM json_each(?))
"""


class Guess(NamedTuple):
    text_id: int
    answer: Answer | None  # None where a language model was asked, and gave no usable reply.
    confidence: float | None = None  # On any scale, as long as higher is surer.
    prompt: str | None = None  # A digest of the instructions that a language model was given.


@dataclass(frozen=True)
class Guesser:
    """Where some guesses at one question come from: a column, or a model."""

    id: int
    stored: StoredQuestion
    name: str
    files_read: list[str] | None  # For a column, what stands for each file that has been read.


class Guesses:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._transaction, self._catalogue = database.transaction, catalogue

    def guessers(self) -> list[Guesser]:
        """Of the questions that are asked."""
        with self._transaction() as db:
            found = db.execute("SELECT id, question_id, name, files_read FROM guessers ORDER BY id").fetchall()
            questions = {stored.id: stored for stored in self._catalogue.stored()} if found else {}
        return [
            Guesser(id_, questions[question_id], name, json.loads(files_read))
            for id_, question_id, name, files_read in found
            if question_id in questions
        ]

    def guesser(self, stored: StoredQuestion, name: str, *, column: bool = False) -> Guesser:
        """It is added if it is new."""
        with self._transaction(write=True) as db:
            db.execute(
                "INSERT OR IGNORE INTO guessers (question_id, name, files_read) VALUES (?, ?, ?)",
                (stored.id, name, json.dumps([] if column else None)),
            )
            return next(each for each in self.guessers() if (each.stored.id, each.name) == (stored.id, name))

    def put(self, guesser: Guesser, guesses: Sequence[Guess]) -> None:
        """Each replaces the guesser's earlier one for that text."""
        pack = guesser.stored.pack
        rows = [(guesser.id, id_, None if answer is None else pack(answer), *rest) for id_, answer, *rest in guesses]
        insert = "INSERT OR REPLACE INTO guesses (guesser_id, text_id, value, confidence, prompt)"
        with self._transaction(write=True) as db:
            for start in range(0, len(rows), _PAGE):
                insert_many(db, insert, rows[start : start + _PAGE])

    def mark_read(self, guesser: Guesser, file: str) -> None:
        with self._transaction(write=True) as db:
            query = "UPDATE guessers SET files_read = json_insert(files_read, '$[#]', ?) WHERE id = ?"
            db.execute(query, (file, guesser.id))

    def remove(self, guesser: Guesser) -> None:
        with self._transaction(write=True) as db:
            db.execute("DELETE FROM guesses WHERE guesser_id = ?", (guesser.id,))
            db.execute("DELETE FROM guessers WHERE id = ?", (guesser.id,))

    def of(self, guesser: Guesser) -> Iterator[tuple[bytes, Guess]]:
        """Each with its text's key. The database is free between pages of them."""
        done, unpack = 0, cache(guesser.stored.unpack)
        while True:
            with self._transaction() as db:
                page = db.execute(_OF_GUESSER, (guesser.id, done, _PAGE)).fetchall()
            if not page:
                return
            done = page[-1][0]
            for text_id, value, confidence, prompt, key in page:
                yield key, Guess(text_id, None if value is None else unpack(value), confidence, prompt)

    def of_texts(self, guesser: Guesser, text_ids: Sequence[int]) -> dict[int, Guess]:
        """For those that have an answer."""
        with self._transaction() as db:
            found = db.execute(_OF_TEXTS, (guesser.id, json.dumps(list(text_ids)))).fetchall()
        return {id_: Guess(id_, guesser.stored.unpack(value), *rest) for id_, value, *rest in found}

    def count(self, guesser: Guesser) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT count(value) FROM guesses WHERE guesser_id = ?", (guesser.id,)).fetchone()[0])

    def outline(self) -> list[list[int]]:
        """Each guesser's id, and about how many thirds of the texts it covers. It takes no time in a large project."""
        with self._transaction() as db:
            size = db.execute("SELECT coalesce(max(id), 0) FROM texts").fetchone()[0]
            sample = range(1, size + 1, size // 100 + 1)
            thirds = ([each.id, round(3 * len(self.of_texts(each, sample)) / len(sample))] for each in self.guessers())
            return [pair for pair in thirds if pair[1]]

    def revision(self) -> str:
        """Differs once any guess does, or the labels that they name. It is empty while there are none."""
        with self._transaction() as db:
            query = "SELECT (SELECT max(id) FROM guesses), (SELECT count(*) FROM guessers)"
            last, guessers = db.execute(query).fetchone()
            return f"{last} {guessers} {self._catalogue.fingerprint()}" if last else ""
