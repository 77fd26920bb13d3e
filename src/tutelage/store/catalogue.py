"""A project's settings, questions and labels."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tutelage.questions import Answer, Question, from_json
from tutelage.store.database import Database


@dataclass(frozen=True)
class StoredQuestion:
    """A question with its ids. The log holds label ids, so that it does not depend on names or their order."""

    id: int
    question: Question
    label_ids: dict[str, int]

    def pack(self, answer: Answer) -> str:
        if isinstance(answer, list):
            return json.dumps(sorted(self.label_ids[label] for label in answer))
        return json.dumps(self.label_ids[answer] if isinstance(answer, str) else answer)

    def unpack(self, packed: str) -> Answer:
        value = json.loads(packed)
        if isinstance(value, list):
            return [label for label, id_ in self.label_ids.items() if id_ in value]
        return next((label for label, id_ in self.label_ids.items() if id_ == value), value)


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def setting(self, key: str) -> Any:
        with self._transaction() as db:
            found = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def set(self, key: str, value: object) -> None:
        with self._transaction(write=True) as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def stored(self) -> list[StoredQuestion]:
        with self._transaction() as db:
            questions = db.execute("SELECT id, name, definition FROM questions ORDER BY id").fetchall()
            labels = db.execute("SELECT question_id, name, id FROM labels ORDER BY position").fetchall()
        stored = []
        for question_id, name, definition in questions:
            label_ids = {label: id_ for owner, label, id_ in labels if owner == question_id}
            question = _rebuild(name, definition, tuple(label_ids))
            stored.append(StoredQuestion(question_id, question, label_ids))
        return stored

    def questions(self) -> list[Question]:
        return [stored.question for stored in self.stored()]

    def save(self, question: Question) -> None:
        """Add a question, or give a stored one new labels and a new order. Labels keep their ids."""
        definition = question.to_json()
        labels = definition.pop("labels", [])
        with self._transaction(write=True) as db:
            db.execute(
                "INSERT OR IGNORE INTO questions (name, definition) VALUES (?, ?)",
                (question.name, json.dumps(definition)),
            )
            question_id = db.execute("SELECT id FROM questions WHERE name = ?", (question.name,)).fetchone()[0]
            db.executemany(
                "INSERT INTO labels (question_id, name, position) VALUES (?, ?, ?) "
                "ON CONFLICT (question_id, name) DO UPDATE SET position = excluded.position",
                [(question_id, label, position) for position, label in enumerate(labels)],
            )


@lru_cache(maxsize=64)  # Every request reads the questions, and checking hundreds of labels each time would show.
def _rebuild(name: str, definition: str, labels: tuple[str, ...]) -> Question:
    return from_json(name, {**json.loads(definition), "labels": labels})
