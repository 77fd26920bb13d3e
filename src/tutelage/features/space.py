"""The space in which models see texts: some groups of features, fitted to a sample of texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.features import ngrams
from tutelage.features.blocks import Block, inner, stack, unit
from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.groups import (
    MIDDLE,
    NGRAMS,
    UPPER,
    WORDS,
    Expectation,
    Group,
    Moments,
    Rarity,
    dense_groups,
    encoder_layout,
    fit_moments,
    fit_rarity,
    joined_moments,
    ngram_groups,
)
from tutelage.features.guesses import GuessSource
from tutelage.features.landmarks import LANDMARKS, Landmarks
from tutelage.features.vectors import VectorSource

_ALIKE = 0.5  # The cosine of two texts' word counts from which they count as near-duplicates.


@dataclass(frozen=True)
class Features:
    groups: dict[str, Block]
    wording: sparse.csr_array  # Word counts at unit length, with no weighting: what shows near-duplicates.
    meaning: Block  # One short vector of unit length per text, for finding neighbours. With no encoder, the words.

    def __len__(self) -> int:
        return int(self.wording.shape[0])

    def __getitem__(self, rows: Any) -> "Features":
        groups = {name: block[rows] for name, block in self.groups.items()}
        meaning = groups[WORDS] if self.meaning is self.groups.get(WORDS) else self.meaning[rows]
        return Features(groups, self.wording[rows], meaning)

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


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    groups: list[Group]

    @classmethod
    def fit(cls, texts: Sequence[str], *sources: VectorSource, guesses: Sequence[GuessSource] = ()) -> "FeatureSpace":
        """N-grams, each encoder's layers, the first one's landmarks, and any guesses.

        A second encoder's groups end in its number.
        """
        groups = ngram_groups(fit_rarity(texts))
        for number, source in enumerate(sources, 1):
            layers, suffix = source.info.layers, f" {number}" if number > 1 else ""
            layout = {name + suffix: part for name, part in encoder_layout(layers).items()}
            groups += dense_groups(source, layout, *fit_moments(source, texts, layers))
        if sources:
            groups.append(Landmarks.fit(_last_layer(groups), *sources[0].vectors(texts)).group(sources[0]))
        if guesses:
            meaning = cls(groups).transform(texts).meaning
            groups += [source.group(texts, meaning) for source in guesses]
        return cls(groups)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The statistics as a saved model holds them, which leaves room for one encoder."""
        assert len(self.sources) <= 1
        arrays = joined_moments(self.of_encoders) if self.sources else {}
        for group in self.groups:
            if isinstance(group.statistics, Rarity):
                rarity = group.statistics.weights
                seen = np.flatnonzero(rarity < rarity.max())  # Most buckets are never seen, and so are the rarest.
                parts = {"rarest": rarity.max(keepdims=True), "seen": seen, "rarity": rarity[seen]}
                arrays |= {f"{part}/{group.name}": values for part, values in parts.items()}
            elif isinstance(group.statistics, Landmarks):
                arrays[LANDMARKS] = group.statistics.centres
        return arrays

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], source: VectorSource | None) -> "FeatureSpace":
        rarity = {name: np.repeat(arrays[f"rarest/{name}"], ngrams.BUCKETS) for name in NGRAMS}
        for name, weights in rarity.items():
            weights[arrays[f"seen/{name}"]] = arrays[f"rarity/{name}"]
        groups = ngram_groups(rarity)
        if source:
            groups += dense_groups(source, encoder_layout(len(arrays["mean"])), arrays["mean"], arrays["deviation"])
            if LANDMARKS in arrays:
                groups.append(Landmarks(_last_layer(groups), arrays[LANDMARKS]).group(source))
        return cls(groups)

    def sizes(self) -> dict[str, int]:
        """Each saved group's number of features. No encoder runs, and statistics that do not fit theirs fail."""
        sizes = dict.fromkeys(NGRAMS, ngrams.BUCKETS)
        for group in self.of_encoders:
            vector = np.zeros((1, self.sources[0].info.width))
            sizes[group.name] = group.statistics.scale(vector, np.ones(1, dtype=bool)).shape[1]
        return sizes

    @property
    def dense(self) -> list[Group]:
        return [group for group in self.groups if isinstance(group.statistics, Moments | Landmarks)]

    @property
    def has_landmarks(self) -> bool:
        return any(group.name == LANDMARKS for group in self.groups)

    def without_landmarks(self) -> "FeatureSpace":
        return FeatureSpace([group for group in self.groups if group.name != LANDMARKS])

    @property
    def of_encoders(self) -> list[Group]:
        return [group for group in self.groups if isinstance(group.source, VectorSource)]

    @property
    def guesses(self) -> list[GuessSource]:
        return [group.source for group in self.groups if isinstance(group.source, GuessSource)]

    def without_guesses(self, but: Sequence[GuessSource] = ()) -> "FeatureSpace":
        unwanted = [source for source in self.guesses if source not in but]
        return FeatureSpace([group for group in self.groups if group.source not in unwanted])

    @property
    def sources(self) -> list[VectorSource]:
        """Those that have an encoder behind them."""
        return list(dict.fromkeys(group.source for group in self.groups if isinstance(group.source, VectorSource)))

    @property
    def encoders(self) -> list[EncoderFiles]:
        return [source.encoder.files for source in self.sources if source.encoder]

    def prepare(self, texts: Sequence[str]) -> None:
        """Do the slow work for these texts in one go."""
        for source in self.sources:
            source.prepare(texts)

    def storing_nothing(self) -> "FeatureSpace":
        """The same space, which uses the vectors in its caches and adds none."""
        readers: dict[object, VectorSource] = {source: source.storing_nothing() for source in self.sources}
        return FeatureSpace([replace(group, source=readers.get(group.source, group.source)) for group in self.groups])

    def transform(self, texts: Sequence[str]) -> Features:
        """A text whose vector is not to be had gets zeros in that source's groups, or what they expect."""
        raw = {source: source.vectors(texts) for source in dict.fromkeys(group.source for group in self.groups)}
        blocks = {group.name: group.statistics.scale(*raw[group.source]) for group in self.groups}
        wording = meaning = sparse.csr_array((len(texts), 1))
        if WORDS in blocks:
            wording = ngrams.tf_idf(raw[NGRAMS[WORDS]][0], np.ones(ngrams.BUCKETS, dtype=np.float32))
            meaning = blocks[WORDS]
        if UPPER in blocks:
            # The layers of an encoder share their axes, so they can be added up.
            width = self.sources[0].info.layer_width
            shape = len(texts), blocks[UPPER].shape[1] // width, width
            meaning = unit((blocks[MIDDLE] + blocks[UPPER]).reshape(shape).sum(axis=1))
        for group in self.groups:
            if isinstance(group.statistics, Expectation):
                group.statistics.fill(blocks[group.name], raw[group.source][1], meaning)
        return Features(blocks, wording, meaning)

    def for_search(self, texts: Sequence[str]) -> list[Block]:
        """The words, and the encoder's last layer. Its other layers match texts by length and style."""
        blocks = []
        for group in self.groups:
            if group.name in (WORDS, UPPER):
                statistics = _last_layer(self.groups) if group.name == UPPER else group.statistics
                blocks.append(statistics.scale(*group.source.vectors(texts)))
        return blocks


def _last_layer(groups: Sequence[Group]) -> Moments:
    """Of the first encoder."""
    upper = next(group.statistics for group in groups if group.name == UPPER)
    assert isinstance(upper, Moments)
    return upper.of_last_layer()
