"""What the log says about each text, kept in memory for the next request."""

import zlib
from collections.abc import Iterable

from tutelage.store.log import CONDITION, FINAL, Entry, State

_NOT_CHOSEN = ("import", "list", "hunt", CONDITION)  # Answers that call for no audit question.


class Ledger:
    def __init__(self, questions: int) -> None:
        self._questions = questions
        self._closed: dict[int, set[str]] = {}
        self.done: set[int] = set()  # Texts with no open question.
        self.audited: set[int] = set()
        self.chosen: set[int] = set()
        self.annotators: dict[int, set[str]] = {}  # Of texts that people have answered here, and nobody has settled.

    def read(self, entries: Iterable[Entry]) -> None:
        reasons: dict[int, str] = {}
        for entry in entries:
            text_id, closed = entry.text_id, self._closed.setdefault(entry.text_id, set())
            reason = reasons[text_id] = (
                reasons.get(text_id, entry.reason) if entry.reason == CONDITION else entry.reason
            )
            (closed.discard if entry.state == State.UNANSWERED else closed.add)(entry.question)
            if len(closed) < self._questions:
                for texts in (self.done, self.audited, self.chosen):
                    texts.discard(text_id)
            elif text_id not in self.done:
                self.done.add(text_id)
                if reason not in _NOT_CHOSEN:
                    (self.audited if reason == "audit" else self.chosen).add(text_id)

    def hear(self, text_id: int, opinions: Iterable[Entry]) -> None:
        """All that people have said about a text."""
        given = [own for own in opinions if own.action == "answer"]
        if given and all(own.reason not in FINAL for own in given):
            self.annotators[text_id] = {own.annotator for own in given}
        else:
            self.annotators.pop(text_id, None)


def in_overlap(text_id: int, share: float) -> bool:
    """A fixed draw, so that a larger share only adds texts."""
    return zlib.crc32(b"text %d" % text_id) < share * 2**32
