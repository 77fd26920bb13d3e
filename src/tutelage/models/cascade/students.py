"""Ridge regressions that imitate a model's scores: on n-grams, or on the features of its fast part."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from tutelage.features.space import NGRAMS, Features, FeatureSpace
from tutelage.models.cascade.scales import to_scores
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.ridge import INTERCEPT, LinearMap, Ridge
from tutelage.models.model import Predictor
from tutelage.models.slow.blend import BlendPredictor

# A teacher's scores are far less noisy than answers, so both need less regularisation than the fast model.
_NGRAM_NOISE, _ENCODER_NOISE = 0.1, 0.3
_MOST_CHARACTERS = 2000  # That the n-gram student reads of a text.


@dataclass(frozen=True)
class NgramStudent:
    space: FeatureSpace
    weights: LinearMap

    title = "the n-gram student"

    @classmethod
    def fit(cls, texts: list[str], scores: np.ndarray) -> Self:
        texts = [text[:_MOST_CHARACTERS] for text in texts]
        space, ridge, level = FeatureSpace.fit(texts), Ridge.usual(list(NGRAMS), _NGRAM_NOISE), scores.mean(axis=0)
        features = space.transform(texts)
        duals = ridge.solver(features, ridge.gram(features))(scores - level)
        return cls(space, ridge.expand(features, duals) + LinearMap({}, level))

    def __call__(self, _: Predictor, texts: list[str]) -> np.ndarray:
        return self.weights(self.space.transform([text[:_MOST_CHARACTERS] for text in texts]))


@dataclass(frozen=True)
class EncoderStudent:
    """The blend's fast model, and what it takes to correct that towards the blend."""

    slopes: np.ndarray
    correction: LinearMap

    title = "the encoder student"

    @classmethod
    def fit(cls, blend: BlendPredictor, texts: list[str], scores: np.ndarray) -> tuple[Self, np.ndarray]:
        """With its scores for these texts, each as if that one had been left out."""
        features = blend.fast.featuriser(texts)
        own = _fast_scores(blend.fast, features)
        centred = own - own.mean(axis=0)
        slopes = (centred * scores).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-6)
        level = (scores - slopes * own).mean(axis=0)
        ridge = Ridge.usual(list(features.groups), _ENCODER_NOISE)
        gram = features.gram(features, ridge.weights) + INTERCEPT
        duals, errors = leave_one_out(gram, ridge.noise, scores - slopes * own - level)
        return cls(slopes, ridge.expand(features, duals) + LinearMap({}, level)), scores - errors

    def __call__(self, blend: Predictor, texts: list[str]) -> np.ndarray:
        return self.before_and_after(blend, texts)[1]

    def before_and_after(self, blend: Predictor, texts: list[str]) -> np.ndarray:
        """The fast model's own scores, and the corrected ones."""
        assert isinstance(blend, BlendPredictor)
        features = blend.fast.featuriser(texts)
        own = _fast_scores(blend.fast, features)
        return np.stack([own, self.slopes * own + self.correction(features)])


def leave_one_out(gram: np.ndarray, noise: float, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A ridge regression's coefficient per text, and the error on each text of the fit to all the others."""
    inverse = linalg.inv(gram + noise * np.eye(len(gram)))
    duals = inverse @ targets
    return duals, duals / np.diag(inverse)[:, None]


def _fast_scores(fast: FastPredictor, features: Features) -> np.ndarray:
    return to_scores(fast.questions, np.hstack([head.outputs(features) for head in fast.heads]))
