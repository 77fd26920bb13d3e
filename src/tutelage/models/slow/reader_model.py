"""A part of the slow model: the fast model's ridge regression, on what the reader makes of a text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.encoders.reader import GROUPS, Reader
from tutelage.features.groups import dense_groups, fit_moments, joined_moments
from tutelage.features.space import Features, FeatureSpace
from tutelage.features.vectors import VectorSource
from tutelage.models.fast.ridge import Adjustment, LinearMap, RidgeSystem, Spreads
from tutelage.progress import Reporter

_LAYOUT = {f"reader {index}": (slice(index, index + 1), 1.0) for index in range(GROUPS)}
_SPREADS = Spreads(each=1.0, per_source=0.0)


@dataclass(frozen=True)
class ReaderModel:
    space: FeatureSpace
    heads: list[LinearMap]

    @classmethod
    def begin(cls, reader: Reader, texts: list[str], cache: Path | None, reporter: Reporter) -> Self:
        """Read the texts, and take the features' statistics from them. It has no heads yet."""
        VectorSource(reader, cache, reporter).prepare(texts)
        source = VectorSource(reader, cache)  # Later reading is a part of predicting, and is reported as that.
        space = FeatureSpace(dense_groups(source, _LAYOUT, *fit_moments(source, texts, GROUPS)))
        source.rest()
        return cls(space, [])

    def fit_head(self, features: Features, targets: np.ndarray) -> LinearMap:
        system = RidgeSystem.from_evidence(self.space.groups, features, targets, _SPREADS, Adjustment())
        return system.fit(system.level)

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        features = self.space.transform(texts)
        return [head(features) for head in self.heads]

    def storing_nothing(self) -> Self:
        return type(self)(self.space.storing_nothing(), self.heads)

    @property
    def files(self) -> EncoderFiles:
        return self.space.encoders[0]

    def describe(self) -> dict[str, Any]:
        return {"encoder": self.files.description}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """A head has a row per feature, and a last one of intercepts."""
        arrays = {name: values.ravel() for name, values in joined_moments(self.space.groups).items()}
        for index, head in enumerate(self.heads):
            arrays[f"head/{index}"] = np.vstack(
                [*map(np.asarray, head.coefficients.values()), head.intercept], dtype=np.float32
            )
        return arrays

    @classmethod
    def restore(cls, source: VectorSource, arrays: dict[str, np.ndarray]) -> Self:
        mean, deviation = (arrays[name].reshape(GROUPS, -1) for name in ("mean", "deviation"))
        stored = [arrays[f"head/{index}"] for index in range(sum(name.startswith("head/") for name in arrays))]
        heads = [LinearMap(dict(zip(_LAYOUT, np.split(rows[:-1], GROUPS), strict=True)), rows[-1]) for rows in stored]
        return cls(FeatureSpace(dense_groups(source, _LAYOUT, mean, deviation)), heads)
