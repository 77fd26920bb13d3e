"""A project's texts with their features, for a caller that can wait while they are encoded."""

import os
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage import audit_sample
from tutelage.errors import InputError
from tutelage.progress import Reporter
from tutelage.project import assessment_cache
from tutelage.project.searching import MOST_INDEXED, MeaningIndex
from tutelage.store import Store

if TYPE_CHECKING:
    from tutelage.features.pool import Pool
    from tutelage.models.fast.priors import Reference
    from tutelage.project.insight import Insight


class Study:
    """It keeps what it has prepared for as long as the project has not changed under it."""

    def __init__(self, store: Store, reporter: Reporter) -> None:
        self._store, self._reporter = store, reporter
        self._prepared: tuple[object, Pool, Reference] | None = None
        self._insight: Insight | None = None
        self._index: MeaningIndex | None = None

    def likeness(self, text: str) -> np.ndarray:
        pool = self._prepare()[1]
        if self._index is None or self._index.pool is not pool:
            if pool.source:
                pool.source.prepare(pool.sample(MOST_INDEXED))
            self._index = MeaningIndex(pool)
        return self._index.likeness(text)

    def insight(self) -> "Insight":
        from tutelage.project.insight import Insight, Moment

        if self._insight is None or self._insight.stamp != assessment_cache.stamp(self._store):
            _, pool, reference = self._prepare()
            moment = Moment.of(self._store)
            if pool.source:
                answered = {own.text_id - 1 for own in moment.standing if own.text_id <= len(pool.texts)}
                pool.source.prepare(pool.take(sorted(answered)))
            self._insight = Insight(self._store, pool, reference, moment)
        return self._insight

    def summary(self, *, unasked: bool = False) -> assessment_cache.Summary:
        """`unasked`, no encoder is fetched for a project that has only been imported, and a failure is a message."""
        if (kept := assessment_cache.load(self._store)) is not None:
            return kept
        with self._store.transaction():
            audited = self._audited()
            used = self._store.catalogue.setting("encoder") == "none" or self._store.log.has_reason("audit")
        if all(count < audit_sample.FEWEST_AUDITED for count in audited.values()):
            return {name: assessment_cache.too_few(count) for name, count in audited.items()}
        problem = "Not measured yet: `tutelage report` does that."
        try:
            if used or not unasked:
                assessment_cache.keep(self._store, (insight := self.insight()).stamp, summary := insight.summary())
                return summary
        except InputError as error:
            if not unasked:
                raise
            problem = f"Not measured: {error}"
        return {name: assessment_cache.too_few(count, problem) for name, count in audited.items()}

    def _audited(self) -> dict[str, int]:
        first = self._store.corpus.in_audit_order(audit_sample.MOST_AUDITED)
        entries, counts = self._store.log.standing_of(first), Counter[str]()
        for question in self._store.catalogue.questions():
            own: dict[int, Any] = {entry.text_id: entry.value for entry in entries if entry.question == question.name}
            counts[question.name] = sum(question.current(own[at]) is not None for at in audit_sample.sample(first, own))
        return dict(counts)

    def _prepare(self) -> tuple[object, "Pool", "Reference"]:
        from tutelage.features.embeddings import open_embeddings
        from tutelage.models.fast.priors import Reference
        from tutelage.project.pooling import stored_pool

        store = self._store
        key = store.corpus.sources(), (encoder := store.catalogue.setting("encoder"))
        if self._prepared is None or self._prepared[0] != key:
            pool = stored_pool(store)
            cache = store.cache_folder if os.access(store.folder, os.W_OK) else None
            pool.use(open_embeddings(encoder, pool.sample(), self._reporter, cache, fall_back=True))
            self._prepared = key, pool, Reference(pool)
        return self._prepared
