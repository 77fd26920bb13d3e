"""A text that is worth asking about."""

from dataclasses import dataclass, field

from tutelage.questions import Answer


@dataclass(frozen=True)
class Proposal:
    position: int
    reason: str  # Why it is asked. The log keeps this with the answer.
    suggestions: dict[str, tuple[Answer, float]] = field(default_factory=dict)  # By question: a guess, its confidence.
