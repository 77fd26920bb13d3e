"""Groups of features. The fast model learns how much each group counts, so a text has about unit length in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from scipy import linalg, sparse

from tutelage.features import ngrams
from tutelage.features.blocks import Block, inner, squared_lengths, stack

WORDS, CHARACTERS, LOWER, MIDDLE, UPPER = "words", "characters", "lower layers", "middle layers", "upper layers"
Layout = dict[str, tuple[slice, float]]  # By a group's name: its layers of the source's vectors, and its usual weight.

_NGRAM_WEIGHT = 0.15
_GAP_NOISE, _GAPS_AT_ONCE = np.float32(1.5), 2000
_SLICE_CHARACTERS = 200_000  # Counting n-grams takes about 100 bytes per character.


class Source(Protocol):
    def vectors(self, texts: Sequence[str]) -> tuple[Block, np.ndarray]:
        """A row of raw numbers per text, and which of the rows were to be had."""


class Statistics(Protocol):
    """Of a sample of texts."""

    def scale(self, vectors: Block, found: np.ndarray, /) -> Block:
        """From what a source gives to features."""


@dataclass(frozen=True)
class NgramCounter:
    count: Callable[[Sequence[str]], sparse.csr_array]

    def vectors(self, texts: Sequence[str]) -> tuple[Block, np.ndarray]:
        slice_of_text = np.cumsum([len(text) for text in texts]) // _SLICE_CHARACTERS
        edges = [0, *(np.flatnonzero(np.diff(slice_of_text)) + 1), len(texts)]
        return stack([self.count(texts[start:end]) for start, end in pairwise(edges)]), np.ones(len(texts), dtype=bool)


NGRAMS = {WORDS: NgramCounter(ngrams.word_counts), CHARACTERS: NgramCounter(ngrams.character_counts)}


@dataclass(frozen=True)
class Rarity:
    """The statistics of n-gram counts: each bucket's inverse document frequency."""

    weights: np.ndarray

    def scale(self, counts: Block, found: np.ndarray) -> Block:
        return ngrams.tf_idf(counts, self.weights)


@dataclass(frozen=True)
class Moments:
    """The statistics of some `layers` of dense vectors. `mean` and `deviation` have a row for each of those."""

    layers: slice
    mean: np.ndarray
    deviation: np.ndarray

    def scale(self, vectors: Block, found: np.ndarray) -> Block:
        width = self.mean.shape[1]
        block = vectors[:, self.layers.start * width : self.layers.stop * width].astype(np.float32)
        block -= self.mean.ravel()
        block /= self.deviation.ravel()
        block /= np.sqrt(squared_lengths(block))[:, None] + 1e-6
        block[~found] = 0
        return block

    def of_last_layer(self) -> "Moments":
        return Moments(slice(self.layers.stop - 1, self.layers.stop), self.mean[-1:], self.deviation[-1:])


@dataclass(frozen=True)
class Expectation:
    """For a source whose vectors are scaled already, but cover only some texts: a ridge regression that fills the gaps.

    With zeros there, a model that leans on the source would do worse on those texts than if it had never had it.
    """

    meaning: Block  # Of the sample's texts that have a vector.
    duals: np.ndarray
    coverage: float  # Their share of the sample.

    @classmethod
    def fit(cls, vectors: np.ndarray, found: np.ndarray, meaning: Block) -> "Expectation":
        vectors, meaning = vectors[found], meaning[np.flatnonzero(found)]
        covariance = inner(meaning, meaning) + _GAP_NOISE * np.eye(len(vectors), dtype=np.float32)
        return cls(meaning, linalg.solve(covariance, vectors, assume_a="pos"), float(found.mean()))

    def scale(self, vectors: Block, found: np.ndarray) -> Block:
        return vectors

    def fill(self, vectors: np.ndarray, found: np.ndarray, meaning: Block) -> None:
        gaps = np.flatnonzero(~found)
        for start in range(0, len(gaps), _GAPS_AT_ONCE):
            rows = gaps[start : start + _GAPS_AT_ONCE]
            vectors[rows] = inner(meaning[rows], self.meaning) @ self.duals


@dataclass(frozen=True)
class Group:
    name: str
    source: Source
    statistics: Statistics
    usual_weight: float  # Beside the other groups', until the answers show better.


def ngram_groups(rarity: dict[str, np.ndarray]) -> list[Group]:
    return [Group(name, counter, Rarity(rarity[name]), _NGRAM_WEIGHT) for name, counter in NGRAMS.items()]


def dense_groups(source: Source, layout: Layout, mean: np.ndarray, deviation: np.ndarray) -> list[Group]:
    """`mean` and `deviation` have a row for each layer of the source's vectors."""
    return [
        Group(name, source, Moments(layers, mean[layers], deviation[layers]), weight)
        for name, (layers, weight) in layout.items()
    ]


def encoder_layout(layers: int) -> Layout:
    """Thirds of the encoder: 5, 4 and 4 of 13 layers. They overlap where there are fewer than three."""
    third = max(1, layers // 3)
    middle = max(0, layers - 2 * third)
    return {
        LOWER: (slice(0, max(1, middle)), 0.1),
        MIDDLE: (slice(middle, middle + third), 0.28),
        UPPER: (slice(layers - third, layers), 0.32),
    }


def fit_rarity(texts: Sequence[str]) -> dict[str, np.ndarray]:
    return {name: ngrams.inverse_frequencies(counter.vectors(texts)[0]) for name, counter in NGRAMS.items()}


def fit_moments(source: Source, texts: Sequence[str], layers: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation of the texts' vectors, with a row per layer."""
    vectors, found = source.vectors(texts)
    by_layer = vectors.reshape(len(texts), layers, -1)
    mean, deviation = np.zeros((2, *by_layer.shape[1:]), dtype=np.float32)
    for layer in range(layers):
        values = by_layer[found if found.any() else ~found, layer].astype(np.float32)
        mean[layer], deviation[layer] = values.mean(axis=0), values.std(axis=0)
    # In a tiny sample a dimension can be constant by chance, and must not then drown the others.
    return mean, np.maximum(deviation, 0.2 * np.median(deviation, axis=1, keepdims=True) + 1e-4)


def joined_moments(groups: Sequence[Group]) -> dict[str, np.ndarray]:
    """The `mean` and the `deviation` that `dense_groups` divided among these groups."""
    parts = [group.statistics for group in groups if isinstance(group.statistics, Moments)]
    mean, deviation = np.zeros((2, parts[-1].layers.stop, parts[-1].mean.shape[1]), dtype=np.float32)
    for part in parts:
        mean[part.layers], deviation[part.layers] = part.mean, part.deviation
    return {"mean": mean, "deviation": deviation}
