"""What was last added to a project, and the audit answers that it calls for."""

from dataclasses import asdict, dataclass

from tutelage.audit_sample import AuditOrder
from tutelage.quality.audit.answers import Answers
from tutelage.store import Store
from tutelage.store.standing import Standing

_SETTING = "added"


@dataclass(frozen=True)
class Addition:
    files: list[str]
    earlier_rows: int
    earlier_texts: int
    rows: int
    texts: int  # Those that the project did not have.


def remember(store: Store, files: list[str], before: dict[str, int]) -> None:
    """`before` are the corpus's counts as they were."""
    now = store.corpus.counts()
    added = Addition(
        files, before["rows"], before["texts"], now["rows"] - before["rows"], now["texts"] - before["texts"]
    )
    store.catalogue.set(_SETTING, asdict(added))


def forget(store: Store) -> None:
    store.catalogue.set(_SETTING, None)


def latest(store: Store) -> Addition | None:
    stored = store.catalogue.setting(_SETTING)
    return Addition(**stored) if stored else None


def checks_needed(store: Store) -> int:
    """The texts to answer before the audit's figures hold for all rows again."""
    with store.transaction():
        order, questions = AuditOrder.of(store.corpus), store.catalogue.questions()
        entries = store.log.standing_of(sorted({id_ for extent in order.extents for id_ in extent.ids}))
    standing = Standing((question.name for question in questions), entries)
    return len({id_ for question in questions for id_ in Answers(question, standing, order).sample.missing})
