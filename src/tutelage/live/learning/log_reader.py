"""The learner's copy of the log, so that it never has to read all of it while people are answering."""

from collections.abc import Iterable

import numpy as np

from tutelage.audit_sample import AuditOrder
from tutelage.project import assessment_cache
from tutelage.quality.audit.answers import Snapshot
from tutelage.store import Store
from tutelage.store.entries import IMPORT, Entry
from tutelage.store.log import PAGE
from tutelage.store.standing import Standing

MOST_LEARNT = 5000  # Of the answered texts that it finds at its start. Each takes about 100 kB.
_OUTGROWN = 1.3


class LogReader:
    """It serves until the texts or the questions change, or the answers to learn from become too many."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.transaction():
            self.fingerprint, self.sources = store.catalogue.fingerprint(), store.corpus.sources()
            self.questions = store.catalogue.questions()
        self.audit_order = AuditOrder.of(store.corpus)
        self._standing = Standing(question.name for question in self.questions)
        self._passed_over: set[int] | None = None
        self._snapshot: Snapshot | None = None

    def read(self) -> list[Entry] | None:
        """The new entries. None once the project has outgrown this."""
        store, entries = self._store, list[Entry]()
        while True:
            with store.transaction():
                if (store.catalogue.fingerprint(), store.corpus.sources()) != (self.fingerprint, self.sources):
                    return None
                entries += (page := store.log.since(entries[-1].id if entries else self._standing.last_id, PAGE))
                if len(page) < PAGE:
                    self._stamp, self._stored = assessment_cache.stamp(store), store.catalogue.stored()
                    break
        self._standing.read(entries)
        if self._passed_over is None:
            self._passed_over = _surplus(self._standing, self.audit_order.ids)
        else:
            self._passed_over.difference_update(entry.text_id for entry in entries)
            if len(self._standing.answered) - len(self._passed_over) > _OUTGROWN * MOST_LEARNT:
                return None
        return entries

    def is_learnt(self, text_id: int) -> bool:
        return text_id not in (self._passed_over or ())

    def snapshot(self) -> Snapshot:
        if self._snapshot is None or self._snapshot.stamp != self._stamp:
            standing, passed_over = self._standing.snapshot(), frozenset(self._passed_over or ())
            self._snapshot = Snapshot(self._stamp, self._stored, standing, self.audit_order, passed_over)
        return self._snapshot


def _surplus(standing: Iterable[Entry], audit_order: list[int]) -> set[int]:
    """The answered texts that there is no room for. Imported ones go first, at random, since a file may be sorted."""
    answered = [entry for entry in standing if entry.value is not None]
    imported = np.random.default_rng(0).permutation([entry.text_id for entry in answered if entry.reason == IMPORT])
    given_here = [entry.text_id for entry in reversed(answered) if entry.reason != IMPORT]
    audited = sorted({entry.text_id for entry in answered}.intersection(audit_order))
    return set(list(dict.fromkeys([*audited, *given_here, *imported.tolist()]))[MOST_LEARNT:])
