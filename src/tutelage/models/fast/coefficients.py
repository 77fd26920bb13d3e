"""A group's coefficients, with a row per feature and a column per output.

Written out for 1,000 labels, those of one group of n-grams would take half a gigabyte. They are a weighted sum of the
answered texts, so with many outputs they are kept as those texts and their weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tutelage.features.blocks import Block, stack
from tutelage.features.ngrams import BUCKETS

MOST_WRITTEN_OUT = 128  # Outputs.
_OUTPUTS_AT_ONCE = 64


@dataclass(frozen=True)
class Factored:
    """Stands for `texts.T @ weights`."""

    texts: sparse.csr_array
    weights: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.texts.shape[1], self.weights.shape[1]

    def __add__(self, other: "Coefficients") -> "Factored":
        assert isinstance(other, Factored)
        return Factored(stack([self.texts, other.texts]), stack([self.weights, other.weights]))

    def __mul__(self, factor: np.float32) -> "Factored":
        return Factored(self.texts, self.weights * factor)


Coefficients = np.ndarray | Factored


def weighted_sum(block: Block, weights: np.ndarray) -> Coefficients:
    """For each column of `weights`, the sum of the block's rows under those."""
    wide = sparse.issparse(block) and weights.shape[1] > MOST_WRITTEN_OUT
    return Factored(block, weights) if wide else block.T @ weights


def product(block: Block, coefficients: Coefficients) -> np.ndarray:
    if not isinstance(coefficients, Factored):
        return block @ coefficients
    # Only the rows for n-grams that occur are written out, and only a few columns at a time.
    block = sparse.csr_array(block)
    occurring = np.flatnonzero(np.bincount(block.indices))
    block, texts = block[:, occurring], coefficients.texts[:, occurring]
    sharing = np.flatnonzero(np.diff(texts.indptr))
    by_ngram, weights = texts[sharing].T.tocsr(), coefficients.weights
    starts = range(0, weights.shape[1], _OUTPUTS_AT_ONCE)
    return np.hstack([block @ (by_ngram @ weights[sharing, start : start + _OUTPUTS_AT_ONCE]) for start in starts])


def to_rows(coefficients: Coefficients) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are not zero, and their values."""
    if isinstance(coefficients, Factored):
        used = np.flatnonzero(np.bincount(coefficients.texts.indices))
        return used, coefficients.texts[:, used].T @ coefficients.weights
    used = np.flatnonzero(coefficients.any(axis=1))
    return used, coefficients[used]


def from_rows(size: int, used: np.ndarray, values: np.ndarray) -> Coefficients:
    picks = sparse.csr_array((np.ones(len(used), np.float32), (np.arange(len(used)), used)), (len(used), size))
    return weighted_sum(picks, values) if size == BUCKETS else picks.T @ values
