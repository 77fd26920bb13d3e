"""Each prediction's chance of being wrong, for planning. No guarantee depends on it.

A model that chose its own texts ranks its predictions well, but can misjudge their number of mistakes by a factor of
two or more, in either direction. So its confidences are put on a curve, which the answers after a freeze correct.
"""

from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize

_USUAL_LOG_ODDS = 4.7  # That the median prediction is right. It varies less than what models say of themselves.
_LEAST_SLOPE = 0.7
_HOPE = 1.45  # On the slope. Checking too soon costs little, since later corrections add to the evidence.
_OFFSET = 0.1
_SURE_SLOPE = 1.6  # In log-odds, for each deviation of the model's own.
_USUAL_MISTAKES = 0.1  # A model that expects a smaller share of them is believed halfway.
_FLOOR = 0.1  # Of the share of mistakes that the goal allows.
_SPREADS = np.array([0.35, 0.3, 0.8])  # Of the slope's logarithm, the offset and the floor's logarithm.
_DEVIATIONS = np.array(list(product(np.linspace(-3, 3, 9), np.linspace(-3, 3, 5), [-1.5, 0, 1.5, 3])))


class RiskCurve(NamedTuple):
    """The log-odds of being right are `slope` times the model's own plus `offset`. No risk is below `floor`."""

    slope: float
    offset: float
    floor: float

    @classmethod
    def usual(cls, confidences: np.ndarray, target: float, scale: float) -> Self:
        """Before any check. `scale` is how much riskier than this the last attempt's predictions proved."""
        median = max(float(np.median(_log_odds(confidences))) if len(confidences) else 0, 1)
        # A model that doubts most texts is usually right to.
        slope = min(max(_USUAL_LOG_ODDS / median, _LEAST_SLOPE), median**0.5)
        return cls(slope, _OFFSET - float(np.log(scale)), min(_FLOOR * scale, 0.3) * (1 - target))

    @classmethod
    def of_the_surest(cls, confidences: np.ndarray, target: float, scale: float) -> Self:
        """For a precision. Towards the surest predictions, mistakes thin out more slowly than a model says."""
        log_odds, said = _log_odds(confidences), float(np.mean(1 - confidences)) + 1e-6
        slope = _SURE_SLOPE / max(float(log_odds.std()), _SURE_SLOPE / 2)
        mistakes = min(scale * max(said, np.sqrt(said * _USUAL_MISTAKES)), 0.8)
        offset = optimize.brentq(lambda offset: _risks(log_odds, slope, offset, 0).mean() - mistakes, -50, 50)
        return cls(slope, offset, _FLOOR * (1 - target))

    def hopeful(self) -> Self:
        """To choose the next step by. Forecasts go by the curve itself."""
        return self._replace(slope=_HOPE * self.slope)

    def risks(self, confidences: np.ndarray) -> np.ndarray:
        return _risks(_log_odds(confidences), *self)

    def corrected(self, confidences: np.ndarray, wrong: np.ndarray) -> Self:
        """The mean of the curves near this one, weighted by how well they explain which predictions were wrong."""
        steps = _DEVIATIONS * _SPREADS
        risks = _risks(_log_odds(confidences), *self._moved(steps.T[..., None]))
        fits = np.log(np.where(wrong, risks, 1 - risks)).sum(axis=1) - (_DEVIATIONS**2).sum(axis=1) / 2
        return type(self)(*map(float, self._moved(np.average(steps, axis=0, weights=np.exp(fits - fits.max())))))

    def _moved(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.slope * np.exp(steps[0]), self.offset + steps[1], self.floor * np.exp(steps[2])


def _log_odds(confidences: np.ndarray) -> np.ndarray:
    clipped = np.clip(confidences.astype(float), 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def _risks(
    log_odds: np.ndarray, slope: np.ndarray | float, offset: np.ndarray | float, floor: np.ndarray | float
) -> np.ndarray:
    return np.minimum(floor + 1 / (1 + np.exp(slope * log_odds + offset)), 0.9)
