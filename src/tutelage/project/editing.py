"""Change a project's questions and labels. The log holds labels by id, so no answer is rewritten or lost."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tutelage.errors import InputError, quote
from tutelage.project.answering import apply_conditions
from tutelage.questions import LabelQuestion, find
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.texts import check_prose


class Editor:
    """`project.edit`. Where a method takes `question`, it can be left out if the project has only one."""

    def __init__(self, store: Store) -> None:
        self._store, self._catalogue = store, store.catalogue

    def add_label(self, label: str, question: str | None = None) -> None:
        """A retired one comes back, with its answers."""
        with self._labels_of(question) as (_, asked):
            label = _tidied(label)
            label = next((own for own in asked.retired if label_key(own) == label_key(label)), label)
            self._catalogue.save(replace(asked, labels=(*asked.labels, label)))

    def rename_label(self, label: str, to: str, question: str | None = None) -> None:
        with self._labels_of(question) as (stored, asked):
            label, to = asked.offered(label), _tidied(to)
            if any(label_key(own) == label_key(to) for own in (*asked.labels, *asked.retired) if own != label):
                raise InputError(f"{quote(to)} is a label already. Choose another name, or merge the two.")
            replace(asked, labels=tuple(to if own == label else own for own in asked.labels))  # Checks the name.
            self._catalogue.rename_label(stored.label_ids[label], to)

    def merge_labels(self, label: str, into: str, question: str | None = None) -> None:
        """Answers with `label` become answers with `into`. This cannot be taken back."""
        with self._labels_of(question) as (stored, asked):
            label, into = asked.names.get(label_key(str(label))) or asked.offered(label), asked.offered(into)
            if label == into:
                raise InputError(f"{quote(label)} cannot be merged into itself. Name another label.")
            _check_enough_without(asked, label)
            label_id = stored.label_ids[label]
            self._catalogue.rename_label(label_id, f"\n{label_id}", merged_into=stored.label_ids[into])

    def retire_label(self, label: str, question: str | None = None) -> None:
        """It is no longer offered, learnt or predicted. Its answers stay, and are exported."""
        with self._labels_of(question) as (stored, asked):
            _check_enough_without(asked, label := asked.offered(label))
            self._catalogue.update_label(stored.label_ids[label], retired=True)

    def describe_label(self, label: str, description: str, question: str | None = None) -> None:
        with self._labels_of(question) as (stored, asked):
            self._catalogue.update_label(stored.label_ids[asked.offered(label)], description=check_prose(description))

    def set_guidelines(self, guidelines: str, question: str | None = None) -> None:
        with self._store.transaction(write=True):
            self._catalogue.update_question(self._find(question).id, guidelines=check_prose(guidelines))

    def ask_only_if(self, question: str, other: str | None, labels: Iterable[str] = ()) -> None:
        """Ask `question` only of texts that have one of `labels` in `other`, an earlier one. None asks it of all."""
        with self._store.transaction(write=True):
            stored, packed = self._find(question), None
            if other is not None:
                earlier, labels = self._find(other), [labels] if isinstance(labels, str) else list(labels)
                if earlier.id >= stored.id or not isinstance(earlier.question, LabelQuestion) or not labels:
                    raise InputError(
                        f"{quote(question)} can only depend on some labels of an earlier question. Name those."
                    )
                packed = json.dumps([earlier.id, [earlier.label_ids[earlier.question.offered(own)] for own in labels]])
            self._catalogue.update_question(stored.id, only_if=packed)
            apply_conditions(self._store)

    def _find(self, question: str | None) -> StoredQuestion:
        name = find(self._catalogue.questions(), question).name
        return next(own for own in self._catalogue.stored() if own.question.name == name)

    @contextmanager
    def _labels_of(self, question: str | None) -> Iterator[tuple[StoredQuestion, LabelQuestion]]:
        with self._store.transaction(write=True):
            stored = self._find(question)
            if not isinstance(stored.question, LabelQuestion):
                raise InputError(
                    f"{quote(stored.question.name)} is a rating, which has no labels. Name another question."
                )
            yield stored, stored.question
            self._catalogue.update_question(stored.id, edited=True)
            apply_conditions(self._store)


def _tidied(label: object) -> str:
    if not isinstance(label, str):
        raise InputError(f"{quote(label)} cannot be a label. Give it as a string.")
    return label.strip()


def _check_enough_without(question: LabelQuestion, label: str) -> None:
    if len(set(question.labels) - {label}) < question.fewest_labels:
        raise InputError(f"{quote(question.name)} would have too few labels left. Add another one first.")
