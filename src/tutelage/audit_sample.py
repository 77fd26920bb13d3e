"""The audit sample: the texts that come first in a fixed random order, up to the first that is still open.

Whatever else has been answered, and for whatever reason, that stretch is a random sample of the corpus.
When its texts are asked is decided in `learner.audit_policy`.

Added texts fall all over the order and cut the stretch short. Until enough of them are answered, the sample is that of
the rows that were there before, and speaks only for those.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Protocol, Self

from tutelage.texts import text_key

FEWEST_AUDITED, MOST_AUDITED = 20, 2000
_MOST_MISSING = 200  # After rows were added, a sample this long is enough to speak for them too.
_MOST_FILES = 24  # Only the corpus as it was after each of the latest files is remembered.


def place(text: str) -> bytes:
    """Sorting by this gives the audit order. It is the key under which the store keeps the text."""
    return text_key(text)


def in_order(texts: Sequence[str]) -> list[int]:
    """The texts' positions, in the audit order."""
    return sorted(range(len(texts)), key=lambda position: place(texts[position]))


class Corpus(Protocol):
    def growth(self) -> list[tuple[int, int]]: ...

    def in_audit_order(self, count: int, texts: int | None = None) -> list[int]: ...


@dataclass(frozen=True)
class Extent:
    """The corpus as it was after one of its files: its first rows and texts, and those texts' ids in audit order."""

    rows: int
    texts: int
    ids: list[int]

    def stretch(self, closed: Container[int]) -> list[int]:
        return list(takewhile(closed.__contains__, self.ids))


@dataclass(frozen=True)
class Sample:
    stretch: list[int]
    rows: int  # It speaks for the first so many rows and texts.
    texts: int
    missing: list[int]  # The open texts that keep it from speaking for all.


@dataclass(frozen=True)
class AuditOrder:
    extents: list[Extent]  # Oldest first.

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        sizes = corpus.growth()[-_MOST_FILES:]
        return cls([Extent(rows, texts, corpus.in_audit_order(MOST_AUDITED, texts)) for rows, texts in sizes])

    @property
    def ids(self) -> list[int]:
        """Of the whole corpus."""
        return self.extents[-1].ids

    @property
    def texts(self) -> int:
        return self.extents[-1].texts

    def up_to(self, texts: int) -> "AuditOrder":
        """As it was when the corpus had so many texts."""
        return AuditOrder([extent for extent in self.extents if extent.texts <= texts])

    def sample(self, closed: Container[int], asked: Container[int]) -> Sample:
        """`closed` are the ids of the texts that are not open, and `asked` those that were audit questions."""
        needed = 0
        for extent in self.extents:
            if len(found := extent.stretch(closed)) >= needed:
                covered, stretch, needed = extent, found, _length_to_replace(found, asked)
        missing = [] if covered is self.extents[-1] else [id_ for id_ in self.ids[:needed] if id_ not in closed]
        return Sample(stretch, covered.rows, covered.texts, missing)


def _length_to_replace(stretch: list[int], asked: Container[int]) -> int:
    """People make up for the audit questions that they answered, but not for all that a labelled file supplied."""
    if len(stretch) < FEWEST_AUDITED:
        return 0
    return min(_MOST_MISSING, max(FEWEST_AUDITED, sum(id_ in asked for id_ in stretch)))
