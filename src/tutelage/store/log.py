"""The append-only log of answers."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any

from tutelage.questions import Answer
from tutelage.store.catalogue import Catalogue, StoredQuestion
from tutelage.store.database import Database, insert_many
from tutelage.store.entries import FINAL, LIST, Change, Entry, State
from tutelage.store.standing import Standing

PAGE = 2000  # Entries to read in one transaction. Every answer waits for as long as one lasts.
_ONE_CLICK = (LIST, *FINAL)  # The reasons of answers that a double click sends twice.


class AnswerLog:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._transaction, self._catalogue = database.transaction, catalogue

    def append(self, kind: str, annotator: str, changes: Sequence[Change], request: str | None = None) -> None:
        """Log one action. What would change nothing is left out, so a request can safely be sent twice."""
        with self._transaction(write=True) as db:
            if self.has_request(request):
                return
            questions = {stored.question.name: stored for stored in self._catalogue.stored()}
            rows = []
            for change in changes:
                stored = questions[change.question]
                value = None if change.value is None else stored.pack(change.value)
                if _newest(db, change.text_id, stored.id)[1:] != (change.state, value) or (
                    kind == "answer" and _adds_a_voice(db, annotator, change, stored.id, value)
                ):
                    rows.append((change.text_id, stored.id, change.state, value, change.reason))
            if not rows and request:
                clicked = {(new.text_id, questions[new.question].id) for new in changes if new.reason in _ONE_CLICK}
                latest = set(db.execute(_LATEST_ANSWERED, {"annotator": annotator}))
                kind = "repeat" if latest and latest <= clicked else kind
            _log_action(db, kind, annotator, rows, request)

    def take_in(
        self,
        question: str,
        answers: Sequence[Answer | None],
        entries: Iterable[tuple[int, int, str]],
        first_id: int = 0,
    ) -> None:
        """Log what a file says: each text's id, the index of its answer, and who gave it. None is a skip."""
        with self._transaction(write=True) as db:
            stored = self._catalogue.find(question)
            packed = cache(
                lambda at: ("skipped", None) if (answer := answers[at]) is None else ("answered", stored.pack(answer))
            )
            action_of = cache(lambda annotator: _new_action(db, "import", annotator))
            numbered = enumerate(entries, max(first_id, self.last_id() + 1))
            last = db.execute("SELECT coalesce(max(text_id), 0) FROM answers").fetchone()[0]
            while rows := [
                (id_, action_of(who), text, stored.id, *packed(at)) for id_, (text, at, who) in islice(numbered, 2500)
            ]:
                texts: list[Any] = [row[2] for row in rows]
                if all(a < b for a, b in pairwise([last, *texts])):  # None replaces another, as in most files.
                    insert_many(db, _FIRST_IMPORTED, rows, ")")
                else:
                    db.executemany(_IMPORTED, rows)
                last = max(last, *texts)

    def undo(self, annotator: str, text_id: int | None, request: str | None, of: str | None) -> list[int]:
        """Take back the annotator's latest action, and return the ids of its texts. Other people's answers stay.

        With `text_id`, only an action on that text, and with `of` only one whose request key begins so.
        """
        with self._transaction(write=True) as db:
            if (action := _earlier_request(db, request)) is None:
                wanted = {"annotator": annotator, "text": text_id, "of": of}
                undone = _first(db.execute(_LATEST_UNDOABLE, wanted))
                rows = db.execute(_WITHOUT_ACTION, wanted | {"action": undone}).fetchall()
                action = _log_action(db, "undo", annotator, rows, request, undone)
            return _texts_of(db, action)

    def redo(self, annotator: str, request: str | None, of: str | None) -> list[int]:
        """Give again what the annotator's latest undo took back, except where someone has answered since."""
        with self._transaction(write=True) as db:
            if (action := _earlier_request(db, request)) is None:
                found = db.execute(_LATEST_REDOABLE, {"annotator": annotator, "of": of}).fetchone()
                undo, kind = found or (None, "answer")
                rows = db.execute(_TAKEN_BACK, {"undo": undo, "annotator": annotator}).fetchall()
                action = _log_action(db, kind, annotator, rows, request, undo)
            return _texts_of(db, action)

    def has_request(self, request: str | None) -> bool:
        with self._transaction() as db:
            return _earlier_request(db, request) is not None

    def opinions(self, text_id: int | None = None, *, without: Sequence[str] = ()) -> list[Entry]:
        """Each annotator's last word on each question of one text, or of all, oldest first. `without` are reasons."""
        which = f"reason NOT IN ({','.join('?' * len(without))})" + ("" if text_id is None else " AND text_id = ?")
        values = [*without, *([] if text_id is None else [text_id])]
        return self._entries("answers", _OPINIONS.format(which), *values)

    def rival_opinions(self, *, without: Sequence[str] = ()) -> list[Entry]:
        """The opinions on just those texts that several annotators have answered."""
        which = f"reason NOT IN ({','.join('?' * len(without))}) AND text_id IN ({_ANSWERED_BY_SEVERAL})"
        return self._entries("answers", _OPINIONS.format(which), *without)

    def opinions_of(self, text_ids: Iterable[int]) -> dict[int, list[Entry]]:
        found: dict[int, list[Entry]] = {text_id: [] for text_id in text_ids}
        for entry in self._entries("answers", _OPINIONS.format(_AMONG_TEXTS), json.dumps(list(found))):
            found[entry.text_id].append(entry)
        return found

    def fold(self) -> Callable[[], Standing]:
        """Fix this moment, and return the function that reads what stood at it.

        Call that once your transaction has ended: it reads in pages, and others can answer between them.
        """
        with self._transaction():
            last, questions = self.last_id(), self._catalogue.stored()

        def read() -> Standing:
            standing, between = Standing(stored.question.name for stored in questions), "entry.id > ? AND entry.id <= ?"
            while page := self._entries("answers", between, standing.last_id, last, most=PAGE, questions=questions):
                standing.read(page)
            return standing

        return read

    def current(self) -> Standing:
        return self.fold()()

    def standing_of(self, text_ids: Iterable[int]) -> list[Entry]:
        """What stands for a few texts, found by the index without reading the log."""
        return self._entries("standing", f"state != 'unanswered' AND {_AMONG_TEXTS}", json.dumps(list(text_ids)))

    def has_reason(self, reason: str) -> bool:
        with self._transaction() as db:
            return db.execute("SELECT 1 FROM answers WHERE reason = ? LIMIT 1", (reason,)).fetchone() is not None

    def since(self, entry_id: int, most: int = -1) -> list[Entry]:
        return self._entries("answers", "entry.id > ?", entry_id, most=most)

    def replaced_since(self, entry_id: int) -> list[Entry]:
        return self._entries("answers", "entry.id IN (SELECT replaces FROM answers WHERE id > ?)", entry_id)

    def history(self) -> list[Entry]:
        """All entries, those of removed questions too."""
        with self._transaction():
            return self._entries("answers", "1", questions=self._catalogue.stored(removed=True))

    def last_id(self) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0])

    def revised_since(self, entry_id: int) -> dict[str, int]:
        """By question, how many of the answers that stood at that entry are now different or gone."""
        with self._transaction() as db:
            names = {stored.id: stored.question.name for stored in self._catalogue.stored()}
            found = db.execute(_REVISED, {"id": entry_id})
            return {names[question_id]: count for question_id, count in found if question_id in names}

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
        self,
        table: str,
        condition: str,
        *values: object,
        most: int = -1,
        questions: Sequence[StoredQuestion] | None = None,
    ) -> list[Entry]:
        with self._transaction() as db:
            by_id = {stored.id: stored for stored in (self._catalogue.stored() if questions is None else questions)}
            found = db.execute(
                "SELECT entry.id, text_id, question_id, state, value, reason, kind, annotator, time, replaces "
                f"FROM {table} AS entry CROSS JOIN actions ON actions.id = action_id "
                f"WHERE {condition} AND +question_id IN ({','.join(map(str, by_id))}) ORDER BY entry.id LIMIT {most}",
                values,
            ).fetchall()
        # Entries are many and their words few, so each word is decoded and kept once.
        state_of, word = cache(State), cache(str)
        unpack = cache(lambda question_id, value: None if value is None else by_id[question_id].unpack(value))
        return [
            Entry(
                text_id,
                by_id[question_id].question.name,
                state_of(state),
                answer.copy() if isinstance(answer := unpack(question_id, value), list) else answer,
                word(reason),
                id=id_,
                action=word(kind),
                annotator=word(annotator),
                time=word(time),
                replaces=replaces,
            )
            for id_, text_id, question_id, state, value, reason, kind, annotator, time, replaces in found
        ]


# An action that a person or a file stands behind.
_IN_FORCE = "kind NOT IN ('undo', 'rule') AND NOT EXISTS (SELECT 1 FROM actions AS undo WHERE undo.undoes = actions.id)"
_STILL_ASKED = "+question_id IN (SELECT id FROM questions WHERE json_extract(definition, '$.removed') IS NULL)"
_AMONG_TEXTS = "text_id IN (SELECT value FROM json_each(?))"
_OF_REQUEST = "request_id > :of AND request_id < :of || '~'"
_HAS_ENTRIES = "EXISTS (SELECT 1 FROM answers WHERE action_id = actions.id)"
_SAME_QUESTION = """
answers AS other JOIN actions ON actions.id = other.action_id
WHERE other.text_id = mine.text_id AND other.question_id = mine.question_id
"""

_FIRST_IMPORTED = (
    "INSERT INTO answers (id, action_id, text_id, question_id, state, value, reason) SELECT *, 'import' FROM ("
)
_IMPORTED = """
INSERT INTO answers (id, action_id, text_id, question_id, state, value, reason, replaces)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'import', (SELECT max(id) FROM answers WHERE text_id = ?3 AND question_id = ?4))
"""

_OPINIONS = f"""
state != 'unanswered' AND entry.id IN (
    SELECT max(answers.id) FROM answers JOIN actions ON actions.id = action_id
    WHERE {{}} AND {_IN_FORCE} GROUP BY text_id, question_id, annotator
)
"""

_ANSWERED_BY_SEVERAL = """
SELECT text_id FROM answers JOIN actions ON actions.id = action_id
GROUP BY text_id HAVING min(annotator) != max(annotator)
"""

_LATEST_ANSWERED = f"""
SELECT text_id, question_id FROM answers JOIN actions ON actions.id = action_id
WHERE kind = 'answer' AND reason != 'condition' AND action_id = (
    SELECT id FROM actions WHERE annotator = :annotator AND {_HAS_ENTRIES} ORDER BY id DESC LIMIT 1
)
"""

# A request that only repeated the action before it stands for that action.
_REPEATED = f"""
SELECT id FROM actions WHERE annotator = :annotator AND {_HAS_ENTRIES}
AND id < (SELECT id FROM actions WHERE kind = 'repeat' AND {_OF_REQUEST}) ORDER BY id DESC LIMIT 1
"""

_NOT_REVISED = f"""
NOT EXISTS (
    SELECT 1 FROM {_SAME_QUESTION} AND other.id > mine.id AND annotator = :annotator AND kind != 'import'
    AND {_IN_FORCE}
)
"""

# CROSS JOIN makes these start from the actions, of which a million imported answers are only a few.
_LATEST_UNDOABLE = f"""
SELECT action_id FROM actions CROSS JOIN answers AS mine ON actions.id = action_id
WHERE annotator = :annotator AND kind != 'import' AND {_IN_FORCE} AND (:text IS NULL OR text_id = :text)
AND (:of IS NULL OR {_OF_REQUEST} OR actions.id = ({_REPEATED})) AND {_STILL_ASKED} AND {_NOT_REVISED}
ORDER BY actions.id DESC LIMIT 1
"""

# For each entry of an action, what would stand if the action had never been taken.
_WITHOUT_ACTION = f"""
SELECT mine.text_id, mine.question_id, coalesce(kept.state, 'unanswered'), kept.value,
       coalesce(kept.reason, mine.reason)
FROM answers AS mine LEFT JOIN answers AS kept ON kept.id = (
    SELECT max(other.id) FROM {_SAME_QUESTION} AND other.id != mine.id
    AND ({_IN_FORCE} OR kind = 'rule' AND other.reason = 'condition' AND other.id < mine.id)
)
WHERE mine.action_id = :action AND {_NOT_REVISED} ORDER BY mine.id
"""

# A redo is logged as an answer or skip that `undoes` an undo. Any other answer or skip ends the chance of one.
_LATEST_REDOABLE = f"""
SELECT id, (SELECT kind FROM actions AS undone WHERE undone.id = actions.undoes) FROM actions
WHERE kind = 'undo' AND annotator = :annotator AND undoes IS NOT NULL
AND NOT EXISTS (SELECT 1 FROM actions AS redo WHERE redo.undoes = actions.id)
AND ({_OF_REQUEST} OR :of IS NULL AND id > (
    SELECT coalesce(max(id), 0) FROM actions
    WHERE annotator = :annotator AND kind IN ('answer', 'skip') AND undoes IS NULL AND {_HAS_ENTRIES}
))
ORDER BY id DESC LIMIT 1
"""

_TAKEN_BACK = f"""
SELECT mine.text_id, mine.question_id, given.state, given.value, given.reason
FROM answers AS mine CROSS JOIN answers AS given USING (text_id, question_id)
WHERE mine.action_id = :undo AND +given.action_id = (SELECT undoes FROM actions WHERE id = :undo)
AND NOT EXISTS (
    SELECT 1 FROM {_SAME_QUESTION} AND other.id > mine.id AND {_IN_FORCE}
    AND (annotator != :annotator OR undoes IS NULL)
)
ORDER BY mine.id
"""

_RECENT = f"""
SELECT text_id FROM actions CROSS JOIN answers ON actions.id = action_id
WHERE annotator = ? AND kind != 'import' AND {_IN_FORCE} AND {_STILL_ASKED} ORDER BY actions.id DESC, answers.id DESC
"""

_REVISED = """
SELECT old.question_id, count(*) FROM answers AS new JOIN answers AS old ON old.id = new.replaces
LEFT JOIN standing ON standing.text_id = old.text_id AND standing.question_id = old.question_id
WHERE new.id > :id AND old.id <= :id AND old.state = 'answered' AND standing.value IS NOT old.value
GROUP BY old.question_id
"""


def _first(found: sqlite3.Cursor) -> int | None:
    return row[0] if (row := found.fetchone()) else None


def _earlier_request(db: sqlite3.Connection, request: str | None) -> int | None:
    """Format 1 stored only the second half of a request's key."""
    return _first(db.execute("SELECT id FROM actions WHERE request_id IN (?, ?)", (request, request and request[32:])))


def _texts_of(db: sqlite3.Connection, action: int | None) -> list[int]:
    return [text for (text,) in db.execute("SELECT DISTINCT text_id FROM answers WHERE action_id = ?", (action,))]


def _newest(db: sqlite3.Connection, text_id: int, question_id: int) -> tuple[int | None, str, str | None]:
    found = db.execute(
        "SELECT id, state, value FROM answers WHERE text_id = ? AND question_id = ? ORDER BY id DESC LIMIT 1",
        (text_id, question_id),
    ).fetchone()
    return found or (None, State.UNANSWERED, None)


def _adds_a_voice(db: sqlite3.Connection, annotator: str, change: Change, question_id: int, value: str | None) -> bool:
    """Agreeing with what stands is news from someone who has not said so yet, and so is confirming it."""
    *said, reason = db.execute(
        "SELECT state, value, reason FROM answers JOIN actions ON actions.id = action_id "
        f"WHERE text_id = ? AND question_id = ? AND annotator = ? AND {_IN_FORCE} ORDER BY answers.id DESC LIMIT 1",
        (change.text_id, question_id, annotator),
    ).fetchone() or (State.UNANSWERED, None, change.reason)
    return said != [change.state, value] or (change.reason in FINAL and reason not in FINAL)


def _new_action(
    db: sqlite3.Connection, kind: str, annotator: str, request: str | None = None, undoes: int | None = None
) -> int | None:
    return db.execute(
        "INSERT INTO actions (kind, annotator, request_id, undoes) VALUES (?, ?, ?, ?)",
        (kind, annotator, request, undoes),
    ).lastrowid


def _log_action(
    db: sqlite3.Connection, kind: str, annotator: str, rows: list[Any], request: str | None, undoes: int | None = None
) -> int | None:
    """Each row is a text, a question, a state, a value and a reason. With none, only a request is remembered."""
    if not (rows or request or undoes):
        return None
    action = _new_action(db, kind, annotator, request, undoes)
    for row in rows:
        # An entry follows the last one in sight, and so comes before those that an import has staged.
        db.execute(
            "INSERT INTO main.answers (id, action_id, text_id, question_id, state, value, reason, replaces) "
            "VALUES ((SELECT coalesce(max(id), 0) + 1 FROM answers), ?, ?, ?, ?, ?, ?, ?)",
            (action, *row, _newest(db, *row[:2])[0]),
        )
    return action
