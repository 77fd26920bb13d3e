"""Features that say which neighbourhood a text is in. Many labels take up small regions, which no plane cuts out.

Two texts' inner product approximates exp(3 (cosine - 1)) of their vectors in the last layer, by Nyström's method.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from tutelage.features.blocks import Block, unit
from tutelage.features.groups import Group, Moments, Source

LANDMARKS = "landmarks"
_USUAL_WEIGHT = 1.0  # As much as all other groups together.
SHARPNESS = 3.0
_COUNT, _ROUNDS = 768, 2
_JITTER = 0.01  # Landmarks can coincide. Saved models depend on this, and on the sharpness.


@dataclass(frozen=True)
class Landmarks:
    last_layer: Moments
    centres: np.ndarray  # Each is one text's vector, or the mean of a few close ones, at unit length.

    @classmethod
    def fit(cls, last_layer: Moments, vectors: np.ndarray, found: np.ndarray) -> Self:
        """A short k-means on a shuffled sample's vectors."""
        points = last_layer.scale(vectors, found)[found if found.any() else ~found]
        centres = points[:_COUNT]
        for _ in range(_ROUNDS):
            sums = 1e-3 * centres  # One that is nearest to no text stays where it is.
            np.add.at(sums, (points @ centres.T).argmax(axis=1), points)
            centres = unit(sums)
        return cls(last_layer, centres)

    def group(self, source: Source) -> Group:
        return Group(LANDMARKS, source, self, _USUAL_WEIGHT)

    @cached_property
    def whitening(self) -> np.ndarray:
        """Undoes the landmarks' nearness to each other."""
        identity = np.eye(len(self.centres), dtype=np.float32)
        factor = linalg.cholesky(self._nearness(self.centres) + _JITTER * identity)
        return linalg.solve_triangular(factor, identity)

    def scale(self, vectors: Block, found: np.ndarray) -> Block:
        """A text that is far from every landmark comes out short, and so says little."""
        block = self._nearness(self.last_layer.scale(vectors, found)) @ self.whitening
        block[~found] = 0
        return block

    def _nearness(self, points: np.ndarray) -> np.ndarray:
        return np.exp(SHARPNESS * (points @ self.centres.T - 1))
