"""Other scores that the fast model might have given: draws from its posterior, and fits to resampled answers."""

import numpy as np

from tutelage.features.space import Features
from tutelage.models.fast.ridge import EXACT_UP_TO, INTERCEPT, LinearMap, RidgeSystem


class ScoreDraws:
    """Each method gives an array of draws by texts by scores."""

    def __init__(self, system: RidgeSystem, prior: LinearMap, features: Features) -> None:
        if system.gram is None:  # Too many answers for the exact algebra, so the latest stand for all.
            latest = system.features[-EXACT_UP_TO:]
            system = RidgeSystem(system.ridge, latest, system.targets[-EXACT_UP_TO:], system.ridge.gram(latest))
        self._system, self._start = system, prior(features)
        self._residuals = system.targets - prior(system.features)
        self._kernel = features.gram(system.features, system.ridge.weights) + np.float32(INTERCEPT)
        self._shifted = self._kernel + system.ridge.shift(system.features)

    def posterior(self, count: int, rng: np.random.Generator) -> np.ndarray:
        duals = self._system.solve(self._residuals)
        amplitude = max(float((duals * self._residuals).mean()), 1e-6)
        # The groups' weights add up to 1, and so does a text's variance. What landmarks miss of it is unexplained too.
        unexplained = 1 + INTERCEPT - (self._kernel * self._system.solve(self._kernel.T).T).sum(axis=1)
        deviation = np.sqrt(amplitude * np.maximum(unexplained, 0))[:, None]
        # All texts share the same draws, so that chance does not reorder them.
        return self._start + self._shifted @ duals + deviation * rng.standard_normal((count, 1, duals.shape[1]))

    def resampled(self, count: int, rng: np.random.Generator) -> np.ndarray:
        ridge, gram, draws = self._system.ridge, self._system.gram, []
        assert gram is not None
        for rows in rng.integers(len(gram), size=(count, len(gram))):
            duals = ridge.exact_solver(gram[np.ix_(rows, rows)])(self._residuals[rows])
            draws.append(self._start + self._shifted[:, rows] @ duals)
        return np.array(draws)
