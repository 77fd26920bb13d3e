"""Encoder features in two bits per number, for the texts of a large pool that no model learns from.

A layer is much like the one below it, so only what that one fails to predict is stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tutelage.features.encoders.encoder import EncoderInfo
from tutelage.store.vectors import BlobCache

_LEVELS = np.array([-1.510, -0.453, 0.453, 1.510], dtype=np.float32)  # Lloyd and Max's, for a normal distribution.
_EDGES = (_LEVELS[1:] + _LEVELS[:-1]) / 2
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_LEVELS_OF_BYTE = _LEVELS[np.arange(256)[:, None] >> _SHIFTS & 3]
_CODEBOOK = b"codebook"  # No text's key is so short.


@dataclass(frozen=True)
class Codebook:
    """Each has a row per layer. `carry` is the slope of a standardised number on the one in the layer below."""

    mean: np.ndarray
    deviation: np.ndarray
    carry: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, layers: int) -> Self:
        by_layer = vectors.reshape(len(vectors), layers, -1).astype(np.float32)
        mean, deviation = by_layer.mean(axis=0), by_layer.std(axis=0) + np.float32(1e-4)
        standard, carry = (by_layer - mean) / deviation, np.zeros_like(mean)
        carry[1:] = np.einsum("tld,tld->ld", standard[:, 1:], standard[:, :-1]) / len(vectors)
        return cls(mean, deviation, carry)

    def to_bytes(self) -> bytes:
        return np.array([self.mean, self.deviation, self.carry], dtype="<f4").tobytes()

    @classmethod
    def from_bytes(cls, blob: bytes, layers: int) -> Self:
        return cls(*np.frombuffer(blob, dtype="<f4").reshape(3, layers, -1))

    def sketch(self, vectors: np.ndarray) -> list[bytes]:
        """Per text, a scale for each layer and then the codes."""
        layers, width = self.mean.shape
        standard = (vectors.reshape(-1, layers, width) - self.mean) / self.deviation
        scales = np.zeros((len(vectors), layers), dtype="<f2")
        codes = np.zeros((len(vectors), layers, -(-width // 4) * 4), dtype=np.uint8)
        restored = np.zeros((len(vectors), width), dtype=np.float32)
        for layer in range(layers):
            expected = self.carry[layer] * restored
            surprise = standard[:, layer] - expected
            scales[:, layer] = np.clip(np.sqrt((surprise**2).mean(axis=1)), 1e-3, 6e4)
            scale = scales[:, layer, None].astype(np.float32)
            codes[:, layer, :width] = np.searchsorted(_EDGES, surprise / scale)
            restored = expected + scale * _LEVELS[codes[:, layer, :width]]
        packed = np.bitwise_or.reduce(codes.reshape(len(vectors), -1, 4) << _SHIFTS, axis=2)
        return [scale.tobytes() + row.tobytes() for scale, row in zip(scales, packed, strict=True)]

    def restore(self, sketches: Sequence[bytes]) -> np.ndarray:
        layers, width = self.mean.shape
        rows = np.frombuffer(b"".join(sketches), dtype=np.uint8).reshape(len(sketches), -1)
        scales = rows[:, : 2 * layers].copy().view("<f2").astype(np.float32)
        standard = _LEVELS_OF_BYTE[rows[:, 2 * layers :]].reshape(len(rows), layers, -1)[..., :width]
        standard *= scales[..., None]
        for layer in range(1, layers):
            standard[:, layer] += self.carry[layer] * standard[:, layer - 1]
        return (self.mean + self.deviation * standard).reshape(len(rows), -1).astype(np.float16)


class Sketches:
    """The codebook is written and read with the sketches, in one transaction, so they never part company."""

    def __init__(self, folder: Path, info: EncoderInfo) -> None:
        self.cache, self._layers = BlobCache(folder / f"sketches-{info.variant}.db"), info.layers

    def fill(self, keys: Sequence[bytes], vectors: np.ndarray, found: np.ndarray) -> None:
        """Put in the vectors that were not `found`, as far as they have sketches."""
        missing = np.flatnonzero(~found)
        for rows in np.split(missing, range(2000, len(missing), 2000)) if len(missing) else ():
            codebook, *sketches = self.cache.read([_CODEBOOK, *(keys[row] for row in rows)])
            if codebook and (known := [sketch for sketch in sketches if sketch]):
                rows = rows[[sketch is not None for sketch in sketches]]
                vectors[rows], found[rows] = Codebook.from_bytes(codebook, self._layers).restore(known), True

    def put(self, keys: Sequence[bytes], vectors: np.ndarray, sample: Callable[[], np.ndarray]) -> None:
        """`sample` gives the vectors to fit a codebook to, should there be none."""
        blob = self.cache.read([_CODEBOOK])[0] or Codebook.fit(sample(), self._layers).to_bytes()
        sketches = Codebook.from_bytes(blob, self._layers).sketch(vectors)
        self.cache.write([(_CODEBOOK, blob), *zip(keys, sketches, strict=True)])
