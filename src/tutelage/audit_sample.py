"""The audit sample: the texts that come first in a fixed random order, up to the first that is still open.

Whatever else has been answered, and for whatever reason, that stretch is a random sample of the corpus. The model that
chooses the other questions neither learns its answers nor picks from it: it would steer clear of their likes, and
leaving one out would then leave a hole that no new text has.
"""

from collections.abc import Container, Iterable
from itertools import takewhile

AUDIT_EVERY = 5
FEWEST_AUDITED, MOST_AUDITED = 20, 2000
_MOST_RESERVED = 400


def sample(order: Iterable[int], closed: Container[int]) -> list[int]:
    return list(takewhile(closed.__contains__, order))


def reserved(texts: int) -> int:
    """How far into that order no text is chosen for being hard."""
    return min(_MOST_RESERVED, texts // AUDIT_EVERY)
