"""A ridge regression per question on what the reader makes of a text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import linalg

from tutelage.features.embeddings import Embeddings
from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.encoders.reader import GROUPS, Reader
from tutelage.features.space import unit
from tutelage.models.fast.ridge import EVIDENCE_SAMPLE, INTERCEPT, most_probable
from tutelage.progress import Reporter

_SPREAD = 1.0  # How far, in logarithms, weights and noise are expected to lie from even ones.


@dataclass(frozen=True)
class Reading:
    source: Embeddings
    mean: np.ndarray
    deviation: np.ndarray
    heads: list[np.ndarray]  # A row per feature and a last one of intercepts.

    @classmethod
    def begin(cls, name: str, texts: list[str], cache: Path | None, reporter: Reporter) -> Self:
        """Read the texts, and take the features' statistics from them. It has no heads yet."""
        source = Embeddings(Reader(name, reporter), cache, reporter)
        vectors = source.vectors(texts)[0].astype(np.float32)
        deviation = vectors.std(axis=0)
        return cls(source, vectors.mean(axis=0), np.maximum(deviation, 0.2 * np.median(deviation) + 1e-4), [])

    def features(self, texts: list[str]) -> np.ndarray:
        """Of unit length in each group."""
        standard = (self.source.vectors(texts)[0].astype(np.float32) - self.mean) / self.deviation
        return unit(standard.reshape(-1, len(self.mean) // GROUPS)).reshape(len(texts), len(self.mean))

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        features = self.features(texts)
        return [apply(head, features) for head in self.heads]

    def describe(self) -> dict[str, Any]:
        return {"encoder": {"name": self.source.info.name, "revision": self.source.info.revision}}

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean, "deviation": self.deviation} | {
            f"head/{at}": own for at, own in enumerate(self.heads)
        }

    @classmethod
    def restore(cls, source: Embeddings, arrays: dict[str, np.ndarray]) -> Self:
        heads = [arrays[f"head/{at}"] for at in range(sum(name.startswith("head/") for name in arrays))]
        return cls(source, arrays["mean"], arrays["deviation"], heads)

    @property
    def files(self) -> EncoderFiles:
        return self.source.files


def apply(head: np.ndarray, features: np.ndarray) -> np.ndarray:
    return (features @ head[:-1] + head[-1]).astype(float)


def fit_head(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The groups' weights and the regularisation are those that make the answers most probable."""
    level = float(targets.mean())
    sample = np.random.default_rng(0).permutation(len(targets))[:EVIDENCE_SAMPLE]
    weights, noise = np.full(GROUPS, 1 / GROUPS), 1.0
    if np.ptp(targets[sample], axis=0).any():
        grams = [block @ block.T for block in np.split(features[sample], GROUPS, axis=1)]
        spreads = _SPREAD * np.eye(GROUPS + 1)
        weights, noise = most_probable(grams, targets[sample] - level, [*weights, noise], spreads)
    scales = np.sqrt(np.append(np.repeat(weights, features.shape[1] // GROUPS), INTERCEPT)).astype(np.float32)
    scaled, centred = (
        np.pad(features, ((0, 0), (0, 1)), constant_values=1) * scales,
        (targets - level).astype(np.float32),
    )
    # One unknown per text or one per feature, whichever are fewer.
    by_text = len(scaled) <= scaled.shape[1]
    square = scaled @ scaled.T if by_text else scaled.T @ scaled
    square[np.diag_indices_from(square)] += noise
    solved = linalg.cho_solve(linalg.cho_factor(square, overwrite_a=True), centred if by_text else scaled.T @ centred)
    head = scales[:, None] * (scaled.T @ solved if by_text else solved)
    head[-1] += level
    return head
