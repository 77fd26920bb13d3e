"""The fast model: one head per question, on the features of a pool."""

from concurrent.futures import Executor

import numpy as np

from tutelage.features.pool import Pool
from tutelage.features.space import Features
from tutelage.models.head import Head, HeadTrainer
from tutelage.models.priors import Reference
from tutelage.questions import Answer, Question


class FastTrainer:
    """Keeps the heads up to date with the answers, in one feature space of a pool."""

    def __init__(self, pool: Pool, questions: list[Question], background: Executor | None = None) -> None:
        self.featuriser = pool.featuriser
        reference = Reference(pool)
        self.trainers = {question.name: HeadTrainer(question, reference, background) for question in questions}
        self.heads: dict[str, Head] = {}
        self.labelled: Features = reference.features[:0]
        """The features of the texts that have an answer, oldest first."""
        self._pool = pool
        self._rows: dict[int, int] = {}
        self._incomplete: set[int] = set()
        self._fitted_on: dict[str, dict[int, Answer]] = {}

    def update(self, answers: dict[str, dict[int, Answer]]) -> None:
        """Learn from all answers so far, by question and position. Only what has changed is fitted again."""
        if any(self._pool.ready[position] for position in self._incomplete):
            self._forget()
        self._gather(dict.fromkeys(position for given in answers.values() for position in given))
        for name, trainer in self.trainers.items():
            if answers[name] != self._fitted_on.get(name):
                rows = [self._rows[position] for position in answers[name]]
                whole = rows == list(range(len(self.labelled)))
                given = dict(answers[name])
                self.heads[name] = trainer.fit(given, self.labelled if whole else self.labelled[rows])
                self._fitted_on[name] = given

    def _gather(self, wanted: dict[int, None]) -> None:
        if not wanted.keys() >= self._rows.keys():
            kept = [position for position in self._rows if position in wanted]
            self.labelled = self.labelled[np.array([self._rows[position] for position in kept], dtype=int)]
            self._rows = {position: row for row, position in enumerate(kept)}
        new = [position for position in wanted if position not in self._rows]
        if new:
            self._incomplete.update(position for position in new if not self._pool.ready[position])
            features = self._pool.features(new)
            self.labelled = self.labelled + features if self._rows else features
            self._rows.update(zip(new, range(len(self._rows), len(self.labelled)), strict=True))

    def _forget(self) -> None:
        """Some labelled texts have been encoded since they were learnt from."""
        self.labelled = self.labelled[:0]
        self._rows, self._incomplete, self._fitted_on = {}, set(), {}
        for trainer in self.trainers.values():
            trainer.forget_features()
