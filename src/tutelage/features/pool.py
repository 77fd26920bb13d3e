"""The texts that a learner chooses from, with their features."""

from collections.abc import Callable, Sequence

import numpy as np

from tutelage.errors import InputError
from tutelage.features.blocks import Block, stack
from tutelage.features.guesses import GuessSource
from tutelage.features.space import Features, FeatureSpace
from tutelage.features.vectors import VectorSource
from tutelage.texts import text_key

REFERENCE_SIZE = 2000  # Texts in the reference sample, to which the feature space is fitted.
_MOST_HELD = 60_000  # Texts, at about 30 kB each.
_STEP = 4096
HUGE = 20_000  # Characters. Such a text takes seconds to encode, so it comes last and holds up no others.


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
        self.guesses: Sequence[GuessSource] = ()
        self._reference_size = REFERENCE_SIZE
        self._space: FeatureSpace | None = None
        self._held: Features | None = None

    def sample(self, size: int | None = None) -> list[str]:
        return self.take(self.order[: REFERENCE_SIZE if size is None else size])

    def take(self, positions: Sequence[int] | np.ndarray) -> list[str]:
        return [self.texts[position] for position in positions]

    def use(self, source: VectorSource | None, reference_size: int | None = None) -> None:
        """Start a new feature space. Whoever holds features sees that by the new `space`."""
        self.source, self._reference_size = source, reference_size or REFERENCE_SIZE
        self._space = self._held = None

    def use_guesses(self, guesses: Sequence[GuessSource]) -> None:
        """Like `use`, this starts a new feature space."""
        self.guesses = [source for source in guesses if len(source)]
        self._space = self._held = None

    @property
    def reference(self) -> np.ndarray:
        """The positions that the feature space rests on."""
        return self.order[: self._reference_size]

    @property
    def space(self) -> FeatureSpace:
        if self._space is None:
            self._space = FeatureSpace.fit(
                self.take(self.reference), *filter(None, [self.source]), guesses=self.guesses
            )
        return self._space

    def features(self, positions: Sequence[int] | np.ndarray) -> Features:
        if self._held is not None:
            return self._held[np.asarray(positions, dtype=int)]
        return self.space.transform(self.take(positions))

    @property
    def held(self) -> bool:
        return self._held is not None

    def hold(self) -> None:
        """Keep all features in memory, if they fit, for a caller that will look at the whole pool many times."""
        if self._held is None and len(self.texts) <= _MOST_HELD:
            self._held = self.space.transform(list(self.texts))

    def map(self, function: Callable[[Features], Block], positions: np.ndarray) -> Block:
        """A row per position from a function of features, without copying the features of a whole pool."""
        if self._held is not None and 2 * len(positions) > len(self.texts):
            return function(self._held)[positions]
        steps = np.split(positions, range(_STEP, len(positions), _STEP))
        return stack([function(self.features(step)) for step in steps])


def _distinct(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    firsts: dict[bytes, int] = {}
    original = np.array([firsts.setdefault(text_key(text), index) for index, text in enumerate(texts)], dtype=int)
    distinct = np.array([position for position in firsts.values() if texts[position].strip()], dtype=int)
    if not len(distinct):
        raise InputError("There is no text to learn from. Give at least one that is not blank.")
    order = distinct[shuffled(len(distinct))].tolist()
    return original, np.array(sorted(order, key=lambda position: len(texts[position]) > HUGE), dtype=int)
