"""How each standing answer came about."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tutelage.goals.certification import CHECK, CORRECTION
from tutelage.store import Store
from tutelage.store.entries import AUDIT, HUNT, IMPORT, LIST, REVIEW, SETTLED, Entry

_CHOSEN = "chosen"  # Any other reason than these names the strategy that chose the text.
_ORIGINS = {
    IMPORT: "imported",
    AUDIT: "audit",
    CHECK: "checked",
    CORRECTION: "corrected",
    "random": "random",
    LIST: "bulk",
    HUNT: "hunted",
    "manual": "manual",
    REVIEW: "reviewed",
    SETTLED: "settled",
}


def with_origins(standing: Iterable[Entry], opinions: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """The entries that hold an answer. A second opinion does not change why a text was asked."""
    given = (entry for entry in reversed(opinions) if entry.value is not None and entry.reason != IMPORT)
    first_reasons = {(entry.text_id, entry.question): entry.reason for entry in given}
    for entry in (entry for entry in standing if entry.value is not None):
        reason = first_reasons.get((entry.text_id, entry.question), "") if entry.reason == "overlap" else entry.reason
        yield entry, _ORIGINS.get(reason, _CHOSEN)


def count_origins(store: Store) -> dict[str, dict[str, int]]:
    """By question, its answers of each origin, and how many `people` have answered it in the project."""
    with store.transaction():
        questions, read_standing = store.catalogue.questions(), store.log.fold()
        opinions = [entry for entry in store.log.opinions(without=[IMPORT]) if entry.value is not None]
    origins = Counter((entry.question, origin) for entry, origin in with_origins(read_standing(), opinions))
    people = Counter(name for name, _ in {(entry.question, entry.annotator) for entry in opinions})
    return {
        question.name: {origin: origins[question.name, origin] for origin in (_CHOSEN, *_ORIGINS.values())}
        | {"people": people[question.name]}
        for question in questions
    }
