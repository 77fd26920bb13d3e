"""From a head's raw scores to outputs that mean what they say, fitted on held-out scores."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from tutelage.questions import Choice, Question, Rating


@dataclass(frozen=True)
class Calibration:
    """Labels: logits are `slope * score + offset`. Ratings: `spread` is the deviation of the error, in spans."""

    slope: float = 6.0
    offset: float = 0.0
    spread: float = 0.3

    def outputs(self, question: Question, scores: np.ndarray) -> np.ndarray:
        if isinstance(question, Rating):
            values = np.clip(question.middle + question.span * scores[:, 0], question.low, question.high)
            return np.column_stack([values, np.full(len(scores), question.span * self.spread)])
        logits = self.slope * scores + self.offset
        return special.softmax(logits, axis=1) if isinstance(question, Choice) else special.expit(logits)

    @classmethod
    def fit(cls, question: Question, scores: np.ndarray, targets: np.ndarray) -> "Calibration":
        """Each setting is drawn towards its default, so that a few lucky answers do not bring certainty."""
        usual = cls()
        if isinstance(question, Rating):
            squares = ((scores - targets) ** 2).sum()
            return cls(spread=float(np.sqrt((squares + 2 * usual.spread**2) / (len(scores) + 2))))
        truth = targets > 0

        def cost(settings: np.ndarray) -> float:
            logits = usual.slope * np.exp(settings[0]) * scores + settings[1]
            if isinstance(question, Choice):
                loss = -special.log_softmax(logits, axis=1)[truth].sum()
            else:
                loss = -special.log_expit(np.where(truth, logits, -logits)).sum()
            return float(loss + (settings[0] / 0.5) ** 2 / 2 + settings[1] ** 2 / 2)

        best = optimize.minimize(cost, np.zeros(2), method="L-BFGS-B", bounds=[(-4, 3), (-20, 20)]).x
        return cls(slope=float(usual.slope * np.exp(best[0])), offset=float(best[1]))
