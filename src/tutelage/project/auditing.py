"""A project's figures, for a caller that can wait while its texts are encoded."""

import os
from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED, AuditOrder
from tutelage.errors import InputError, quote
from tutelage.progress import Reporter
from tutelage.project import assessment_cache
from tutelage.project.searching import MOST_INDEXED, MeaningIndex
from tutelage.project.stored_models import StoredModels
from tutelage.quality.audit.answers import Answers, Snapshot, unmeasured
from tutelage.questions import Answer, Question
from tutelage.store import Store
from tutelage.store.positions import position_of, text_id_at
from tutelage.store.standing import Standing

if TYPE_CHECKING:  # The models take seconds to import, and counts need none.
    from tutelage.features.pool import Pool
    from tutelage.models.fast.priors import ReferenceSample
    from tutelage.models.model import Model
    from tutelage.quality.audit.figures import Figures


def take_snapshot(store: Store) -> Snapshot:
    with store.transaction():
        order, read_standing = AuditOrder.of(store.corpus), store.log.fold()
        stamp, stored = assessment_cache.stamp(store), store.catalogue.stored()
    return Snapshot(stamp, stored, read_standing(), order)


def summarise(figures: "Figures", models: StoredModels) -> assessment_cache.Summary:
    """With the share of right rows for the model that an export would use, or else a message that says why not."""
    served, summary = models.served(models.all()), figures.summary(partial(_as_exported, models))
    for name, question in summary.items():
        if (exported := question["exported"])["estimate"] is None or not exported["predicted"]:
            continue
        blends = served and served.verdicts.get(name, {}).get("kept")
        if served and blends and models.history(served.number):
            exported["model"] = "blend"
        elif blends:
            exported["message"] = "An export also uses a slow model that is too old to be judged. Train a new one."
        if models.export_would_train(figures.tally):
            exported["message"] = "An export first trains a slow model, which this figure cannot include yet."
    return summary


def _as_exported(
    models: StoredModels, question: Question, texts: list[str], scores: np.ndarray, outputs: np.ndarray
) -> np.ndarray | None:
    """A text that the blend cannot be judged on keeps the fast model's outputs. To drop it would favour easy ones."""
    found = models.as_exported(question, texts, scores, outputs)
    return None if found is None else found[0]


class Auditor:
    """It keeps what it has prepared for as long as the project has not changed under it."""

    def __init__(self, store: Store, reporter: Reporter) -> None:
        self._store, self._reporter = store, reporter
        self._prepared: tuple[object, Pool, ReferenceSample] | None = None
        self._figures: Figures | None = None
        self._index: MeaningIndex | None = None

    def likeness(self, text: str) -> np.ndarray:
        """For a search by meaning, which needs the same features."""
        pool = self._prepare()[1]
        if self._index is None or self._index.pool is not pool:
            if pool.source:
                pool.source.prepare(pool.sample(MOST_INDEXED))
            self._index = MeaningIndex(pool)
        return self._index.likeness(text)

    def figures(self) -> "Figures":
        from tutelage.quality.audit.figures import Figures

        store = self._store
        if self._figures is None or self._figures.stamp != assessment_cache.stamp(store):
            _, pool, reference = self._prepare()
            snapshot = take_snapshot(store)
            if pool.source:
                closed = snapshot.standing.answered | snapshot.standing.skipped
                pool.source.prepare(pool.take(sorted(position_of(id_) for id_ in closed if id_ <= len(pool.texts))))
            self._figures = Figures(store, pool, reference, snapshot)
        return self._figures

    def summary(self, *, unasked: bool = False) -> assessment_cache.Summary:
        """`unasked`, no encoder is fetched for a project that has only been imported, and a failure is a message."""
        store = self._store
        if (kept := assessment_cache.load(store)) is not None:
            return kept
        with store.transaction():
            order, questions = AuditOrder.of(store.corpus), store.catalogue.questions()
            entries = store.log.standing_of(sorted({id_ for extent in order.extents for id_ in extent.ids}))
            encoder_in_use = store.catalogue.setting("encoder") == "none" or store.log.has_reason("audit")
        standing = Standing((question.name for question in questions), entries)
        samples, problem = [Answers(question, standing, order) for question in questions], None
        if any(len(answers.audited) >= FEWEST_AUDITED for answers in samples):
            problem = "Not measured yet: `tutelage report` does that."
            try:
                if encoder_in_use or not unasked:
                    figures, models = self.figures(), assessment_cache.models_stamp(store)
                    summary = summarise(figures, StoredModels(store))
                    assessment_cache.keep(store, figures.stamp, models, summary)
                    return summary
            except InputError as error:
                if not unasked:
                    raise
                problem = f"Not measured: {error}"
        return {
            answers.question.name: unmeasured(len(answers.audited), problem, skipped=len(answers.skipped))
            for answers in samples
        }

    def sure_enough(self, precision: float, certified: Container[str]) -> tuple["Model", dict[str, float]]:
        """The audited model, and the confidence below which it must keep silent for each question not `certified`."""
        figures, floors = self.figures(), {}
        if not (model := figures.model()).questions:
            raise InputError("There are no answers to learn from yet. Label some texts with `tutelage label` first.")
        for name in (name for name in model.questions if name not in certified):
            found = figures.threshold(precision, name)
            if found["confidence"] is None:
                floors[name] = float("inf")
                self._reporter.warn(
                    f"No predictions of {quote(name)} have been shown to reach {precision}, so all are left out. "
                    + found["message"]
                )
                continue
            floors[name], reached = found["confidence"], found["precision"]
            self._reporter.note(
                f"{quote(name)} is predicted from a confidence of {floors[name]:.3f}, for about {found['covered']:.0%} "
                f"of the unanswered texts. On the audit sample, {reached['estimate']:.1%} of those are right "
                f"({reached['low']:.1%} to {reached['high']:.1%}). That is an estimate: a precision goal certifies it."
            )
        return model, floors

    def left_out(self, name: str, *, blended: bool) -> dict[int, Answer]:
        """By text id, what would have been predicted for the audit texts without their answers, if there are enough."""
        if self.summary()[name]["audit"]["message"]:
            return {}
        figures = self.figures()
        audited = figures.evidence(name).audited
        outputs = figures.blended(name, partial(_as_exported, StoredModels(self._store))) if blended else None
        predicted = audited.predicted if outputs is None else audited.question.decode(outputs)
        return dict(zip(text_id_at(audited.positions).tolist(), predicted, strict=True))

    def _prepare(self) -> tuple[object, "Pool", "ReferenceSample"]:
        from tutelage.features.vectors import open_vectors
        from tutelage.models.fast.priors import ReferenceSample
        from tutelage.project.pooling import stored_pool

        store = self._store
        key = store.corpus.sources(), store.guesses.revision(), (encoder := store.catalogue.setting("encoder"))
        if self._prepared is None or self._prepared[0] != key:
            pool = stored_pool(store)
            cache = store.cache_folder if os.access(store.folder, os.W_OK) else None
            pool.use(open_vectors(encoder, pool.sample(), self._reporter, cache, fall_back=True))
            self._prepared = key, pool, ReferenceSample(pool)
        return self._prepared
