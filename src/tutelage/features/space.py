"""Groups of features, each scaled so that a text has unit length in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.features import ngrams

Block = Any  # A dense or a sparse array, one row per text.

WORDS, CHARACTERS, LOWER, MIDDLE, UPPER = "words", "characters", "lower layers", "middle layers", "upper layers"
NGRAMS = WORDS, CHARACTERS
_COUNTERS = {WORDS: ngrams.word_counts, CHARACTERS: ngrams.character_counts}
_SLICE_CHARACTERS = 200_000  # Counting n-grams takes about 100 bytes per character.
_ALIKE = 0.5


@dataclass(frozen=True)
class Features:
    groups: dict[str, Block]
    wording: sparse.csr_array  # Word counts at unit length, with no weighting: what shows near-duplicates.
    meaning: Block  # One short vector of unit length per text, for finding neighbours.

    def __len__(self) -> int:
        return int(self.wording.shape[0])

    def __getitem__(self, rows: Any) -> "Features":
        groups = {name: block[rows] for name, block in self.groups.items()}
        return Features(groups, self.wording[rows], self.meaning[rows])

    def __add__(self, other: "Features") -> "Features":
        groups = {name: stack([block, other.groups[name]]) for name, block in self.groups.items()}
        return Features(groups, stack([self.wording, other.wording]), stack([self.meaning, other.meaning]))

    def gram(self, other: "Features", weights: dict[str, float]) -> np.ndarray:
        """Inner products with `other`'s rows, summed over the weighted groups."""
        total = np.zeros((len(self), len(other)), dtype=np.float32)
        for name, weight in weights.items():
            total += np.float32(weight) * inner(self.groups[name], other.groups[name])
        return total

    def similarity(self, other: "Features") -> np.ndarray:
        """About 0 for unrelated texts, and 1 for those that share most of their wording.

        Weighting and centring make texts from one template look unrelated, hence the look at the plain wording.
        """
        return np.where(inner(self.wording, other.wording) > _ALIKE, np.float32(1), inner(self.meaning, other.meaning))


@dataclass(frozen=True)
class FeatureSpace:
    """Statistics of a sample of texts. `mean` and `deviation` have a row per encoder layer, or are None without one."""

    rarity: dict[str, np.ndarray]
    mean: np.ndarray | None = None
    deviation: np.ndarray | None = None

    @classmethod
    def fit(cls, texts: Sequence[str], vectors: np.ndarray | None = None, layers: int = 0) -> "FeatureSpace":
        rarity = {name: ngrams.inverse_frequencies(_counts(name, texts)) for name in _COUNTERS}
        if vectors is None:
            return cls(rarity)
        by_layer = vectors.reshape(len(vectors), layers, -1)
        mean, deviation = np.zeros((2, *by_layer.shape[1:]), dtype=np.float32)
        for layer in range(layers):
            values = by_layer[:, layer].astype(np.float32)
            mean[layer], deviation[layer] = values.mean(axis=0), values.std(axis=0)
        # In a tiny sample a dimension can be constant by chance, and must not then drown the others.
        return cls(rarity, mean, np.maximum(deviation, 0.2 * np.median(deviation, axis=1, keepdims=True) + 1e-4))

    def transform(
        self, texts: Sequence[str], vectors: np.ndarray | None = None, found: np.ndarray | None = None
    ) -> Features:
        """A text whose vector was not `found` gets zeros in the encoder's groups."""
        counts = {name: _counts(name, texts) for name in _COUNTERS}
        groups: dict[str, Block] = {name: ngrams.tf_idf(counts[name], self.rarity[name]) for name in _COUNTERS}
        meaning = groups[WORDS]
        if self.mean is not None and self.deviation is not None and vectors is not None:
            by_layer = vectors.reshape(len(texts), *self.mean.shape)
            for name, layers in layer_groups(len(self.mean)).items():
                block = by_layer[:, layers].astype(np.float32)
                block -= self.mean[layers]
                block /= self.deviation[layers]
                block = block.reshape(len(texts), self.mean[layers].size)
                block /= np.sqrt(squared_lengths(block))[:, None] + 1e-6
                if found is not None:
                    block[~found] = 0
                groups[name] = block
            # The layers of an encoder share their axes, so they can be added up.
            shape = len(texts), len(self.mean[layer_groups(len(self.mean))[UPPER]]), self.mean.shape[1]
            meaning = unit((groups[MIDDLE] + groups[UPPER]).reshape(shape).sum(axis=1))
        return Features(groups, ngrams.tf_idf(counts[WORDS], np.ones(ngrams.BUCKETS, dtype=np.float32)), meaning)


def layer_groups(layers: int) -> dict[str, slice]:
    """Thirds of the encoder: 5, 4 and 4 of 13 layers. They overlap where there are fewer than three."""
    third = max(1, layers // 3)
    middle = max(0, layers - 2 * third)
    return {
        LOWER: slice(0, max(1, middle)),
        MIDDLE: slice(middle, middle + third),
        UPPER: slice(layers - third, layers),
    }


def _counts(name: str, texts: Sequence[str]) -> sparse.csr_array:
    slice_of_text = np.cumsum([len(text) for text in texts]) // _SLICE_CHARACTERS
    edges = [0, *(np.flatnonzero(np.diff(slice_of_text)) + 1), len(texts)]
    return stack([_COUNTERS[name](texts[start:end]) for start, end in pairwise(edges)])


def squared_lengths(block: Block) -> np.ndarray:
    return (block * block).sum(axis=1) if sparse.issparse(block) else np.einsum("ij,ij->i", block, block)


def unit(block: Block) -> Block:
    scaled = block * (1 / (np.sqrt(squared_lengths(block)) + np.float32(1e-12)))[:, None]
    return sparse.csr_array(scaled) if sparse.issparse(block) else scaled


def stack(blocks: list[Block]) -> Block:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def inner(left: Block, right: Block) -> np.ndarray:
    if not sparse.issparse(left):
        return left @ right.T
    # The transposed side is rebuilt, so let it be the smaller.
    return (left @ right.T).toarray() if right.nnz <= left.nnz else (right @ left.T).toarray().T
