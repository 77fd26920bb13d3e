"""The answers as they stand: the one fold of the log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from tutelage.questions import Answer
from tutelage.store.entries import Entry, State


@dataclass(frozen=True)
class Progress:
    """Numbers of texts."""

    answered: int  # With an answer, or a "not applicable".
    skipped: int  # With nothing but skips.
    closed: int  # With no open question.
    partly_answered: int  # Answered, but with an open question.


class Standing:
    """For each text and question the newest entry, unless that opens the question again.

    Feed it the log's entries in order, all at once or as they come.
    """

    def __init__(self, questions: Iterable[str], entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, dict[int, Entry]] = {name: {} for name in questions}
        self.done: set[int] = set()  # The texts with no open question.
        self.answered: set[int] = set()  # Those with an answer, or a "not applicable".
        self.skipped: set[int] = set()  # Those with nothing but skips.
        self.last_id = 0
        self.read(entries)

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            text_id, by_text, self.last_id = entry.text_id, self._entries[entry.question], entry.id
            if by_text.pop(text_id, None):
                self.done.discard(text_id)
                self.answered.discard(text_id)
            self.skipped.discard(text_id)
            if entry.state is not State.UNANSWERED:
                by_text[text_id] = entry
            states = [by_text[text_id].state for by_text in self._entries.values() if text_id in by_text]
            if states:
                (self.skipped if states.count(State.SKIPPED) == len(states) else self.answered).add(text_id)
            if len(states) == len(self._entries):
                self.done.add(text_id)

    def snapshot(self) -> "Standing":
        """A copy that later entries leave as it is."""
        copy = Standing(self._entries)
        for name, by_text in self._entries.items():
            copy.of_question(name).update(by_text)
        copy.done, copy.answered, copy.skipped = self.done.copy(), self.answered.copy(), self.skipped.copy()
        copy.last_id = self.last_id
        return copy

    def __iter__(self) -> Iterator[Entry]:
        """Oldest first."""
        entries = chain.from_iterable(by_text.values() for by_text in self._entries.values())
        return iter(sorted(entries, key=attrgetter("id")))

    def of_question(self, question: str) -> dict[int, Entry]:
        """By text id, oldest first: answers, skips and "not applicable"."""
        return self._entries[question]

    def answers(self, question: str) -> dict[int, Answer]:
        """By text id, oldest first."""
        return {text_id: entry.value for text_id, entry in self._entries[question].items() if entry.value is not None}

    def tally(self) -> dict[str, list[Answer]]:
        return {name: list(self.answers(name).values()) for name in self._entries}

    def progress(self) -> Progress:
        return Progress(len(self.answered), len(self.skipped), len(self.done), len(self.answered - self.done))
