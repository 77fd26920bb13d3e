"""Word n-grams by name, as the published baselines count them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from tutelage.models.arrays import Arrays, pack, unpack
from tutelage.models.memo import Memo


class Vocabulary:
    """Texts to rows: tf-idf of unit length given `rarity`, and otherwise 1 for each n-gram that is present."""

    def __init__(self, terms: list[str], longest: int, rarity: np.ndarray | None) -> None:
        self._terms, self._longest, self._rarity = terms, longest, rarity
        self._counter = CountVectorizer(
            vocabulary=terms, ngram_range=(1, longest), binary=rarity is None, dtype=np.float32
        )
        self._rows = Memo(self._convert)

    def __call__(self, texts: Sequence[str]) -> sparse.csr_array:
        rows = self._rows(texts)
        if not rows:
            return sparse.csr_array((0, len(self._terms)), dtype=np.float32)
        columns, values = (np.concatenate(parts) for parts in zip(*rows, strict=True))
        starts = np.cumsum([0, *(len(indices) for indices, _ in rows)], dtype=np.int32)
        return sparse.csr_array((values, columns, starts), (len(rows), len(self._terms)))

    def to_arrays(self) -> Arrays:
        return {"terms": pack([self._terms, self._longest])} | ({} if self._rarity is None else {"idf": self._rarity})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        terms, longest = unpack(arrays["terms"])
        return cls(terms, longest, arrays.get("idf"))

    def _convert(self, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        matrix = self._counter.transform(texts)
        if self._rarity is not None:
            matrix.data *= self._rarity[matrix.indices]
            matrix = normalize(matrix)
        return [(matrix.indices[start:end], matrix.data[start:end]) for start, end in pairwise(matrix.indptr)]


@lru_cache(maxsize=2)
def vocabulary_of(corpus: tuple[str, ...], longest: int, size: int, weighted: bool) -> Vocabulary:
    """The commonest n-grams. Remembered, since every round of active learning asks for those of the same pool."""
    counter = CountVectorizer(ngram_range=(1, longest), max_features=size, binary=not weighted)
    if not any(map(counter.build_analyzer(), corpus)):  # No text has a word, so only the intercept can be learnt.
        return Vocabulary([""], longest, None)
    counts = counter.fit_transform(corpus)
    rarity = TfidfTransformer().fit(counts).idf_.astype(np.float32) if weighted else None
    return Vocabulary(counter.get_feature_names_out().tolist(), longest, rarity)
