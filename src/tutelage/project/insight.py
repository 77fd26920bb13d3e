"""The former names of `Figures` and `Snapshot`."""

from dataclasses import replace

from tutelage.audit_sample import AuditOrder
from tutelage.features.pool import Pool
from tutelage.models.fast.priors import ReferenceSample
from tutelage.quality.audit.answers import Snapshot
from tutelage.quality.audit.figures import Figures
from tutelage.store import Store
from tutelage.store.standing import Standing

Moment = Snapshot


class Insight(Figures):
    def __init__(self, store: Store, pool: Pool, reference: ReferenceSample, snapshot: Snapshot) -> None:
        standing = Standing((stored.question.name for stored in snapshot.stored), snapshot.standing)
        super().__init__(
            store, pool, reference, replace(snapshot, standing=standing, order=AuditOrder.of(store.corpus))
        )
