"""Change a project's questions and labels. The log holds labels by id, so no answer is rewritten or lost."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tutelage.data.codebook import read_codebook
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.project.answering import apply_conditions
from tutelage.project.codebook import describe, import_codebook
from tutelage.project.goals import StoredGoals
from tutelage.questions import LabelQuestion
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.texts import check_prose, column_named


class Editor:
    """`project.edit`. Where a method takes `question`, it can be left out if the project has only one."""

    def __init__(self, store: Store) -> None:
        self._store, self._catalogue = store, store.catalogue

    def add_label(self, label: str, question: str | None = None) -> None:
        """A retired one comes back, with its answers."""
        with self._labels_of(question) as (_, asked):
            label = _tidied(label)
            label = next((name for name in asked.retired if label_key(name) == label_key(label)), label)
            self._catalogue.save(replace(asked, labels=(*asked.labels, label)))

    def rename_label(self, label: str, to: str, question: str | None = None) -> None:
        with self._labels_of(question) as (stored, asked):
            label, to = asked.offered(label), _tidied(to)
            if any(label_key(other) == label_key(to) for other in (*asked.labels, *asked.retired) if other != label):
                raise InputError(f"{quote(to)} is a label already. Choose another name, or merge the two.")
            replace(asked, labels=tuple(to if name == label else name for name in asked.labels))  # Checks the name.
            self._catalogue.rename_label(stored.label_ids[label], to)

    def merge_labels(self, label: str, into: str, question: str | None = None) -> None:
        """Answers with `label` become answers with `into`. This cannot be taken back."""
        with self._labels_of(question) as (stored, asked):
            label, into = _current_name(asked, label), asked.offered(into)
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
        with self._labels_of(question) as (_, asked):
            describe(self._store, asked.name, asked.offered(label), check_prose(description))

    def read_codebook(self, codebook: Any) -> None:
        """Labels and descriptions from a file, a frame, or a dictionary of descriptions by label."""
        import_codebook(self._store, read_codebook(codebook), Reporter())

    def dismiss_second_looks(self, question: str | None = None) -> None:
        """Leave as they are the answers that changed labels have called into question. By default for all questions."""
        with self._store.transaction(write=True):
            for stored in self._catalogue.stored() if question is None else [self._catalogue.find(question)]:
                for label in stored.revised_after:
                    self._catalogue.update_label(stored.label_ids[label], revised_after=0)

    def set_guidelines(self, guidelines: str, question: str | None = None) -> None:
        with self._store.transaction(write=True):
            self._catalogue.update_question(self._catalogue.find(question).id, guidelines=check_prose(guidelines))

    def ask_only_if(self, question: str, other: str | None, labels: Iterable[str] = ()) -> None:
        """Ask `question` only of texts that have one of `labels` in `other`, an earlier one. None asks it of all."""
        with self._store.transaction(write=True):
            stored, packed = self._catalogue.find(question), None
            if other is not None:
                earlier, labels = self._catalogue.find(other), [labels] if isinstance(labels, str) else list(labels)
                if earlier.id >= stored.id or not isinstance(earlier.question, LabelQuestion) or not labels:
                    raise InputError(
                        f"{quote(question)} can only depend on some labels of an earlier question. Name those."
                    )
                if stored.id in StoredGoals(self._store).goals():
                    raise InputError(f"{quote(question)} has a goal, which speaks of all rows. Clear the goal first.")
                names = [_current_name(earlier.question, label) for label in labels]
                packed = json.dumps([earlier.id, [earlier.label_ids[name] for name in names]])
            self._catalogue.update_question(stored.id, only_if=packed)
            apply_conditions(self._store)

    def rename_question(self, question: str, to: str) -> None:
        """Exports name its column anew. A column that its answers were read from comes back as it was imported."""
        with self._store.transaction(write=True):
            stored = self._catalogue.find(question)
            to = replace(stored.question, name=to.strip() if isinstance(to, str) else to).name  # Checks the name.
            if column_named([other.name for other in self._catalogue.questions() if other != stored.question], to):
                raise InputError(f"There is a question {quote(to)} already. Choose another name.")
            had_name = column_named([stored.question.name, *stored.former_names], to)
            if column_named(self._store.corpus.columns(), to) and not had_name:
                raise InputError(
                    f"There is a column {quote(to)}, which an export would overwrite. Choose another name."
                )
            if to != stored.question.name:
                self._catalogue.rename_question(stored.id, to)

    def remove_question(self, question: str) -> None:
        """It is no longer asked, learnt or exported. Its answers stay in the log, and its name is free again."""
        with self._store.transaction(write=True):
            stored = self._catalogue.find(question)
            name, questions = stored.question.name, self._catalogue.stored()
            if dependent := [
                each.question.name for each in questions if each.only_if and each.only_if.question == name
            ]:
                raise InputError(f"{quote(name)} decides whether {listing(dependent)} is asked. Change that first.")
            self._catalogue.rename_question(stored.id, f"{name} (removed question {stored.id})", removed=True)

    @contextmanager
    def _labels_of(self, question: str | None) -> Iterator[tuple[StoredQuestion, LabelQuestion]]:
        with self._store.transaction(write=True):
            stored = self._catalogue.find(question)
            if not isinstance(stored.question, LabelQuestion):
                raise InputError(
                    f"{quote(stored.question.name)} is a rating, which has no labels. Name another question."
                )
            yield stored, stored.question
            self._catalogue.update_question(stored.id, edited=True)
            apply_conditions(self._store)


def _current_name(question: LabelQuestion, label: str) -> str:
    """Of any label, a retired one too."""
    return question.names.get(label_key(str(label))) or question.offered(label)


def _tidied(label: object) -> str:
    if not isinstance(label, str):
        raise InputError(f"{quote(label)} cannot be a label. Give it as a string.")
    return label.strip()


def _check_enough_without(question: LabelQuestion, label: str) -> None:
    if len(set(question.labels) - {label}) < question.fewest_labels:
        raise InputError(f"{quote(question.name)} would have too few labels left. Add another one first.")
