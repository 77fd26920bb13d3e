"""Ridge regression on weighted groups of features, solved for one coefficient per labelled text.

It is the mean of a Gaussian process with a linear kernel, which gives a principled way to choose the weights and the
regularisation: the evidence, or marginal likelihood, of the answers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from tutelage.features.space import CHARACTERS, LOWER, MIDDLE, NGRAMS, UPPER, WORDS, Features
from tutelage.specs import Positive

_USUAL_WEIGHTS = {WORDS: 0.15, CHARACTERS: 0.15, LOWER: 0.1, MIDDLE: 0.28, UPPER: 0.32}
_USUAL_NOISE = 1.0
# How far, in logarithms, settings are expected to lie from the usual ones: each by itself, and the encoder's groups
# together, since an encoder that suits the texts badly does so in all its layers.
_OWN_SPREAD, _ENCODER_SPREAD = 0.6, 1.5
INTERCEPT = 0.05
_LEAST_NOISE = 0.01  # Keeps single precision safe where texts repeat.
EVIDENCE_SAMPLE = 800  # Answers that settings are chosen on.
EXACT_UP_TO = 2000  # Labelled texts. Beyond that the Gram matrix costs more than an iterative solution.

Solver = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class LinearMap:
    """Coefficients by group, with a column per output."""

    coefficients: dict[str, np.ndarray]
    intercept: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        scores = np.tile(self.intercept.astype(float), (len(features), 1))
        for name, coefficients in self.coefficients.items():
            scores += features.groups[name] @ coefficients
        return scores

    def __add__(self, other: "LinearMap") -> "LinearMap":
        merged = dict(self.coefficients)
        for name, coefficients in other.coefficients.items():
            merged[name] = merged[name] + coefficients if name in merged else coefficients
        return LinearMap(merged, self.intercept + other.intercept)

    def scaled(self, factor: float) -> "LinearMap":
        coefficients = {name: np.float32(factor) * values for name, values in self.coefficients.items()}
        return LinearMap(coefficients, factor * self.intercept)


@dataclass(frozen=True)
class Adjustment:
    """A user's factors on what the evidence chooses."""

    regularisation: Positive = 1.0
    ngram_weight: Positive = 1.0


@dataclass(frozen=True)
class Ridge:
    weights: dict[str, float]
    noise: float

    @classmethod
    def usual(cls, groups: list[str], noise: float = _USUAL_NOISE) -> "Ridge":
        total = sum(_USUAL_WEIGHTS[name] for name in groups)
        return cls({name: _USUAL_WEIGHTS[name] / total for name in groups}, noise)

    @classmethod
    def from_evidence(cls, grams: dict[str, np.ndarray], targets: np.ndarray) -> "Ridge":
        """The most probable settings, given each group's Gram matrix and a preference for the usual ones."""
        usual = cls.usual(list(grams))
        if len(targets) < 10 or not np.ptp(targets, axis=0).any():
            return usual
        of_encoder = [name in (LOWER, MIDDLE, UPPER) for name in grams] + [False]
        spreads = np.column_stack([_OWN_SPREAD * np.eye(len(of_encoder)), _ENCODER_SPREAD * np.array(of_encoder)])
        weights, noise = most_probable(list(grams.values()), targets, [*usual.weights.values(), usual.noise], spreads)
        return cls(dict(zip(grams, weights.tolist(), strict=True)), noise)

    def adjusted(self, by: Adjustment) -> "Ridge":
        if by == Adjustment():
            return self
        weights = {name: own * (by.ngram_weight if name in NGRAMS else 1) for name, own in self.weights.items()}
        total = sum(weights.values())
        return Ridge(
            {name: own / total for name, own in weights.items()}, max(self.noise * by.regularisation, _LEAST_NOISE)
        )

    def gram(self, features: Features, start: np.ndarray | None = None) -> np.ndarray | None:
        """The texts' Gram matrix, given that of the first few if it is known. None where there are too many texts."""
        if len(features) > EXACT_UP_TO:
            return None
        if start is None:
            return features.gram(features, self.weights)
        new = features.gram(features[len(start) :], self.weights)
        return np.block([[start, new[: len(start)]], [new.T]])

    def weighted(self, products: dict[str, np.ndarray]) -> np.ndarray:
        """The sum of inner products that are given by group."""
        return np.sum([np.float32(weight) * products[name] for name, weight in self.weights.items()], axis=0)

    def solver(self, features: Features, gram: np.ndarray | None) -> Solver:
        """A function from targets to one coefficient per text. Without a Gram matrix it iterates."""
        if gram is None:
            return lambda targets: self.iterate(features, targets)
        return self.exact_solver(gram)

    def exact_solver(self, gram: np.ndarray) -> Solver:
        covariance = gram + np.float32(INTERCEPT)
        covariance[np.diag_indices_from(covariance)] += self.noise
        factor = linalg.cho_factor(covariance, overwrite_a=True, check_finite=False)
        return lambda targets: linalg.cho_solve(factor, targets.astype(np.float32), check_finite=False)

    def expand(self, features: Features, duals: np.ndarray) -> LinearMap:
        """From coefficients per text to coefficients per feature."""
        duals = duals.astype(np.float32)
        coefficients = {
            name: features.groups[name].T @ (np.float32(weight) * duals) for name, weight in self.weights.items()
        }
        return LinearMap(coefficients, INTERCEPT * duals.sum(axis=0, dtype=float))

    def iterate(self, features: Features, targets: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """Conjugate gradients on all columns at once, since each step is bound by reading the features."""
        duals, residual = np.zeros_like(targets), targets.copy()
        if start is not None:
            duals += start
            residual -= self.expand(features, duals)(features) + self.noise * duals
        direction, squares, enough = residual.copy(), (residual**2).sum(axis=0), 1e-5 * (targets**2).sum(axis=0).sum()
        for _ in range(200):
            if squares.sum() <= enough:
                break
            image = self.expand(features, direction)(features) + self.noise * direction
            step = squares / ((direction * image).sum(axis=0) + 1e-30)
            duals += step * direction
            residual -= step * image
            previous, squares = squares, (residual**2).sum(axis=0)
            direction = residual + squares / (previous + 1e-30) * direction
        return duals


class Problem:
    """Labelled texts, ready to be fitted under any prior."""

    def __init__(self, ridge: Ridge, features: Features, targets: np.ndarray, gram: np.ndarray | None) -> None:
        self.ridge, self.features, self.targets, self.gram = ridge, features, targets, gram
        self.solve = ridge.solver(features, gram)

    def fit(self, prior: LinearMap) -> LinearMap:
        """The prior, plus a fit to what it leaves unexplained."""
        return prior + self.ridge.expand(self.features, self.solve(self.targets - prior(self.features)))

    def subset(self, rows: np.ndarray) -> "Problem":
        gram = None if self.gram is None else self.gram[np.ix_(rows, rows)]
        return Problem(self.ridge, self.features[rows], self.targets[rows], gram)


def most_probable(
    grams: list[np.ndarray], targets: np.ndarray, usual: list[float], spreads: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights that sum to 1, and the noise. Their logarithms are expected to be `usual`'s plus `spreads` @ normals."""
    start = np.log(usual)
    parts = np.array([*grams, np.eye(len(targets), dtype=np.float32)])
    columns = np.clip(np.sqrt(targets.shape[1] - 1), 1, 2)  # Far from independent, so they count for less.

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = evidence_cost(parts, np.exp(start + spreads @ steps), targets)
        return columns * value + steps @ steps / 2, columns * gradient @ spreads + steps

    zero = np.zeros(spreads.shape[1])
    best = optimize.minimize(cost, zero, jac=True, bounds=[(-4, 4)] * len(zero), options={"maxfun": 10})
    settings = np.exp(start + spreads @ best.x)
    settings /= settings[:-1].sum()
    return settings[:-1], max(float(settings[-1]), _LEAST_NOISE)


def evidence_cost(parts: np.ndarray, weights: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log evidence per column, up to a constant, and its gradient in the logarithms of the weights.

    With K the weighted sum of `parts` and the overall scale set to its best value, the cost is
    n/2 ln tr(Y' K^-1 Y) + 1/2 ln det K.
    """
    covariance = np.tensordot(weights.astype(parts.dtype), parts, 1) + parts.dtype.type(INTERCEPT)
    factor = linalg.cholesky(covariance, lower=True, check_finite=False)
    lower = linalg.get_lapack_funcs("potri", (factor,))(factor, lower=True)[0]
    inverse = lower + np.tril(lower, -1).T
    duals = inverse @ targets.astype(parts.dtype)
    fit = float((duals * targets).sum())
    value = len(targets) / 2 * np.log(fit) + np.log(np.diag(factor).astype(float)).sum()
    slope = inverse - duals @ duals.T * (len(targets) / fit)
    return float(value), weights * np.tensordot(parts, slope, 2) / 2
