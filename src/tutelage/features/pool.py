"""The texts that a learner chooses from, with their features."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from tutelage.errors import InputError
from tutelage.features import ngrams
from tutelage.features.encoders.encoder import EncoderInfo
from tutelage.features.space import WORDS, Block, Features, FeatureSpace, stack, unit
from tutelage.store.texts import StoredTexts
from tutelage.texts import text_key

REFERENCE_SIZE = 2000
_MOST_HELD = 60_000  # Texts, at about 30 kB each.
_STEP = 4096
HUGE = 20_000  # Characters. Such a text takes seconds to encode, so it comes last and holds up no others.


class VectorSource(Protocol):
    info: EncoderInfo

    def prepare(self, texts: Sequence[str]) -> None:
        """Do the slow work for these texts in one go."""

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The texts' encoder vectors, and which of them were to be had."""


class Featuriser:
    """Texts to features, in a space fitted to a reference sample."""

    def __init__(self, space: FeatureSpace, source: VectorSource | None) -> None:
        self.space, self.source = space, source

    def __call__(self, texts: Sequence[str]) -> Features:
        return self.space.transform(texts, *(self.source.vectors(texts) if self.source else ()))

    def gist(self, texts: Sequence[str]) -> list[Block]:
        """For searching: the words, and the encoder's last layer. Its other layers match texts by length and style."""
        space = self.space
        words = ngrams.tf_idf(ngrams.word_counts(texts), space.rarity[WORDS])
        if self.source is None or space.mean is None or space.deviation is None:
            return [words]
        vectors, found = self.source.vectors(texts)
        last = vectors[:, -self.source.info.layer_width :].astype(np.float32)
        return [words, unit((last - space.mean[-1]) / space.deviation[-1]) * found[:, None]]


def shuffled(size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(size)


class Pool:
    def __init__(self, texts: Sequence[str], order: np.ndarray | None = None) -> None:
        """With an `order`, the texts are taken to be distinct and not blank, and none is read."""
        self.texts = texts
        original, order = _distinct(texts) if order is None else (np.arange(len(texts)), order)
        self.original: np.ndarray = original
        """For each position, the first that holds the same text."""
        self.order = order
        """The positions that can be asked, shuffled: any start of this is a fair sample, but for huge texts."""
        self.ready = np.ones(len(texts), dtype=bool)
        """Which texts have all their features. Only a pool that is being encoded in the background lacks any."""
        self.source: VectorSource | None = None
        self._reference_size = REFERENCE_SIZE
        self._featuriser: Featuriser | None = None
        self._held: Features | None = None

    def sample(self, size: int = REFERENCE_SIZE) -> list[str]:
        return self.take(self.order[:size])

    def take(self, positions: Sequence[int] | np.ndarray) -> list[str]:
        if isinstance(self.texts, StoredTexts):
            return self.texts.take(positions)
        return [self.texts[position] for position in positions]

    def use(self, source: VectorSource | None, reference_size: int = REFERENCE_SIZE) -> None:
        """Start a new feature space. Whoever holds features sees that by the new `featuriser`."""
        self.source, self._reference_size, self._featuriser = source, reference_size, None
        self._held = None

    @property
    def reference(self) -> np.ndarray:
        """The positions that the feature space rests on."""
        return self.order[: self._reference_size]

    @property
    def featuriser(self) -> Featuriser:
        if self._featuriser is None:
            texts = self.take(self.reference)
            if self.source is None:
                space = FeatureSpace.fit(texts)
            else:
                vectors, found = self.source.vectors(texts)
                space = FeatureSpace.fit(texts, vectors[found] if found.any() else vectors, self.source.info.layers)
            self._featuriser = Featuriser(space, self.source)
        return self._featuriser

    def features(self, positions: Sequence[int] | np.ndarray) -> Features:
        if self._held is not None:
            return self._held[np.asarray(positions, dtype=int)]
        return self.featuriser(self.take(positions))

    @property
    def held(self) -> bool:
        return self._held is not None

    def hold(self) -> None:
        """Keep all features in memory, if they fit, for a caller that will look at the whole pool many times."""
        if self._held is None and len(self.texts) <= _MOST_HELD:
            self._held = self.featuriser(list(self.texts))

    def map(self, function: Callable[[Features], Block], positions: np.ndarray) -> Block:
        """A row per position from a function of features, without copying the features of a whole pool."""
        if self._held is not None and 2 * len(positions) > len(self.texts):
            return function(self._held)[positions]
        steps = np.split(positions, range(_STEP, len(positions), _STEP))
        return stack([function(self.features(step)) for step in steps])


def _distinct(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    firsts: dict[bytes, int] = {}
    original = np.array([firsts.setdefault(text_key(text), at) for at, text in enumerate(texts)], dtype=int)
    distinct = np.array([position for position in firsts.values() if texts[position].strip()], dtype=int)
    if not len(distinct):
        raise InputError("There is no text to learn from. Give at least one that is not blank.")
    order = distinct[shuffled(len(distinct))].tolist()
    return original, np.array(sorted(order, key=lambda position: len(texts[position]) > HUGE), dtype=int)
