"""Ridge regressions that imitate a model's scores: on n-grams, or on the features of its fast part."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tutelage.features.space import Features, FeatureSpace
from tutelage.models.cascade.scales import to_scores
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.ridge import LinearMap, Ridge, RidgeSystem
from tutelage.models.interfaces import Predictor
from tutelage.models.slow.blend import BlendPredictor

# A teacher's scores are far less noisy than answers, so both need less regularisation than the fast model.
_NGRAM_NOISE, _ENCODER_NOISE = 0.1, 0.3
_MOST_CHARACTERS = 2000  # That the n-gram student reads of a text.


@dataclass(frozen=True)
class NgramStudent:
    space: FeatureSpace
    weights: LinearMap

    title, cost = "the n-gram student", 0.05  # As `Predictor.cost` counts.

    @classmethod
    def fit(cls, texts: list[str], scores: np.ndarray) -> Self:
        texts = [text[:_MOST_CHARACTERS] for text in texts]
        space = FeatureSpace.fit(texts)
        ridge, features = Ridge.usual(space.groups, _NGRAM_NOISE), space.transform(texts)
        system = RidgeSystem(ridge, features, scores, ridge.gram(features))
        return cls(space, system.fit(LinearMap({}, scores.mean(axis=0))))

    def __call__(self, _: Predictor, texts: list[str]) -> np.ndarray:
        return self.weights(self.space.transform([text[:_MOST_CHARACTERS] for text in texts]))


@dataclass(frozen=True)
class EncoderStudent:
    """The blend's fast model, and what it takes to correct that towards the blend."""

    slopes: np.ndarray
    correction: LinearMap

    title, cost = "the encoder student", 1.0

    @classmethod
    def fit(cls, blend: BlendPredictor, texts: list[str], scores: np.ndarray) -> tuple[Self, np.ndarray]:
        """With its scores for these texts, each as if that one had been left out."""
        features = blend.fast.space.transform(texts)
        fast = _fast_scores(blend.fast, features)
        centred = fast - fast.mean(axis=0)
        slopes = (centred * scores).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-6)
        ridge, rest = Ridge.usual(blend.fast.space.groups, _ENCODER_NOISE), scores - slopes * fast
        system = RidgeSystem(ridge, features, rest, features.gram(features, ridge.weights))
        level = LinearMap({}, rest.mean(axis=0))
        return cls(slopes, system.fit(level)), slopes * fast + system.left_out_scores(level, np.arange(len(texts)))

    def __call__(self, blend: Predictor, texts: list[str]) -> np.ndarray:
        return self.before_and_after(blend, texts)[1]

    def before_and_after(self, blend: Predictor, texts: list[str]) -> np.ndarray:
        """The fast model's scores, and the corrected ones."""
        assert isinstance(blend, BlendPredictor)
        features = blend.fast.space.transform(texts)
        fast = _fast_scores(blend.fast, features)
        return np.stack([fast, self.slopes * fast + self.correction(features)])


def _fast_scores(fast: FastPredictor, features: Features) -> np.ndarray:
    return to_scores(fast.questions, np.hstack([head.outputs(features) for head in fast.heads]))
