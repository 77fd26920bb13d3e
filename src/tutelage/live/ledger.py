"""What the log says about each text, kept in memory for the next request."""

import zlib
from collections.abc import Iterable, Sequence

from tutelage.questions import Answer, Question
from tutelage.store.log import CONDITION, FINAL, Entry, Progress, State

_NOT_CHOSEN = ("import", "list", "hunt", CONDITION)  # Answers that call for no audit question.


class Ledger:
    def __init__(self, questions: Sequence[Question]) -> None:
        self._questions = len(questions)
        self._closed: dict[int, dict[str, State]] = {}
        self._given: dict[str, dict[int, Answer]] = {question.name: {} for question in questions}
        self._answered: set[int] = set()
        self.done: set[int] = set()  # Texts with no open question.
        self.audited: set[int] = set()
        self.chosen: set[int] = set()
        self.annotators: dict[int, set[str]] = {}  # Of texts that people have answered here, and nobody has settled.

    def read(self, entries: Iterable[Entry]) -> None:
        reasons: dict[int, str] = {}
        for entry in entries:
            text_id, closed = entry.text_id, self._closed.setdefault(entry.text_id, {})
            reason = reasons[text_id] = (
                reasons.get(text_id, entry.reason) if entry.reason == CONDITION else entry.reason
            )
            self._note(entry, closed)
            if len(closed) < self._questions:
                for texts in (self.done, self.audited, self.chosen):
                    texts.discard(text_id)
            elif text_id not in self.done:
                self.done.add(text_id)
                if reason not in _NOT_CHOSEN:
                    (self.audited if reason == "audit" else self.chosen).add(text_id)

    def _note(self, entry: Entry, closed: dict[str, State]) -> None:
        closed[entry.question], given = entry.state, self._given[entry.question]
        if entry.state == State.UNANSWERED:
            del closed[entry.question]
        if not closed:
            del self._closed[entry.text_id]
        if entry.value is None:
            given.pop(entry.text_id, None)
        else:
            given[entry.text_id] = entry.value
        answered = any(state != State.SKIPPED for state in closed.values())
        (self._answered.add if answered else self._answered.discard)(entry.text_id)

    def progress(self) -> Progress:
        """Like `tally`, it gives what the log's own method does, without reading the log."""
        return Progress(len(self._answered), len(self._closed) - len(self._answered), len(self.done))

    def tally(self) -> dict[str, list[Answer]]:
        return {name: list(given.values()) for name, given in self._given.items()}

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
