"""What the dealer needs of the log, kept in memory: the answers as they stand, why they were asked, and of whom."""

import zlib
from collections.abc import Iterable, Sequence

from tutelage.goals.certification import CHECK, CORRECTION
from tutelage.questions import Question
from tutelage.store.entries import AUDIT, CONDITION, FINAL, IN_BULK, Entry
from tutelage.store.standing import Standing

_NOT_CHOSEN = (*IN_BULK, CONDITION, CHECK, CORRECTION)  # Answers that call for no audit question.


class Ledger:
    def __init__(self, questions: Sequence[Question]) -> None:
        self.standing = Standing(question.name for question in questions)
        self.done = self.standing.done
        self.audited: set[int] = set()  # Done, as audit questions.
        self.chosen: set[int] = set()  # Done, as the learner's proposals.
        self.annotators: dict[int, set[str]] = {}  # Of texts that people have answered here, and nobody has settled.

    def read(self, entries: Iterable[Entry]) -> None:
        reasons: dict[int, str] = {}
        for entry in entries:
            text_id, was_done = entry.text_id, entry.text_id in self.done
            if entry.reason != CONDITION or text_id not in reasons:
                reasons[text_id] = entry.reason
            self.standing.read([entry])
            if text_id not in self.done:
                self.audited.discard(text_id)
                self.chosen.discard(text_id)
            elif not was_done and reasons[text_id] not in _NOT_CHOSEN:
                (self.audited if reasons[text_id] == AUDIT else self.chosen).add(text_id)

    def read_opinions(self, text_id: int, opinions: Iterable[Entry]) -> None:
        """All that people have said about a text."""
        given = [entry for entry in opinions if entry.action == "answer"]
        if given and all(entry.reason not in FINAL for entry in given):
            self.annotators[text_id] = {entry.annotator for entry in given}
        else:
            self.annotators.pop(text_id, None)


def in_overlap(text_id: int, share: float) -> bool:
    """A fixed draw, so that a larger share only adds texts."""
    return zlib.crc32(b"text %d" % text_id) < share * 2**32
