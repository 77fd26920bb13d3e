"""The append-only log of answers."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any

from tutelage.questions import Answer
from tutelage.store.catalogue import Catalogue, StoredQuestion
from tutelage.store.database import Database, insert_many
from tutelage.store.entries import CONDITION, FINAL, Change, Entry, State
from tutelage.store.standing import Progress, Standing

__all__ = ["CONDITION", "FINAL", "PAGE", "AnswerLog", "Change", "Entry", "Progress", "State"]

PAGE = 2000  # Entries to read in one transaction. Every answer waits for as long as one lasts.


class AnswerLog:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self._catalogue = Catalogue(database)

    def append(self, kind: str, annotator: str, changes: Iterable[Change], request_id: str | None = None) -> None:
        """Log one action. What would change nothing is left out, so a request can safely be sent twice."""
        with self._transaction(write=True) as db:
            if _earlier_request(db, request_id) is not None:
                return
            questions = {stored.question.name: stored for stored in self._catalogue.stored()}
            action_id = _new_action(db, kind, annotator, request_id) if request_id else None
            for change in changes:
                stored = questions[change.question]
                value = None if change.value is None else stored.pack(change.value)
                replaces, *before = _standing(db, change.text_id, stored.id)
                if before != [change.state, value] or (
                    kind == "answer" and _adds_a_voice(db, annotator, change, stored.id, value)
                ):
                    action_id = action_id or _new_action(db, kind, annotator, None)
                    _new_entry(db, action_id, change.text_id, stored.id, change.state, value, change.reason, replaces)

    def take_in(
        self,
        question: str,
        answers: Sequence[Answer | None],
        entries: Iterable[tuple[int, int, str]],
        first_id: int = 0,
    ) -> None:
        """Log what a file says: each text's id, the index of its answer, and who gave it. None is a skip."""
        with self._transaction(write=True) as db:
            stored = next(own for own in self._catalogue.stored() if own.question.name == question)
            packed = cache(
                lambda at: ("skipped", None) if (own := answers[at]) is None else ("answered", stored.pack(own))
            )
            action_of = cache(lambda annotator: _new_action(db, "import", annotator, None))
            numbered = enumerate(entries, max(first_id, self.last_id() + 1))
            last = db.execute("SELECT coalesce(max(text_id), 0) FROM answers").fetchone()[0]
            while some := [
                (id_, action_of(who), text, stored.id, *packed(at)) for id_, (text, at, who) in islice(numbered, 2500)
            ]:
                texts: list[Any] = [own[2] for own in some]
                if all(a < b for a, b in pairwise([last, *texts])):  # None replaces another, as in most files.
                    insert_many(db, _FIRST_IMPORTED, some, ")")
                else:
                    db.executemany(_IMPORTED, some)
                last = max(last, *texts)

    def opinions(self, text_id: int | None = None, *, without: Sequence[str] = ()) -> list[Entry]:
        """Each annotator's last word on each question of one text, or of all, oldest first. `without` are reasons."""
        which = f"reason NOT IN ({','.join('?' * len(without))})" + ("" if text_id is None else " AND text_id = ?")
        values = [*without, *([] if text_id is None else [text_id])]
        return self._entries("answers", f"entry.id IN ({_LAST_WORDS.format(which)}) AND state != 'unanswered'", *values)

    def undo(
        self, annotator: str, text_id: int | None = None, request_id: str | None = None, of: str | None = None
    ) -> list[int]:
        """Take back the annotator's latest action, if any, and return the ids of its texts.

        With `of`, only an action whose request id begins so.

        An action whose answers someone else has since replaced is passed over: undoing it would wipe theirs.
        """
        with self._transaction(write=True) as db:
            action_id = _earlier_request(db, request_id)
            if action_id is None:
                target = db.execute(_LATEST_UNDOABLE, {"annotator": annotator, "text": text_id, "of": of}).fetchone()
                if target is None and request_id is None:
                    return []
                action_id = _new_action(db, "undo", annotator, request_id, target[0] if target else None)
                for text, question, state, value, reason in db.execute(_BEFORE, target or (None,)).fetchall():
                    _new_entry(db, action_id, text, question, state, value, reason, _standing(db, text, question)[0])
            found = db.execute("SELECT DISTINCT text_id FROM answers WHERE action_id = ?", (action_id,))
            return [text for (text,) in found]

    def standing(self, text_id: int | None = None) -> list[Entry]:
        """What stands for one text, or for all."""
        if text_id is None:
            return list(self.standing_now())
        return self._entries("standing", "state != 'unanswered' AND text_id = ?", text_id)

    def fold(self) -> Callable[[], Standing]:
        """Fix this moment, and return the function that reads what stood at it.

        Call that once your transaction has ended: it reads in pages, and others can answer between them.
        """
        with self._transaction():
            last, stored = self.last_id(), self._catalogue.stored()

        def read() -> Standing:
            standing = Standing(each.question.name for each in stored)
            first = "entry.id IN (SELECT id FROM answers WHERE id > ? AND id <= ? ORDER BY id LIMIT ?)"
            while page := self._entries("answers", first, standing.last_id, last, PAGE, stored=stored):
                standing.read(page)
            return standing

        return read

    def current(self) -> Standing:
        return self.fold()()

    def standing_now(self) -> Iterator[Entry]:
        return (entry for read in [self.fold()] for entry in read())

    def standing_of(self, text_ids: Sequence[int]) -> list[Entry]:
        wanted = "state != 'unanswered' AND text_id IN (SELECT value FROM json_each(?))"
        return self._entries("standing", wanted, json.dumps(list(text_ids)))

    def has_reason(self, reason: str) -> bool:
        with self._transaction() as db:
            return db.execute("SELECT 1 FROM answers WHERE reason = ? LIMIT 1", (reason,)).fetchone() is not None

    def progress(self) -> Progress:
        return self.current().progress()

    def tally(self) -> dict[str, list[Answer]]:
        return self.current().tally()

    def since(self, entry_id: int, most: int = -1) -> list[Entry]:
        first = "entry.id IN (SELECT id FROM answers WHERE id > ? ORDER BY id LIMIT ?)"
        return self._entries("answers", first, entry_id, most)

    def last_id(self) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0])

    def revised_since(self, entry_id: int) -> dict[str, int]:
        """By question, how many of the answers that stood at that entry are now different or gone."""
        with self._transaction() as db:
            names = {stored.id: stored.question.name for stored in self._catalogue.stored()}
            found = db.execute(
                "SELECT old.question_id, count(*) FROM answers AS new JOIN answers AS old ON old.id = new.replaces "
                "LEFT JOIN standing ON standing.text_id = old.text_id AND standing.question_id = old.question_id "
                "WHERE new.id > :id AND old.id <= :id AND old.state = 'answered' AND standing.value IS NOT old.value "
                "GROUP BY old.question_id",
                {"id": entry_id},
            )
            return {names[question_id]: count for question_id, count in found}

    def recent_texts(self, annotator: str, count: int) -> list[int]:
        """The texts that the annotator last answered or skipped, newest first."""
        recent: dict[int, None] = {}
        with self._transaction() as db:
            for (text_id,) in db.execute(_RECENT, (annotator,)):
                recent[text_id] = None
                if len(recent) == count:
                    break
        return list(recent)

    def _entries(
        self, table: str, condition: str, *values: object, stored: Sequence[StoredQuestion] = ()
    ) -> list[Entry]:
        with self._transaction() as db:
            questions = {own.id: own for own in stored or self._catalogue.stored()}
            found = db.execute(
                "SELECT entry.id, text_id, question_id, state, value, reason, kind, annotator, time, replaces "
                f"FROM {table} AS entry JOIN actions ON actions.id = action_id WHERE {condition} ORDER BY entry.id",
                values,
            ).fetchall()
        return [
            Entry(
                text_id,
                questions[question_id].question.name,
                State(state),
                None if value is None else questions[question_id].unpack(value),
                reason,
                id=id_,
                action=kind,
                annotator=annotator,
                time=time,
                replaces=replaces,
            )
            for id_, text_id, question_id, state, value, reason, kind, annotator, time, replaces in found
        ]


_IN_FORCE = "kind NOT IN ('undo', 'rule') AND NOT EXISTS (SELECT 1 FROM actions AS undo WHERE undo.undoes = actions.id)"

_FIRST_IMPORTED = (
    "INSERT INTO answers (id, action_id, text_id, question_id, state, value, reason) SELECT *, 'import' FROM ("
)
_IMPORTED = """
INSERT INTO answers (id, action_id, text_id, question_id, state, value, reason, replaces)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'import', (SELECT max(id) FROM answers WHERE text_id = ?3 AND question_id = ?4))
"""

_LAST_WORDS = f"""
SELECT max(answers.id) FROM answers JOIN actions ON actions.id = action_id
WHERE {{}} AND {_IN_FORCE} GROUP BY text_id, question_id, annotator
"""

# CROSS JOIN makes these start from the actions, of which a million imported answers are only a few.
_LATEST_UNDOABLE = f"""
SELECT action_id FROM actions CROSS JOIN answers AS mine ON actions.id = action_id
WHERE annotator = :annotator AND kind != 'import' AND {_IN_FORCE} AND (:text IS NULL OR text_id = :text)
AND (:of IS NULL OR request_id > :of AND request_id < :of || '~')
AND NOT EXISTS (
    SELECT 1 FROM answers AS own
    JOIN answers AS later ON later.text_id = own.text_id AND later.question_id = own.question_id AND later.id > own.id
    JOIN actions ON actions.id = later.action_id
    WHERE own.action_id = mine.action_id AND {_IN_FORCE}
)
ORDER BY actions.id DESC LIMIT 1
"""

_BEFORE = """
SELECT undone.text_id, undone.question_id, coalesce(former.state, 'unanswered'), former.value,
       coalesce(former.reason, undone.reason)
FROM answers AS undone LEFT JOIN answers AS former ON former.id = undone.replaces WHERE undone.action_id = ?
"""

_RECENT = f"""
SELECT text_id FROM actions CROSS JOIN answers ON actions.id = action_id
WHERE annotator = ? AND kind != 'import' AND {_IN_FORCE} ORDER BY actions.id DESC, answers.id DESC
"""


def _earlier_request(db: sqlite3.Connection, request_id: str | None) -> int | None:
    """Format 1 stored only the second half of an id."""
    found = db.execute(
        "SELECT id FROM actions WHERE request_id IN (?, ?)", (request_id, request_id and request_id[32:])
    ).fetchone()
    return found[0] if found else None


def _standing(db: sqlite3.Connection, text_id: int, question_id: int) -> tuple[int | None, str, str | None]:
    found = db.execute(
        "SELECT id, state, value FROM answers WHERE text_id = ? AND question_id = ? ORDER BY id DESC LIMIT 1",
        (text_id, question_id),
    ).fetchone()
    return found or (None, State.UNANSWERED, None)


def _adds_a_voice(db: sqlite3.Connection, annotator: str, change: Change, question_id: int, value: str | None) -> bool:
    """Agreeing with what stands is news from someone who has not said so yet, and so is confirming it."""
    last = db.execute(
        "SELECT state, value, reason FROM answers JOIN actions ON actions.id = action_id "
        f"WHERE text_id = ? AND question_id = ? AND annotator = ? AND {_IN_FORCE} ORDER BY answers.id DESC LIMIT 1",
        (change.text_id, question_id, annotator),
    ).fetchone()
    return last is None or last[:2] != (change.state, value) or (change.reason in FINAL and last[2] not in FINAL)


def _new_action(
    db: sqlite3.Connection, kind: str, annotator: str, request_id: str | None, undoes: int | None = None
) -> int | None:
    return db.execute(
        "INSERT INTO actions (kind, annotator, request_id, undoes) VALUES (?, ?, ?, ?)",
        (kind, annotator, request_id, undoes),
    ).lastrowid


def _new_entry(db: sqlite3.Connection, *values: object) -> None:
    """It follows the last entry in sight, and so comes before those that an import has staged."""
    db.execute(
        "INSERT INTO main.answers (id, action_id, text_id, question_id, state, value, reason, replaces) "
        "VALUES ((SELECT coalesce(max(id), 0) + 1 FROM answers), ?, ?, ?, ?, ?, ?, ?)",
        values,
    )
