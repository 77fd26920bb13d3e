"""What the fast model makes of a project's texts: their predicted labels, and where the labels fall short."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tutelage.discovery.coverage import coverage
from tutelage.discovery.group import Group
from tutelage.discovery.second_looks import second_looks
from tutelage.errors import InputError, quote
from tutelage.features.vectors import open_vectors
from tutelage.models.fast.predictor import FastTrainer
from tutelage.progress import Reporter
from tutelage.project.pooling import CORE, stored_pool
from tutelage.questions import LabelQuestion
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.positions import position_of, text_id_at

_STEP = 2000
_READ_FOR_COVERAGE = 40  # Texts of a group.


class Browser:
    """For the model as it is when this is made. The answers are read anew each time."""

    def __init__(self, store: Store, trainer: FastTrainer) -> None:
        self._store, self._pool, self._ready = store, trainer.pool, trainer.pool.ready
        self.reference, self._heads = trainer.reference, trainer.predictor().heads
        self._outputs: dict[str, np.ndarray] = {}

    @classmethod
    def fit(cls, store: Store, reporter: Reporter, *, whole: bool) -> Self:
        """For a caller that can wait while texts are encoded: the answered ones, and with `whole` the core."""
        pool, questions, standing = stored_pool(store), store.catalogue.questions(), store.log.current()
        cache = store.cache_folder if os.access(store.folder, os.W_OK) else None
        pool.use(open_vectors(store.catalogue.setting("encoder"), pool.sample(), reporter, cache, fall_back=True))
        if pool.source:
            closed = [position_of(id_) for id_ in standing.answered | standing.skipped]
            pool.source.prepare(pool.sample(CORE if whole else None) + pool.take(closed))
        answers = {}
        for question in questions:
            given = ((id_, question.current(answer)) for id_, answer in standing.answers(question.name).items())
            answers[question.name] = {position_of(id_): answer for id_, answer in given if answer is not None}
        trainer = FastTrainer(pool, questions, {})
        trainer.update(answers)
        return cls(store, trainer)

    def predicted(self, name: str | None, label: str) -> list[int]:
        """The ids of the core's texts that lack an answer and would get this label, the likeliest first."""
        _, question = self._label_question(name)
        column, core = question.labels.index(label := question.offered(label)), self._pool.order[:CORE]
        positions = core[self._ready[core]]
        if question.name not in self._outputs:
            self._outputs[question.name] = self._predict(question, positions)
        outputs = self._outputs[question.name]
        closed = self._store.log.current().of_question(question.name)
        rows = np.flatnonzero(question.indicators(question.decode(outputs))[:, column])
        text_ids = text_id_at(positions[rows[np.argsort(-outputs[rows, column], kind="stable")]]).tolist()
        return [text_id for text_id in text_ids if text_id not in closed]

    def second_looks(self, name: str | None = None) -> list[dict[str, Any]]:
        """The earlier answers and skips that a new or redefined label most likely touches, the likeliest first."""
        catalogue, standing = self._store.catalogue, self._store.log.current()
        asked = catalogue.stored() if name is None else [catalogue.find(name)]
        found = [
            look
            for stored in asked
            if stored.revised_after
            for look in second_looks(stored, standing.of_question(stored.question.name), self._pool, self.reference)
        ]
        return sorted(found, key=lambda look: -look["lead"])

    def coverage(self, name: str, groups: Sequence[Group]) -> list[dict[str, Any]]:
        stored, question = self._label_question(name)
        entries, found = self._store.log.current().of_question(question.name), []
        for group in groups:
            read = group.members[:: -(-len(group.members) // _READ_FOR_COVERAGE)]
            found.append(coverage(stored, group, entries, self._predict(question, np.array(read))))
        return found

    def _label_question(self, name: str | None) -> tuple[StoredQuestion, LabelQuestion]:
        stored = self._store.catalogue.find(name)
        if not isinstance(stored.question, LabelQuestion):
            raise InputError(f"{quote(stored.question.name)} is a rating. Name a question with labels.")
        return stored, stored.question

    def _predict(self, question: LabelQuestion, positions: np.ndarray) -> np.ndarray:
        if not (head := next((head for head in self._heads if head.question == question), None)):
            raise InputError("The model is still learning the new labels. Try again in a moment.")
        steps = np.split(positions, range(_STEP, len(positions), _STEP))
        return np.vstack([head.outputs(self.reference.space.transform(self._pool.take(step))) for step in steps])
