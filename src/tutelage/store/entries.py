"""What the log of answers is made of."""

from dataclasses import dataclass
from enum import StrEnum

from tutelage.questions import Answer

# Every entry has a reason: how it came to be given. If a strategy chose the text, the reason is the strategy's name.
AUDIT = "audit"  # The text came next in the audit order.
CONDITION = "condition"  # A question that depends on another was closed or opened.
HUNT = "hunt"  # The text was among the likeliest to have one label.
IMPORT = "import"  # The answer was read from a file.
LIST = "list"  # Texts were ticked in a list, and answered together.
REVIEW = "review"  # An answer that the model doubted was confirmed or corrected.
SETTLED = "settled"  # An owner settled a disagreement.

FINAL = (REVIEW, SETTLED)  # These overrule other people's answers.
IN_BULK = (IMPORT, LIST, HUNT)  # These come many of a kind at a time.


def chosen_by(strategy: str) -> str:
    """The reason of a strategy's choices. A plug-in's name must not pass for a reason that has rules of its own."""
    return f"{strategy} strategy" if strategy in (AUDIT, CONDITION, IMPORT, LIST, *FINAL) else strategy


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
