"""Ridge regression on weighted groups of features, solved for one coefficient per labelled text.

It is the mean of a Gaussian process with a linear kernel, which gives a principled way to choose the weights and the
regularisation: the evidence, or marginal likelihood, of the answers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, optimize

from tutelage.features.groups import NGRAMS, Group, Rarity
from tutelage.features.space import Features
from tutelage.models.fast.coefficients import Coefficients, product, weighted_sum
from tutelage.specs import Positive

_USUAL_NOISE = 1.0
INTERCEPT = 0.05  # The weight of a constant feature, beside groups whose weights add up to 1.
_LEAST_NOISE = 0.01  # Keeps single precision safe where texts repeat.
_EVIDENCE_SAMPLE = 800  # Answers that settings are chosen on.
EXACT_UP_TO = 2000  # Labelled texts. Beyond that the Gram matrix costs more than an iterative solution.
_FOLDS_IN_ALL = 4  # Without a Gram matrix, a fit leaves out at most one part in so many of the texts.

Solver = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class LinearMap:
    """Coefficients by group, with a column per output."""

    coefficients: dict[str, Coefficients]
    intercept: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        scores = np.tile(self.intercept.astype(float), (len(features), 1))
        for name, coefficients in self.coefficients.items():
            scores += product(features.groups[name], coefficients)
        return scores

    def __add__(self, other: "LinearMap") -> "LinearMap":
        merged = dict(self.coefficients)
        for name, coefficients in other.coefficients.items():
            merged[name] = merged[name] + coefficients if name in merged else coefficients
        return LinearMap(merged, self.intercept + other.intercept)

    def scaled(self, factor: float) -> "LinearMap":
        coefficients = {name: values * np.float32(factor) for name, values in self.coefficients.items()}
        return LinearMap(coefficients, factor * self.intercept)


@dataclass(frozen=True)
class Adjustment:
    """A user's factors on what the evidence chooses."""

    regularisation: Positive = 1.0
    ngram_weight: Positive = 1.0


@dataclass(frozen=True)
class Spreads:
    """How far, in logarithms, the weights and the noise are expected to lie from the usual ones.

    A source's groups also move together, since an encoder that suits the texts badly does so in all its layers.
    """

    each: float = 0.6
    per_source: float = 1.5

    def matrix(self, groups: Sequence[Group]) -> np.ndarray:
        """A row per group and a last one for the noise; a column for each independent way in which they can move."""
        sources = dict.fromkeys(group.source for group in groups if not isinstance(group.statistics, Rarity))
        together = [[self.per_source * (group.source is source) for group in groups] + [0] for source in sources]
        return np.column_stack([self.each * np.eye(len(groups) + 1), *together])


@dataclass(frozen=True)
class Ridge:
    weights: dict[str, float]
    noise: float
    centre: Features | None = None  # One row. If there is one, every fit is shifted to leave it the prior's scores.

    @classmethod
    def usual(cls, groups: Sequence[Group], noise: float = _USUAL_NOISE) -> "Ridge":
        return cls(_shares({group.name: group.usual_weight for group in groups}), noise)

    @classmethod
    def from_evidence(
        cls, groups: Sequence[Group], grams: dict[str, np.ndarray], targets: np.ndarray, spreads: Spreads
    ) -> "Ridge":
        """The most probable settings, given each group's Gram matrix and a preference for the usual ones."""
        usual = cls.usual(groups)
        if len(targets) < 10 or not np.ptp(targets, axis=0).any():
            return usual
        start, directions = np.log([*usual.weights.values(), usual.noise]), spreads.matrix(groups)
        parts = np.array([*(grams[name] for name in usual.weights), np.eye(len(targets), dtype=np.float32)])
        columns = np.clip(np.sqrt(targets.shape[1] - 1), 1, 2)  # Far from independent, so they count for less.

        def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = evidence_cost(parts, np.exp(start + directions @ steps), targets)
            return columns * value + steps @ steps / 2, columns * gradient @ directions + steps

        zero = np.zeros(directions.shape[1])
        best = optimize.minimize(cost, zero, jac=True, bounds=[(-4, 4)] * len(zero), options={"maxfun": 10})
        settings = np.exp(start + directions @ best.x)
        *weights, noise = (settings / settings[:-1].sum()).tolist()
        return cls(dict(zip(usual.weights, weights, strict=True)), max(noise, _LEAST_NOISE))

    def adjusted(self, by: Adjustment) -> "Ridge":
        if by == Adjustment():
            return self
        weights = {name: weight * (by.ngram_weight if name in NGRAMS else 1) for name, weight in self.weights.items()}
        return Ridge(_shares(weights), max(self.noise * by.regularisation, _LEAST_NOISE))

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

    def shift(self, labelled: Features) -> np.ndarray:
        """One row. Times the labelled texts' coefficients, it is the shift that `centre` asks for."""
        if self.centre is None:
            return np.zeros((1, len(labelled)), dtype=np.float32)
        return -self.centre.gram(labelled, self.weights) - np.float32(INTERCEPT)

    def exact_solver(self, gram: np.ndarray) -> Solver:
        """A function from targets to one coefficient per text."""
        covariance = gram + np.float32(INTERCEPT)
        covariance[np.diag_indices_from(covariance)] += self.noise
        factor = linalg.cho_factor(covariance, overwrite_a=True, check_finite=False)
        return lambda targets: linalg.cho_solve(factor, targets.astype(np.float32), check_finite=False)

    def expand(self, features: Features, duals: np.ndarray) -> LinearMap:
        """From coefficients per text to coefficients per feature."""
        duals = duals.astype(np.float32)
        coefficients = {
            name: weighted_sum(features.groups[name], np.float32(weight) * duals)
            for name, weight in self.weights.items()
        }
        return LinearMap(coefficients, INTERCEPT * duals.sum(axis=0, dtype=float))

    def iterate(
        self, features: Features, targets: np.ndarray, start: np.ndarray | None = None, counts: np.ndarray | None = None
    ) -> np.ndarray:
        """Conjugate gradients on all columns at once, since each step is bound by reading the features.

        `counts` says how much each text counts, if not once.
        """
        noise = self.noise if counts is None else self.noise / counts[:, None]
        duals, residual = np.zeros_like(targets), targets.copy()
        if start is not None:
            duals += start
            residual -= self.expand(features, duals)(features) + noise * duals
        direction, squares, enough = residual.copy(), (residual**2).sum(axis=0), 1e-5 * (targets**2).sum(axis=0).sum()
        for _ in range(200):
            if squares.sum() <= enough:
                break
            image = self.expand(features, direction)(features) + noise * direction
            step = squares / ((direction * image).sum(axis=0) + 1e-30)
            duals += step * direction
            residual -= step * image
            previous, squares = squares, (residual**2).sum(axis=0)
            direction = residual + squares / (previous + 1e-30) * direction
        return duals


class RidgeSystem:
    """The equations of a ridge regression on some labelled texts, ready to be solved under any prior.

    With the texts' Gram matrix it solves them exactly, and without one by iteration.
    """

    def __init__(self, ridge: Ridge, features: Features, targets: np.ndarray, gram: np.ndarray | None) -> None:
        self.ridge, self.features, self.targets, self.gram = ridge, features, targets, gram
        self.solve: Solver = partial(ridge.iterate, features) if gram is None else ridge.exact_solver(gram)

    @classmethod
    def from_evidence(
        cls,
        groups: Sequence[Group],
        features: Features,
        targets: np.ndarray,
        spreads: Spreads,
        by: Adjustment,
        centre: Features | None = None,
    ) -> "RidgeSystem":
        """Under the weights and the regularisation that make the targets most probable."""
        rows = np.sort(np.random.default_rng(0).permutation(len(targets))[:_EVIDENCE_SAMPLE])
        sample = features if len(rows) == len(targets) else features[rows]
        grams = {group.name: sample.gram(sample, {group.name: 1.0}) for group in groups}
        ridge = Ridge.from_evidence(groups, grams, targets[rows] - targets.mean(), spreads)
        ridge = replace(ridge.adjusted(by), centre=centre)
        return cls(ridge, features, targets, ridge.weighted(grams) if sample is features else ridge.gram(features))

    @property
    def level(self) -> LinearMap:
        """The prior that gives every text and output the mean of all targets."""
        return LinearMap({}, np.full(self.targets.shape[1], self.targets.mean()))

    def fit(self, prior: LinearMap) -> LinearMap:
        """The prior, plus a fit to what it leaves unexplained."""
        return prior + self.linear_map(self.solve(self.targets - prior(self.features)))

    def linear_map(self, duals: np.ndarray) -> LinearMap:
        fitted, centre = self.ridge.expand(self.features, duals), self.ridge.centre
        return fitted if centre is None else fitted + LinearMap({}, -fitted(centre)[0])

    def held_out_scores(self, prior: LinearMap, rows: np.ndarray) -> np.ndarray:
        """These rows' scores from one fit to all the others."""
        rest = np.setdiff1d(np.arange(len(self.targets)), rows)
        gram = None if self.gram is None else self.gram[np.ix_(rest, rest)]
        return RidgeSystem(self.ridge, self.features[rest], self.targets[rest], gram).fit(prior)(self.features[rows])

    def left_out_scores(self, prior: LinearMap, rows: np.ndarray) -> np.ndarray:
        """Each row's scores from a fit without it; with no Gram matrix, without its fold.

        Left out, a text's error is its coefficient over its element of the inverse covariance's diagonal.
        """
        size, columns = len(self.targets), np.arange(len(rows))
        if self.gram is not None:
            picks = np.zeros((size, len(rows)), dtype=np.float32)
            picks[rows, columns] = 1
            inverse, duals = self.solve(picks), self.solve(self.targets - prior(self.features))
            errors = duals[rows] / inverse[rows, columns, None]
            # Without a text, the coefficients lose its column of the inverse times its error, and the shift follows.
            shift = self.ridge.shift(self.features)
            return self.targets[rows] - errors + shift @ duals - (shift @ inverse).T * errors
        scores, folds = np.zeros((len(rows), self.targets.shape[1])), -(-_FOLDS_IN_ALL * len(rows) // size)
        for fold in range(folds):
            scores[fold::folds] = self.held_out_scores(prior, rows[fold::folds])
        return scores


def _shares(weights: dict[str, float]) -> dict[str, float]:
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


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
