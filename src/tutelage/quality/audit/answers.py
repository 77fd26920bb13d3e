"""One question's answers, sorted by what they can be evidence of.

The audit sample is a random sample of the corpus, but shares and thresholds speak of the texts that are still
unanswered. Those can be quite unlike the corpus: think of a file sorted by label whose first half came with answers.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from tutelage.audit_sample import FEWEST_AUDITED, AuditOrder
from tutelage.questions import Answer, Question
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.entries import AUDIT, CONDITION, IN_BULK, Entry, State
from tutelage.store.positions import position_of
from tutelage.store.standing import Standing


@dataclass(frozen=True)
class Snapshot:
    """The questions and answers as they stood at one time."""

    stamp: str
    stored: Sequence[StoredQuestion]
    standing: Standing
    order: AuditOrder
    passed_over: frozenset[int] = frozenset()  # The ids of answered texts that the model has no room for.


class Answers:
    """Texts are named by their position in the pool."""

    def __init__(self, question: Question, standing: Standing, order: AuditOrder) -> None:
        self.question, self._order = question, order
        self.entries = {
            position_of(id_): entry for id_, entry in standing.of_question(question.name).items() if id_ <= order.texts
        }
        current = ((position, question.current(entry.value)) for position, entry in self.entries.items())
        self.given: dict[int, Answer] = {position: answer for position, answer in current if answer is not None}
        self.inapplicable = {at for at, entry in self.entries.items() if entry.state == State.NOT_APPLICABLE}
        reasons = {entry.text_id: entry.reason for entry in self.entries.values()}
        self.sample = order.sample(reasons, {text_id for text_id, reason in reasons.items() if reason == AUDIT})
        self._stretch = [position_of(text_id) for text_id in self.sample.stretch]
        self.audited = [at for at in self._stretch if at in self.given]
        # A retired label tells no more about a text than a skip does.
        self.skipped = [at for at in self._stretch if at not in self.given and at not in self.inapplicable]

    @property
    def covers_all_rows(self) -> bool:
        return not self.sample.missing

    def drawn_and_picked(self) -> tuple[list[int], list[int]]:
        """The answered texts in and outside the audit sample, without those answered in bulk before the audit began.

        The drawn ones are a random sample of what those left over. So they stand for the unanswered texts and for the
        picked ones together, and the picked ones' part must be taken out of whatever they show.
        """
        file_ends = [extent.texts for extent in self._order.extents]
        first_drawn: dict[int, int] = {}  # By file, the entry with which people began on its audit texts.
        for entry in sorted((self.entries[at] for at in self._stretch), key=lambda entry: entry.id):
            if entry.reason not in (*IN_BULK, CONDITION):
                first_drawn.setdefault(bisect_left(file_ends, entry.text_id), entry.id)

        def came_before(entry: Entry) -> bool:
            return entry.reason in IN_BULK and entry.id <= first_drawn.get(bisect_left(file_ends, entry.text_id), inf)

        since = {at for at in self.given if at < self.sample.texts and not came_before(self.entries[at])}
        return [at for at in self.audited if at in since], sorted(since.difference(self.audited))


def exported_figure(
    estimate: float | None = None,
    low: float | None = None,
    high: float | None = None,
    *,
    model: str = "fast",
    rows: int | None = None,
    predicted: int | None = None,
    message: str | None = None,
) -> dict[str, Any]:
    """The share of the `rows` that an export gets right, when `model` predicts so many of them."""
    share = {"estimate": estimate, "low": low, "high": high}
    return share | {"model": model, "rows": rows, "predicted": predicted, "message": message}


def unmeasured(audited: int, message: str | None = None, *, skipped: int = 0) -> dict[str, Any]:
    """What `status` says in place of a question's figures. By default, the reason is too few answers."""
    too_few = f"Too few answers to tell: {audited} of the {FEWEST_AUDITED} random audit answers that it takes."
    return {
        "exported": exported_figure(),
        "accuracy": dict.fromkeys(("estimate", "low", "high")),
        "baseline": None,
        "accuracy_unanswered": None,
        "audit": {"answers": audited, "message": message or too_few},
        "audit_sample": {"skipped": skipped, "reviewed": 0, "missing": 0, "rows": None},
        "caveats": [],
        "curve": [],
        "advice": None,
    }
