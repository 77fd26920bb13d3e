"""What the server wants of the learner's process. Each message says all of it, so any may replace those before."""

import hashlib
from dataclasses import dataclass, field

from tutelage.store import Store


@dataclass(frozen=True)
class Wishes:
    shape: str = ""  # Of the questions that proposals must fit.
    sources: int = 0  # Goes up when the texts change.
    entry: int = 0  # The last of the log that the server has seen.
    count: int = 0  # Of proposals.
    hunt: tuple[str, int] | None = None  # A question and the column of a label.
    aim: int = 0  # Goes up when a hunt begins or ends.
    training: bool = field(default=False, compare=False)  # The slow model is. That calls for no new proposals.


def shape(store: Store) -> str:
    """Differs once the questions or their labels do."""
    return hashlib.sha256(ascii([(own.question, own.names) for own in store.catalogue.stored()]).encode()).hexdigest()
