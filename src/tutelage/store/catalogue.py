"""A project's settings, questions and labels."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from tutelage.questions import Answer, LabelQuestion, Question, from_json
from tutelage.store.database import Database


@dataclass(frozen=True)
class Condition:
    """A question applies only to texts that have one of these labels in another."""

    question: str
    labels: tuple[str, ...]

    def holds(self, answer: Answer | None) -> bool:
        return any(label in self.labels for label in (answer if isinstance(answer, list) else [answer]))


@dataclass(frozen=True)
class StoredQuestion:
    """A question with its ids. The log holds label ids, so that labels can be renamed, merged and reordered."""

    id: int
    question: Question
    label_ids: dict[str, int]  # The retired labels come last.
    names: dict[int, str]  # A merged label has the name of the one that took it in.
    descriptions: dict[str, str]
    guidelines: str
    edited: bool
    only_if: Condition | None = None

    def pack(self, answer: Answer) -> str:
        if isinstance(answer, list):
            return json.dumps(sorted(self.label_ids[label] for label in answer))
        return json.dumps(self.label_ids[answer] if isinstance(answer, str) else answer)

    def unpack(self, packed: str) -> Answer:
        value = json.loads(packed)
        if isinstance(value, list):
            given = {self.names[id_] for id_ in value}
            return [label for label in self.label_ids if label in given]
        return self.names.get(value, value)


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

    def overlap(self) -> tuple[int, float]:
        """How many people answer a text, and for what share of the texts."""
        annotators, share = self.setting("overlap") or (1, 1.0)
        return annotators, share

    def stored(self) -> tuple[StoredQuestion, ...]:
        with self._transaction() as db:
            questions = db.execute(
                "SELECT id, name, definition, guidelines, edited, only_if FROM questions ORDER BY id"
            )
            labels = db.execute(
                "SELECT question_id, id, name, description, retired, merged_into, former_names FROM labels "
                "ORDER BY retired, position"
            )
            return _rebuilt(tuple(questions), tuple(labels))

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
                "ON CONFLICT (question_id, name) DO UPDATE SET position = excluded.position, retired = 0",
                [(question_id, label, position) for position, label in enumerate(labels)],
            )

    def update_question(self, question_id: int, **values: object) -> None:
        self._update("questions", question_id, values)

    def update_label(self, label_id: int, **values: object) -> None:
        self._update("labels", label_id, values)

    def rename_label(self, label_id: int, name: str, *, merged_into: int | None = None) -> None:
        """The old name is remembered, for files and pages that still use it."""
        with self._transaction(write=True) as db:
            db.execute(
                "UPDATE labels SET former_names = json_insert(former_names, '$[#]', name) WHERE id = ?", (label_id,)
            )
            db.execute("UPDATE labels SET name = ?, merged_into = ? WHERE id = ?", (name, merged_into, label_id))
            if merged_into:
                db.execute("UPDATE labels SET merged_into = ? WHERE merged_into = ?", (merged_into, label_id))

    def _update(self, table: str, id_: int, values: dict[str, object]) -> None:
        with self._transaction(write=True) as db:
            db.execute(f"UPDATE {table} SET {' = ?, '.join(values)} = ? WHERE id = ?", (*values.values(), id_))


@lru_cache(maxsize=16)  # Every request reads the questions, and checking hundreds of labels each time would show.
def _rebuilt(questions: tuple[tuple[Any, ...], ...], labels: tuple[tuple[Any, ...], ...]) -> tuple[StoredQuestion, ...]:
    stored = {own[0]: _question(own, [label[1:] for label in labels if label[0] == own[0]]) for own in questions}
    for id_, *_, only_if in questions:
        if only_if:
            other, label_ids = stored[json.loads(only_if)[0]], json.loads(only_if)[1]
            names = tuple(dict.fromkeys(other.names[own] for own in label_ids))
            stored[id_] = replace(stored[id_], only_if=Condition(other.question.name, names))
    return tuple(stored.values())


def _question(row: tuple[Any, ...], labels: list[tuple[Any, ...]]) -> StoredQuestion:
    id_, name, definition, guidelines, edited, _ = row
    own_names = {label[0]: label[1] for label in labels}
    names = {label_id: own_names[merged_into or label_id] for label_id, *_, merged_into, _ in labels}
    living = [label[:4] for label in labels if not label[4]]
    question = from_json(
        name, {**json.loads(definition), "labels": [own for _, own, _, retired in living if not retired]}
    )
    if isinstance(question, LabelQuestion):
        former = tuple((old, names[label[0]]) for label in labels for old in json.loads(label[-1]))
        question = replace(question, retired=tuple(own for _, own, _, retired in living if retired), former=former)
    descriptions = {own: description for _, own, description, _ in living if description}
    return StoredQuestion(
        id_, question, {own: at for at, own, *_ in living}, names, descriptions, guidelines, bool(edited)
    )
