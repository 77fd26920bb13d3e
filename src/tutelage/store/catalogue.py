"""A project's settings, questions and labels."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from tutelage import limits
from tutelage.questions import Answer, LabelQuestion, Question, find, from_json
from tutelage.store.database import Database

_PIECE = 200  # Items of a long setting.
_PIECES = "key > ?1 || '/' AND key < ?1 || '/~'"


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
    former_names: tuple[str, ...] = ()
    removed: bool = False
    example_ids: dict[str, list[int]] = field(default_factory=dict)  # By label.
    revised_after: dict[str, int] = field(default_factory=dict)  # By label: the log's last entry when it changed.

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
        self._database, self._transaction = database, database.transaction
        self._last_read: tuple[object, tuple[StoredQuestion, ...]] = None, ()
        self._examples = lru_cache(maxsize=2 * limits.LABELS)(self._read_examples)

    def setting(self, key: str) -> Any:
        with self._transaction() as db:
            found = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def set(self, key: str, value: object) -> None:
        with self._transaction(write=True) as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def long_setting(self, key: str) -> list[Any]:
        with self._transaction() as db:
            pieces = db.execute(f"SELECT value FROM settings WHERE {_PIECES} ORDER BY key", (key,)).fetchall()
        return [item for (piece,) in pieces for item in json.loads(piece)]

    def set_long(self, key: str, items: Sequence[object]) -> None:
        """In pieces, since SQLite reads the whole of each value that it passes on its way to another setting."""
        pieces = [(f"{key}/{at:010}", json.dumps(items[at : at + _PIECE])) for at in range(0, len(items), _PIECE)]
        with self._transaction(write=True) as db:
            db.execute(f"DELETE FROM settings WHERE {_PIECES}", (key,))
            db.executemany("INSERT INTO settings VALUES (?, ?)", pieces)

    def overlap(self) -> tuple[int, float]:
        """How many people answer a text, and for what share of the texts."""
        annotators, share = self.setting("overlap") or (1, 1.0)
        return annotators, share

    def stored(self, *, removed: bool = False) -> tuple[StoredQuestion, ...]:
        """The questions that are asked, and on request the removed ones. The same object while nothing changes."""
        with self._transaction() as db:
            # One answer asks a dozen times, and within a transaction only this connection can change anything.
            if self._last_read[0] != (moment := (self._database.transactions, db.total_changes, removed)):
                labels = tuple((*label[:-1], self._examples(label[-1])) for label in db.execute(_LABELS).fetchall())
                self._last_read = moment, _rebuilt(tuple(db.execute(_QUESTIONS)), labels, removed)
            return self._last_read[1]

    def _read_examples(self, ids: str) -> tuple[tuple[int, str], ...]:
        with self._transaction() as db:
            return tuple(db.execute("SELECT id, text FROM texts WHERE id IN (SELECT value FROM json_each(?))", (ids,)))

    def questions(self) -> list[Question]:
        return [stored.question for stored in self.stored()]

    def fingerprint(self) -> str:
        """Differs once the questions or their labels do."""
        questions = [
            (stored.question, stored.names, stored.descriptions, stored.example_ids) for stored in self.stored()
        ]
        return hashlib.sha256(ascii(questions).encode()).hexdigest()

    def find(self, name: str | None) -> StoredQuestion:
        """The question that has or had this name, or the only one."""
        questions = self.stored()
        by_name = {former: stored for stored in questions for former in stored.former_names}
        by_name |= {stored.question.name: stored for stored in questions}
        return by_name[name if name in by_name else find([stored.question for stored in questions], name).name]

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
                "INSERT INTO labels (question_id, name, position, revised_after) "
                "VALUES (?, ?, ?, (SELECT coalesce(max(id), 0) FROM answers)) "
                "ON CONFLICT (question_id, name) DO UPDATE SET position = excluded.position, retired = 0, "
                "revised_after = CASE WHEN retired THEN excluded.revised_after ELSE revised_after END",
                [(question_id, label, position) for position, label in enumerate(labels)],
            )

    def update_question(self, question_id: int, **values: object) -> None:
        self._update("questions", question_id, values)

    def rename_question(self, question_id: int, name: str, *, removed: bool = False) -> None:
        """The old name is remembered, for files and pages that still use it. Released versions ignore both keys."""
        with self._transaction(write=True) as db:
            old, packed = db.execute("SELECT name, definition FROM questions WHERE id = ?", (question_id,)).fetchone()
            definition = json.loads(packed) | ({"removed": True} if removed else {})
            definition["former_names"] = [*definition.get("former_names", []), old]
            self.update_question(question_id, name=name, definition=json.dumps(definition))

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


class _QuestionRow(NamedTuple):
    id: int
    name: str
    definition: str
    guidelines: str
    edited: int
    only_if: str | None


class _LabelRow(NamedTuple):
    question_id: int
    id: int
    name: str
    description: str
    retired: int
    merged_into: int | None
    former_names: str
    revised_after: int
    examples: tuple[tuple[int, str], ...]  # Ids and texts. The table has the ids alone.


_QUESTIONS = f"SELECT {', '.join(_QuestionRow._fields)} FROM questions ORDER BY id"
_LABELS = f"SELECT {', '.join(_LabelRow._fields)} FROM labels ORDER BY retired, position"


@lru_cache(maxsize=16)  # Every request reads the questions, and checking hundreds of labels each time would show.
def _rebuilt(questions: tuple[Any, ...], labels: tuple[Any, ...], removed: bool) -> tuple[StoredQuestion, ...]:
    built: dict[int, StoredQuestion] = {}
    for row in map(_QuestionRow._make, questions):
        built[row.id] = _question(row, [_LabelRow(*label) for label in labels if label[0] == row.id], built)
    return tuple(stored for stored in built.values() if removed or not stored.removed)


def _question(row: _QuestionRow, labels: list[_LabelRow], earlier: dict[int, StoredQuestion]) -> StoredQuestion:
    definition, condition = json.loads(row.definition), None
    by_id = {label.id: label for label in labels}
    names = {label.id: by_id[label.merged_into or label.id].name for label in labels}
    living = [label for label in labels if not label.merged_into]
    question = from_json(row.name, definition | {"labels": [label.name for label in living if not label.retired]})
    offered, examples = [label for label in living if not label.retired], dict[str, dict[int, str]]()
    for label in labels:
        if label.examples and not by_id[label.merged_into or label.id].retired:
            examples.setdefault(names[label.id], {}).update(label.examples)
    if isinstance(question, LabelQuestion):
        question = replace(
            question,
            descriptions=tuple((label.name, label.description) for label in offered if label.description),
            examples=tuple((name, tuple(texts.values())) for name, texts in examples.items()),
        )
        former = tuple((old, names[label.id]) for label in labels for old in json.loads(label.former_names))
        question = replace(question, retired=tuple(label.name for label in living if label.retired), former=former)
    if row.only_if:
        other_id, label_ids = json.loads(row.only_if)
        other = earlier[other_id]
        condition = Condition(other.question.name, tuple(dict.fromkeys(other.names[id_] for id_ in label_ids)))
    return StoredQuestion(
        id=row.id,
        question=question,
        label_ids={label.name: label.id for label in living},
        names=names,
        descriptions={label.name: label.description for label in living if label.description},
        guidelines=row.guidelines,
        edited=bool(row.edited),
        only_if=condition,
        former_names=tuple(definition.get("former_names", ())),
        removed="removed" in definition,
        example_ids={name: list(texts) for name, texts in examples.items()},
        revised_after={label.name: label.revised_after for label in offered if label.revised_after},
    )
