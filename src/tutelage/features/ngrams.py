"""Hashed word and character n-grams.

Hashing needs no vocabulary, so any text can be scored at any time. It is done on whole arrays, because a Python loop
over n-grams would hold the interpreter while the page waits. Saved models depend on these exact hashes.
"""

import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tutelage.texts import normalise

_BITS = 17
BUCKETS = 2**_BITS

_TOKEN = re.compile(r"\w+|[^\w\s]")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def word_counts(texts: Sequence[str]) -> sparse.csr_array:
    """Counts of words, punctuation marks and their pairs."""
    tokens = [_TOKEN.findall(normalise(text).lower()) for text in texts]
    symbols = np.array([zlib.crc32(token.encode()) for text in tokens for token in text], dtype=np.uint64)
    return _count(symbols, [len(text) for text in tokens], sizes=(1, 2))


def character_counts(texts: Sequence[str]) -> sparse.csr_array:
    """Counts of runs of three to five characters."""
    padded = [f" {normalise(text).lower()} " for text in texts]
    symbols = np.frombuffer("".join(padded).encode("utf-32-le"), dtype="<u4").astype(np.uint64)
    return _count(symbols, [len(text) for text in padded], sizes=(3, 4, 5))


def _count(symbols: np.ndarray, lengths: list[int], sizes: tuple[int, ...]) -> sparse.csr_array:
    owners = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths)
    cells, counts = np.unique(np.concatenate(list(_cells(symbols, owners, sizes))), return_counts=True)
    starts = np.searchsorted(cells >> np.uint64(_BITS), np.arange(len(lengths) + 1, dtype=np.uint64))
    buckets = (cells & np.uint64(BUCKETS - 1)).astype(np.int32)
    return sparse.csr_array((counts.astype(np.float32), buckets, starts.astype(np.int32)), (len(lengths), BUCKETS))


def _cells(symbols: np.ndarray, owners: np.ndarray, sizes: tuple[int, ...]) -> Iterator[np.ndarray]:
    """For each size, every n-gram as one number: its text in the high bits, its bucket in the low ones."""
    hashes = np.ones(len(symbols) + 1, dtype=np.uint64)
    for size in range(1, max(sizes) + 1):
        hashes = (hashes[:-1] ^ symbols[size - 1 :]) * _MIX
        hashes ^= hashes >> np.uint64(32)
        if size in sizes:
            first = owners[: len(hashes)]
            within_one_text = first == owners[size - 1 :]
            yield (first << np.uint64(_BITS) | hashes >> np.uint64(64 - _BITS))[within_one_text]


def inverse_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """Smoothed inverse document frequency of each bucket."""
    frequencies = np.bincount(counts.indices, minlength=BUCKETS)
    return (1 + np.log((1 + counts.shape[0]) / (1 + frequencies))).astype(np.float32)


def tf_idf(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Rows of unit length, with counts damped by a logarithm."""
    values = (1 + np.log(counts.data)) * weights[counts.indices]
    owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(owners, values**2))[owners].astype(np.float32)
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
