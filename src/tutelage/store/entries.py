"""What the log of answers is made of."""

from dataclasses import dataclass
from enum import StrEnum

from tutelage.questions import Answer

IMPORT = "import"  # The reason of an answer that was read from a file.
CONDITION = "condition"  # The reason why a question that depends on another is closed or opened.
FINAL = ("review", "settled")  # The reasons of answers that overrule those of others.


class State(StrEnum):
    UNANSWERED = "unanswered"
    ANSWERED = "answered"
    SKIPPED = "skipped"
    NOT_APPLICABLE = "not_applicable"


@dataclass(frozen=True, slots=True)
class Change:
    text_id: int
    question: str
    state: State
    value: Answer | None = None
    reason: str = "manual"


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry(Change):
    """A change as the log holds it."""

    id: int
    action: str
    annotator: str
    time: str
    replaces: int | None
