"""What people have said, as goals need it. Beyond what stands, that is how each answer first came and what changed."""

from collections.abc import Container

import numpy as np

from tutelage.goals.goal import Responses
from tutelage.questions import Answer, Question
from tutelage.store import Store
from tutelage.store.entries import Entry, State
from tutelage.store.log import PAGE
from tutelage.store.positions import position_of


class ResponseLog:
    """It follows the log for as long as the questions and the texts stay the same."""

    def __init__(self, store: Store) -> None:
        self._store, self.last_id = store, 0
        with store.transaction():
            self.stored, self.sources = store.catalogue.stored(), store.corpus.sources()
            sizes = store.corpus.counts()
        self.rows = np.ones(sizes["texts"], dtype=int)
        for text_id, copies in store.corpus.copies(sizes["rows"]).items():
            self.rows[position_of(text_id)] = copies
        self._histories = {stored.question.name: _History(stored.question) for stored in self.stored}

    def catch_up(self) -> bool:
        """False once the questions or the texts have changed."""
        store = self._store
        while True:
            with store.transaction():
                if (store.catalogue.stored(), store.corpus.sources()) != (self.stored, self.sources):
                    return False
                entries = store.log.since(self.last_id, PAGE)
            for entry in entries:
                self._histories[entry.question].read(entry)
                self.last_id = entry.id
            if len(entries) < PAGE:
                return True

    def responses(self, question: str, began: int = 0, checks: Container[int] = ()) -> Responses:
        """Up to the entry `began`, texts were not asked for this goal, whatever their reason."""
        history = self._histories[question]
        reasons = {at: entry.reason if entry.id > began else "manual" for at, entry in history.first.items()}
        unknown = history.unusable | {at for at in history.changed_in_review if at in checks}
        since_change = None if history.since_change is None else set(history.since_change)
        return Responses(history.question, self.rows, dict(history.answers), reasons, unknown, since_change)


class _History:
    """Of one question. A second opinion or a correction changes neither why a text was asked nor its turn."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.answers: dict[int, Answer | None] = {}
        self.first: dict[int, Entry] = {}
        self.unusable: set[int] = set()  # Skipped, or answered with a label that has been retired.
        self.changed_in_review: set[int] = set()
        self.since_change: set[int] | None = None

    def read(self, entry: Entry) -> None:
        position, answer = position_of(entry.text_id), self.question.current(entry.value)
        answered = answer is not None or entry.state == State.NOT_APPLICABLE
        if position not in self.answers:
            if answered and self.since_change is not None:
                self.since_change.add(position)
        elif not answered or answer != self.answers[position]:
            self.since_change = set()
            in_review = answered and entry.reason == "review"
            (self.changed_in_review.add if in_review else self.changed_in_review.discard)(position)
        (self.unusable.discard if answered or entry.state == State.UNANSWERED else self.unusable.add)(position)
        if answered:
            self.answers[position] = answer
            self.first.setdefault(position, entry)
        elif self.first.pop(position, None):
            del self.answers[position]
