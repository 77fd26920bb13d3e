"""A random sample of a stream of texts that depends on neither their order nor their repeats."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from tutelage.texts import text_key

_KEYS = 2**128


@dataclass(frozen=True)
class Sample:
    texts: list[str]  # In random order, so that any part is a sample too.
    distinct: int  # In the stream; an estimate if the sample is not all of it.


def draw(texts: Iterable[str], most: int, characters: int, fewest: int) -> Sample:
    """The texts with the lowest hashes: `most`, or as many as have so many `characters`, but at least `fewest`."""
    kept: dict[int, str] = {}
    highest_first: list[int] = []
    limit, size = _KEYS, 0
    for text in texts:
        key = int.from_bytes(text_key(text))
        if key >= limit or key in kept or not text:
            continue
        kept[key] = text
        heapq.heappush(highest_first, -key)
        size += len(text)
        while len(kept) > most or (size > characters and len(kept) > fewest):
            limit = -heapq.heappop(highest_first)
            size -= len(kept.pop(limit))
    # Hashes are uniform, so the share of them below the limit is the share of the texts that were kept.
    return Sample([kept[key] for key in sorted(kept)], len(kept) * _KEYS // limit)
