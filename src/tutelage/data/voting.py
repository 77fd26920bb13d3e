"""The majority vote."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

Vote = TypeVar("Vote")


def commonest(votes: Iterable[Vote], answer: Callable[[Vote], object] = lambda vote: vote) -> Vote:
    """The first vote for the answer that has the most. There must be at least one vote.

    A tie goes to the answer that is listed first. A file lists its votes from the top, and a project's log from the
    newest, since a later answer there is a second look.
    """
    keyed = [(str(answer(vote)), vote) for vote in votes]  # An answer may be a list, which has no hash.
    counts = Counter(key for key, _ in keyed)
    return max(keyed, key=lambda pair: counts[pair[0]])[1]
